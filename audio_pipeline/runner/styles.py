"""The study of turn-taking styles, over all of a run's conversations."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from audio_pipeline.audio import MAX_HOURS
from audio_pipeline.runner.steps import Experiment, Job, Setup
from audio_pipeline.runner.store import Facts
from audio_pipeline.runner.turn_stages import best_timed, write_rows
from audio_pipeline.turns.styles.method import Method

_MAX_SIDES = 5000  # the matrix of their distances grows with the square of this


@dataclass(frozen=True)
class StyleSettings(Method):
    recordings: tuple[str, ...] = ()  # ids or shell patterns; empty for all
    references: bool = True  # false studies our own output even where there is a reference with word times


def _jobs(setup: Setup[StyleSettings]) -> list[Job]:
    """Those with times, of the chosen recordings or, in a run that has none of them, of all."""
    timed = [job for job in setup.run.jobs if job.outline and job.outline.end]
    return [job for job in timed if any(fnmatchcase(job.id, one) for one in setup.settings.recordings)] or timed


def _inputs(setup: Setup[StyleSettings]) -> object:
    jobs = _jobs(setup)
    keys = [[job.id, job.transcript_key, job.reference_key, job.key("score"), job.people] for job in jobs]
    return keys if len(jobs) > 1 else None


def _study(setup: Setup[StyleSettings], folder: Path) -> Facts:
    from audio_pipeline.turns.styles.sides import Conversation
    from audio_pipeline.turns.styles.study import study

    jobs = _jobs(setup)
    if long := [job.id for job in jobs if job.outline and job.outline.end > MAX_HOURS * 3600]:
        return {"notes": [f"{long[0]} ends after more than {MAX_HOURS} hours: leave it out with styles.recordings"]}
    if (sides := sum(job.outline.speakers for job in jobs if job.outline)) > _MAX_SIDES:
        return {"notes": [f"{sides} sides are more than the {_MAX_SIDES} that can be compared: set styles.recordings"]}
    transcripts = (best_timed(job, setup.settings.references) for job in jobs)
    conversations = [Conversation.of(one, job.people_in(one)) for job, one in zip(jobs, transcripts, strict=True)]
    if not any(conversation.activity for conversation in conversations):
        return {}
    found = study(conversations, setup.settings)
    write_rows(folder / "out" / "styles.csv", found.sides)
    return {"scores": {"styles": found.scores}, "results": _charts(found.scores, setup.settings)}


def _charts(scores: dict[str, Any], method: Method) -> list[dict[str, Any]]:
    if "best" not in scores:
        return []
    rows = (
        ("The most frequent person", "baseline", "majority"),
        ("Nearest n-gram model", "paper", "paper"),
        (f"The same after MDS to {method.dimensions} dimensions", "paper", "paper_mds"),
        ("Histograms, side by side", "ours", "best_side_by_side"),
        ("Histograms, nobody twice in a meeting", "ours", "best"),
    )
    chart = {
        "title": "Who is this side?",
        "measure": "accuracy",
        "note": f"{scores['identified']} sides of {scores['people']} people, leaving one conversation out.",
        "percent": True,
        "rows": [{"name": name, "kind": kind, "value": scores[key]} for name, kind, key in rows],
    }
    return [chart]


STYLES = Experiment(name="styles", version=1, settings=StyleSettings, inputs=_inputs, work=_study, quick=True)
