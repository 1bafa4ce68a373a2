"""Recognising the words, and then timing them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from audio_pipeline.engine.job import Job
from audio_pipeline.engine.keys import File
from audio_pipeline.engine.run import Run
from audio_pipeline.engine.step import Call, Stage, Work, call
from audio_pipeline.engine.store import Facts, Result, json_bytes
from audio_pipeline.files import read_json
from audio_pipeline.hub import Model
from audio_pipeline.speech.alignment.backends import ATTENTION, WAV2VEC2, choose_aligner, load_aligner
from audio_pipeline.speech.recognition.backends import (
    Recognisers,
    choose_asr,
    choose_listener,
    default_asr,
    needs_no_other,
    serves,
)
from audio_pipeline.speech.recognition.recognise import Recognition, recognise
from audio_pipeline.speech.recognition.vocabulary import read_terms
from audio_pipeline.speech.recognition.whisper import is_whisper
from audio_pipeline.speech.transcribe import align_words
from audio_pipeline.steps import format1
from audio_pipeline.steps.inputs import Audio, StoredTranscript, audio_of, file_of, keep_transcript, transcript_of

_RECOGNITION = "recognition.json"


@dataclass(frozen=True)
class TranscribeSettings:
    asr_model: str | None = None
    other_asr_model: str | None = None  # for the languages that the first does not serve
    prefer: Literal["parakeet", "whisper"] | None = None  # where no model is named. None: Parakeet for your own folders
    aligner: str | None = None  # None: each language's, for words that come without times
    vocabulary: str | None = None  # a file with a term a line


@dataclass(frozen=True)
class Recognising:
    """What bears on one recording's words."""

    models: tuple[Model, ...]
    listener: Model | None
    terms: tuple[str, ...]

    def load(self, work: Work) -> Recognisers:
        return Recognisers(self.models, self.listener, work.device, self.terms, work.load)


def aligner_for(language: str, name: str | None, run: Run) -> Model | None:
    """It is looked for once in a process, however many recordings ask."""
    if (key := (choose_aligner, language, name)) not in run.memo:
        run.memo[key] = choose_aligner(language, name)
    found: Model | None = run.memo[key]
    return found


def _terms(run: Run) -> tuple[str, ...]:
    if (key := (read_terms, path := run[TranscribeSettings].vocabulary)) not in run.memo:
        run.memo[key] = read_terms(Path(path).expanduser()) if path else ()
    terms: tuple[str, ...] = run.memo[key]
    return terms


def _models(run: Run) -> dict[str, Model]:
    settings, languages = run[TranscribeSettings], {job.language for job in run.everyone}
    _terms(run)  # a file that cannot be read stops the run before any work

    def named(name: str) -> Model:
        # The device matters only to the size of Whisper, and asking for it may import torch.
        return choose_asr(name, run.device if name == "whisper" else "cpu")

    name = settings.asr_model or ("whisper" if settings.prefer == "whisper" else None)
    chosen = {"asr_model": (asr := named(name) if name else default_asr(languages, lambda: run.device))}
    if not all(needs_no_other(asr, language) for language in languages):
        chosen["other_asr_model"] = named(settings.other_asr_model or "whisper")
    if listener := choose_listener():
        chosen["listener"] = listener
    if settings.aligner not in (None, WAV2VEC2) and (aligner := choose_aligner("", settings.aligner)):
        chosen["aligner"] = aligner
    elif run.placement.cluster:  # fetched here, since a cluster's nodes may have no network
        for language in languages:
            choose_aligner(language or "en", settings.aligner)
    return chosen


def _recognising(language: str | None, run: Run) -> Recognising:
    models = run.models["transcribe"]
    first = models["asr_model"]
    other = () if needs_no_other(first, language) or "other_asr_model" not in models else (models["other_asr_model"],)
    own = other if other and language and not serves(first, language) else (first, *other)
    return Recognising(own, models.get("listener"), _terms(run))


def _recognition_needs(job: Job, run: Run) -> Call | Result | None:
    if not ("diarize" in job.results and (audio := audio_of(job)) and (diarization := transcript_of(job))):
        return None
    aligner, recognising = run[TranscribeSettings].aligner, _recognising(job.language, run)
    models = {role: model for role, model in run.models["transcribe"].items() if role in ("asr_model", "aligner")}
    kept = None if recognising.terms else format1.result(job, "transcribe", {"aligner": aligner}, models)
    return kept or call(_recognise, audio, diarization, recognising, timed=aligner == ATTENTION)


def _recognise(
    work: Work, audio: Audio, diarization: StoredTranscript, recognising: Recognising, *, timed: bool
) -> Facts:
    recognisers = recognising.load(work)
    found = recognise(recognisers, audio.load(), diarization.load().segments, diarization.language, timed=timed)
    (work.folder / _RECOGNITION).write_bytes(json_bytes(found.to_json()))
    spoken = sorted({one.language for one in found.hypotheses})
    return {
        "timed": {language: language in found.timed for language in spoken},
        "models": sorted(recognisers.used),
        "columns": {"recogniser": ", ".join(dict.fromkeys(one.recogniser for one in found.hypotheses))},
    }


def _alignment_needs(job: Job, run: Run) -> Call | None:
    recognition = file_of(job, "transcribe", _RECOGNITION)
    if not (recognition and (audio := audio_of(job)) and (diarization := transcript_of(job))):
        return None
    name, timed = run[TranscribeSettings].aligner, job.results["transcribe"].facts["timed"]
    wanted = [language for language in timed if name != ATTENTION and (name or not timed[language])]
    aligners = {language: aligner_for(language, name, run) for language in sorted(wanted)}
    return call(_align, audio, diarization, recognition, _recognising(job.language, run), aligners)


def _align(
    work: Work,
    audio: Audio,
    diarization: StoredTranscript,
    stored: File,
    recognising: Recognising,
    models: Mapping[str, Model | None],
) -> Facts:
    recognition = Recognition.from_json(read_json(stored.path), decoded := audio.load())
    aligners = {language: work.load(load_aligner, model, work.device) for language, model in models.items() if model}
    recognisers = recognising.load(work)
    transcript = align_words(recognition, decoded, diarization.load().segments, aligners, recognisers)
    facts = keep_transcript(work, transcript)
    facts["models"] = sorted(recognisers.used | {model.name for model in models.values() if model})
    if transcript.words:
        main = models.get(language := transcript.language or "")
        own = ATTENTION if is_whisper(recognisers.model_for(language)) else recognisers.model_for(language).name
        facts["columns"] = {"aligner": main.name if main else own}
        lacking = [language for language, model in models.items() if not model]
        facts["notes"] = [f"no aligner for {each} is within reach: the recogniser timed the words" for each in lacking]
        if len(recognition.languages) > 1:
            changes = ", ".join(f"{language} from {start:.1f} s" for start, language in recognition.stretches[:6])
            more = ", and so on" if recognition.stretches[6:] else ""
            facts["notes"].append(f"it has several languages: {changes}{more}; --language keeps to one")
    return facts


TRANSCRIBE = Stage(
    name="transcribe",
    version=6,
    settings=TranscribeSettings,
    phase="transcribe",
    audio=True,
    transcribes=True,
    models=_models,
    needs=_recognition_needs,
    cost=110,
)
ALIGN_WORDS = replace(
    TRANSCRIBE,
    name="align_words",
    part_of="transcribe",
    version=3,
    settings=None,
    models=None,
    needs=_alignment_needs,
    cost=20,
)
