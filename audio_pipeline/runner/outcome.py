"""What a finished run hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from audio_pipeline.errors import InputError, suggestion
from audio_pipeline.runner.steps import Failure, Job
from audio_pipeline.values import Transcript


@dataclass(frozen=True)
class Outcome:
    out: Path
    failures: tuple[Failure, ...]
    scores: Mapping[str, Any] = field(repr=False)  # as in scores.json
    run: Mapping[str, Any] = field(repr=False)  # as in run.json
    _jobs: Mapping[str, Job] = field(repr=False)

    @property
    def recordings(self) -> list[str]:
        """The ids of the recordings that have a transcript."""
        return list(self._jobs)

    def transcript(self, recording: str) -> Transcript:
        if recording not in self._jobs:
            raise InputError(f"there is no transcript of {recording}{suggestion(recording, self.recordings)}")
        return self._jobs[recording].transcript()

    def __str__(self) -> str:
        counts = self.run["recordings"]
        lines = [
            f"{counts['total']} recording{'s' * (counts['total'] != 1)}: {counts['with_audio']} with audio, "
            f"{counts['with_reference']} with a reference"
        ]
        if short := counts["audio_shorter_than_annotations"]:
            lines.append(f"Audio shorter than its annotations, scored on the part that exists: {', '.join(short)}")
        steps = [f"{step} {count}" for step, count in counts["by_step"].items()]
        lines += [f"Recordings by stage: {', '.join(steps)}"] if steps else []
        splits = {"test": self.scores, **self.scores.get("splits", {})}
        for split, scores in splits.items():
            rates = [
                f"{name.upper().replace('CP', 'cp')} {c['rate']:.2%}"
                for name, c in scores["total"].items()
                if c["rate"] is not None
            ]
            where = f" ({split})" if len(counts["splits"]) > 1 else ""
            lines += [f"Scores on {len(scores['recordings'])}{where}: {', '.join(rates)}"] if rates else []
        lines += map(str, self.failures)
        index = self.out / "index.html"
        return "\n".join([*lines, f"Results: {index if index.exists() else self.out}"])
