"""What a run amounts to, as the values behind run.json, scores.json and recordings.csv."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING, Any

from audio_pipeline import __version__
from audio_pipeline.runner.steps import Job
from audio_pipeline.runner.store import FORMAT
from audio_pipeline.scoring import ErrorCounts, summarize

if TYPE_CHECKING:
    from audio_pipeline.runner.run import Run

_LIBRARIES = ("av", "ctranslate2", "faster-whisper", "pyannote.audio", "torch", "transformers", "whisperx")


def notes(job: Job) -> list[str]:
    found = [*job.notes, *(note for result in job.results.values() for note in result.facts.get("notes", ()))]
    if job.reference_outline and job.is_excerpt:
        found.append(
            f"the audio ({job.duration:.0f} s) is shorter than its annotations ({job.reference_outline.end:.0f} s): "
            "only the part that exists is scored"
        )
    return found


def seconds(run: "Run") -> dict[str, float]:
    """The time that each step's results took to make, in whichever run made them."""
    spent = dict.fromkeys(run.settings, 0.0)
    every = (*(job.results for job in run.everyone), run.results)
    # Recordings with the same content share their results.
    for step, result in {result.key: (step, result) for own in every for step, result in own.items()}.values():
        spent[step] += result.seconds
    return {step: round(total, 2) for step, total in spent.items() if total}


@cache
def _versions() -> dict[str, str]:
    versions = {"audio-pipeline": __version__}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions


def describe(run: "Run") -> dict[str, Any]:
    """run.json, less the part about how this run was executed."""
    jobs = run.everyone
    passed = Counter(step for job in jobs for step in job.results)
    return {
        "format": FORMAT,
        "recipe": run.recipe.name,
        "settings": run.recipe.as_table(),
        "steps": list(run.settings),
        "models": {
            step: {role: {"name": model.name, "revision": model.revision} for role, model in models.items()}
            for step, models in run.models.items()
        },
        "chosen": run.chosen,
        "versions": _versions(),
        "recordings": {
            "total": len(jobs),
            "with_audio": sum(bool(job.audio) for job in jobs),
            "with_reference": sum(job.reference_key is not None for job in jobs),
            "splits": dict(Counter(job.split for job in jobs)),
            "by_step": {step: passed[step] for step in run.settings if passed[step]},
            "audio_shorter_than_annotations": [job.id for job in jobs if job.is_excerpt],
        },
        "experiments": list(run.results),
        "notes": {job.id: found for job in jobs if (found := notes(job))}
        | {step: result.facts["notes"] for step, result in run.results.items() if result.facts.get("notes")},
        "failures": [asdict(failure) for failure in sorted(run.failures, key=lambda f: (f.recording or "", f.stage))],
    }


def scores(run: "Run") -> dict[str, Any]:
    """scores.json. `total` and `recordings` are the test split's; the other splits have their own under `splits`."""
    splits = {split: _split_scores(run.split(split)) for split in sorted({job.split for job in run.jobs} | {"test"})}
    merged = splits.pop("test")
    if others := {split: found for split, found in splits.items() if found["recordings"]}:
        merged["splits"] = others
    for result in run.results.values():
        for key, value in result.facts.get("scores", {}).items():
            # Two experiments may each fill in a part of one key.
            merged[key] = merged[key] | value if isinstance(merged.get(key), dict) else value
    return merged


def charts(run: "Run") -> list[dict[str, Any]]:
    """The experiments' results beside their baselines, as `report.corpus_figures.experiment` takes them."""
    return [chart for result in run.results.values() for chart in result.facts.get("results", ())]


def _split_scores(jobs: Iterable[Job]) -> dict[str, Any]:
    scored = {job.id: job.results["score"].facts for job in jobs if "score" in job.results}
    found = _with_total({name: facts["scores"] for name, facts in scored.items()})
    if any("first_pass" in facts for facts in scored.values()):
        found["first_pass"] = _with_total({name: f.get("first_pass", f["scores"]) for name, f in scored.items()})
    return found


def _with_total(recordings: Mapping[str, Any]) -> dict[str, Any]:
    return summarize(
        {name: {metric: ErrorCounts.from_json(c) for metric, c in own.items()} for name, own in recordings.items()}
    )


def recording_rows(run: "Run") -> list[dict[str, Any]]:
    """recordings.csv: a row for every recording, and for every file that gave none."""
    failures = {failure.recording: failure for failure in run.failures if failure.recording is not None}
    rows = []
    for job in run.everyone:
        outline, failure = None if job.failure else job.outline, failures.pop(job.id, None)
        row = {
            "recording": job.id,
            "split": job.split,
            "status": "failed" if failure else "done",
            "source": "audio" if job.recognised else "reference" if outline else None,
            "duration": round(job.duration, 3),
            "speakers": outline and outline.speakers,
            "words": outline and outline.words,
            "language": outline and outline.language,
        }
        for result in job.results.values():
            row |= result.facts.get("columns", {})
        rows.append(row | {"notes": "; ".join([*([failure.cause] if failure else []), *notes(job)])})
    return rows + [{"recording": name, "status": "failed", "notes": one.cause} for name, one in failures.items()]
