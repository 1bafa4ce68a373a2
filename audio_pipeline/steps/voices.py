"""The same person in every recording: voice prints, names from samples, and links. The prints stay in the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from audio_pipeline.audio import probe_duration
from audio_pipeline.engine.job import Job
from audio_pipeline.engine.keys import File
from audio_pipeline.engine.run import Run
from audio_pipeline.engine.step import Call, Experiment, Stage, Work, call
from audio_pipeline.engine.store import Facts, json_bytes
from audio_pipeline.files import digest_file, read_json
from audio_pipeline.hub import Model
from audio_pipeline.speech.diarization.voices import Limits, VoicePrint, find_samples, link, name_speakers
from audio_pipeline.steps.inputs import (
    Audio,
    StoredTranscript,
    audio_of,
    file_of,
    known_voices,
    labels_of,
    made_by,
)
from audio_pipeline.steps.options import Options

_PRINTS = "prints.json"


@dataclass(frozen=True)
class _Sample:
    """It is no `File`, so the names that it gave stand after it has gone."""

    path: Path = field(compare=False)
    content: str


@dataclass(frozen=True)
class _Speakers:
    """One recording's, by the diarizer's labels."""

    prints: File
    names: Mapping[str, str]  # that the samples gave
    labels: Mapping[str, str]  # by which they go now, where that differs


def _prints_needs(job: Job, run: Run) -> Call | None:
    models, audio, diarization = run.models.get("diarize"), audio_of(job), made_by(job)
    if not (models and "diarize" in job.results and audio and diarization):
        return None
    return call(_take_prints, audio, diarization, models["speaker_model"], models["weights"])


def _take_prints(work: Work, audio: Audio, diarization: StoredTranscript, speaker: Model, weights: Model) -> None:
    from audio_pipeline.speech.diarization.clustering import Weights
    from audio_pipeline.speech.diarization.embedding import Embedder
    from audio_pipeline.speech.diarization.enrolment import speaker_prints

    prints = speaker_prints(work.load(Embedder, speaker, work.device), audio.load(), diarization.load().segments)
    kept = {
        "model": speaker.revision,
        "limits": Weights.load(weights.path).voices.tolist(),
        "prints": {label: vars(one) for label, one in prints.items()},
    }
    (work.folder / _PRINTS).write_bytes(json_bytes(kept))


def _read_prints(file: File) -> tuple[str, Limits, dict[str, VoicePrint]]:
    """The speaker model's revision, the limits that go with it, and each speaker's print."""
    kept = read_json(file.path)
    return kept["model"], kept["limits"], {label: VoicePrint(**one) for label, one in kept["prints"].items()}


def _samples(run: Run) -> dict[str, list[_Sample]]:
    if _samples not in run.memo:
        folder = run[Options].voices
        found = find_samples(Path(folder).expanduser()) if folder else {}
        run.memo[_samples] = {name: [_Sample(file, digest_file(file)) for file in own] for name, own in found.items()}
    samples: dict[str, list[_Sample]] = run.memo[_samples]
    return samples


def _check_samples(run: Run) -> dict[str, Model]:
    """So that a file that cannot be read stops the run before any work."""
    for samples in _samples(run).values():
        for sample in samples:
            probe_duration(sample.path)
    return {}


def _names_needs(job: Job, run: Run) -> Call | None:
    prints, models = file_of(job, PRINTS.name, _PRINTS), run.models.get("diarize")
    return call(_name, prints, samples, models) if prints and models and (samples := _samples(run)) else None


def _name(work: Work, prints: File, samples: Mapping[str, Sequence[_Sample]], models: Mapping[str, Model]) -> Facts:
    """`voices` has the name of each speaker who is known, which the stage `name` makes their label."""
    (_, limits, speakers), known = _read_prints(prints), work.load(_known_voices, samples, models, work.device)
    found = name_speakers(speakers, known, limits)
    return {"voices": {label: name for label, name in found.items() if label not in known}}


def _known_voices(
    samples: Mapping[str, Sequence[_Sample]], models: Mapping[str, Model], device: str
) -> dict[str, list[VoicePrint]]:
    from audio_pipeline.speech.diarization.diarize import Diarizer
    from audio_pipeline.speech.diarization.embedding import Embedder
    from audio_pipeline.speech.diarization.enrolment import sample_prints

    diarizer = Diarizer(models["segmentation_model"], models["speaker_model"], device, models["weights"].path)
    embedder = Embedder(models["speaker_model"], device)
    return {name: sample_prints(diarizer, embedder, [one.path for one in own]) for name, own in samples.items()}


def _links_needs(run: Run) -> Call | None:
    prints = ((job, file_of(job, PRINTS.name, _PRINTS)) for job in run.jobs)
    recordings = {job.id: _Speakers(file, known_voices(job), labels_of(job)) for job, file in prints if file}
    return call(_link, recordings) if recordings else None


def _link(work: Work, recordings: Mapping[str, _Speakers]) -> Facts:
    """`persons` has the person of each speaker who was named or linked, by recording and present label."""
    persons: dict[str, dict[str, str]] = {}
    by_model: dict[str, tuple[Limits, dict[tuple[str, str], VoicePrint]]] = {}
    for recording, speakers in recordings.items():
        model, limits, prints = _read_prints(speakers.prints)
        for first, name in speakers.names.items():
            if speakers.labels.get(first, name) == name:  # else the user knew better
                persons.setdefault(recording, {})[name] = name
        for first, one in sorted(prints.items(), key=lambda item: item[1].clips):  # of two that were merged, the longer
            if (label := speakers.labels.get(first, first)) not in persons.get(recording, {}):
                by_model.setdefault(model, (limits, {}))[1][recording, label] = one
    people = [person for limits, prints in by_model.values() for person in link(prints, limits)]
    for number, person in enumerate(people, 1):
        for recording, label in person:
            persons.setdefault(recording, {})[label] = f"voice-{number}"
    return {"persons": persons}


PRINTS = Stage(
    name="voice_prints",
    part_of="diarize",
    version=1,
    phase="diarize",
    audio=True,
    transcribes=True,
    needs=_prints_needs,
    cost=2,
)
NAMES = Stage(
    name="name_voices",
    part_of="diarize",
    phase="diarize",
    audio=True,
    transcribes=True,
    models=_check_samples,
    needs=_names_needs,
    cost=0.1,
)
LINKS = Experiment(name="link_voices", phase="diarize", quick=True, needs=_links_needs)
