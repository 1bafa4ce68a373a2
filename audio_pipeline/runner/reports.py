"""The steps that write the pages: playable audio and a page for each recording, then the index."""

import csv
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from audio_pipeline.files import read_json
from audio_pipeline.runner import summary
from audio_pipeline.runner.publish import PLAYABLE as PLAYABLE_NAME
from audio_pipeline.runner.result_stages import scored_spans
from audio_pipeline.runner.steps import Experiment, Job, NoSettings, Setup, Stage
from audio_pipeline.runner.store import Facts, Result
from audio_pipeline.runner.turn_stages import prosody_of

if TYPE_CHECKING:
    from audio_pipeline.runner.run import Run

_VERSION = 1  # of both pages: raise it with any change under report/
_AUDIO = "audio.mp3"


def _encode(setup: Setup[NoSettings], job: Job, folder: Path) -> None:
    from audio_pipeline.report.playable import encode_audio

    encode_audio(job.decoded.mix, folder / "out" / _AUDIO)


PLAYABLE = Stage(
    name=PLAYABLE_NAME,
    version=1,
    settings=NoSettings,
    phase="diarize",
    audio=True,
    inputs=lambda setup, job: job.transcript_key and job.key("decode"),
    work=_encode,
    cost=5,
)


def _write(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (path := folder / "out" / name).parent.mkdir(exist_ok=True)
        path.write_bytes(content)


def _models(run: "Run", job: Job) -> list[str]:
    """A model that was given as a path is named without it, since pages are passed around."""
    names = (model.name for step in job.results for model in run.models.get(step, {}).values())
    return list(dict.fromkeys(Path(name).name if Path(name).is_absolute() else name for name in names))


def _report_inputs(setup: Setup[NoSettings], job: Job) -> object:
    keys = [result.key for result in job.results.values()]
    return job.transcript_key and [job.id, job.transcript_key, keys, _models(setup.run, job), summary.notes(job)]


def _kept(results: Mapping[str, Result], name: str, read: Callable[[Path], Any] = read_json) -> Any:
    """The file of that name, from whichever earlier step made it; None if none did."""
    return next((read(result.folder / name) for result in results.values() if name in result.files), None)


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def _report(setup: Setup[NoSettings], job: Job, folder: Path) -> Facts:
    from audio_pipeline.report.recording import Page, recording_files
    from audio_pipeline.report.recording_figures import offset_counts
    from audio_pipeline.turns.measures import Measures

    scored = job.results["score"].facts if job.key("score") else {}
    measures = _kept(job.results, "measures.json")
    page = Page(
        job.transcript(),
        duration=job.duration,
        audio=_AUDIO if job.key(PLAYABLE_NAME) else None,
        reference=job.reference() if scored else None,
        scored=scored_spans(job),
        normalize=setup.run.recipe.tables["score"].normalize,
        scores=scored.get("scores", {}),
        first_pass=scored.get("first_pass", {}),
        measures=measures and Measures(**measures),
        prosody=prosody_of(job),
        turn_end=_kept(job.results, "turn_end.json"),
        next_speaker=_kept(job.results, "next_speaker.json") or (),
        models=_models(setup.run, job),
        notes=summary.notes(job),
    )
    _write(recording_files(page), folder)
    return {"offsets": offset_counts(page.measures.turns)} if page.measures else {}


REPORT = Stage(
    name="report", version=_VERSION, settings=NoSettings, phase="diarize", inputs=_report_inputs, work=_report
)


def _index_inputs(setup: Setup[NoSettings]) -> object:
    run = setup.run
    everything = (*(job.results for job in run.everyone), run.results)
    keys = [[result.key for result in results.values()] for results in everything]
    return [summary.describe(run), [(job.id, job.split) for job in run.everyone], keys]


def _index(setup: Setup[NoSettings], folder: Path) -> None:
    from audio_pipeline.report.corpus import Corpus, index_files

    run = setup.run
    pages = {job.id: job.results["report"].facts for job in run.everyone if job.key("report")}
    offsets = [facts["offsets"] for facts in pages.values() if facts]
    corpus = Corpus(
        summary.describe(run),
        summary.recording_rows(run),
        pages,
        scores=summary.scores(run),
        seconds=summary.seconds(run),
        results=summary.charts(run),
        sides=_kept(run.results, "out/styles.csv", _rows) or (),
        offsets=list(map(sum, zip(*offsets, strict=True))),
    )
    _write(index_files(corpus), folder)


INDEX = Experiment(
    name="index", version=_VERSION, settings=NoSettings, phase="diarize", inputs=_index_inputs, work=_index, quick=True
)
