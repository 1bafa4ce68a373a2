"""What steps hand to their work: a recording's audio, transcripts and people, each known by its content."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from audio_pipeline.audio import Decoded, decode
from audio_pipeline.engine.job import Job
from audio_pipeline.engine.keys import File, digest
from audio_pipeline.engine.step import Work
from audio_pipeline.engine.store import Store
from audio_pipeline.errors import InputError
from audio_pipeline.files import digest_file
from audio_pipeline.speech.diarization.microphones import separate_microphones
from audio_pipeline.transcript import Transcript
from audio_pipeline.transcript.outline import Outline
from audio_pipeline.transcript.storage import read_transcript, transcript_bytes

if TYPE_CHECKING:
    from audio_pipeline.features.prosody import Prosody

LAST_TO_MAKE = "name"  # of the stages that make a transcript

TRANSCRIPT = "transcript.json"
_SHORT_BY = 1.0  # seconds by which a reference may outlast its audio before the audio counts as an excerpt


@dataclass(frozen=True)
class Audio(File):
    channels: tuple[File, ...]
    duration: float
    sources: tuple[Path, ...] = field(compare=False)
    sources_key: str | None = field(compare=False)
    store: Store = field(compare=False)
    guessed: bool = field(default=False, compare=False)  # that the channels are speakers: the user did not say so

    def load(self) -> Decoded:
        """The decoded audio, made anew if it was removed for sharing or to save space."""
        channels = tuple(channel.path for channel in self.channels)
        if not all(path.exists() for path in (self.path, *channels)):
            if (
                not all(map(Path.exists, self.sources))
                or digest(list(map(digest_file, self.sources))) != self.sources_key
            ):
                raise InputError(f"the results folder keeps no sound, and {self.sources[0]} has gone or changed")
            with self.store.partial() as partial:
                decode(
                    self.sources, partial, channels=bool(channels) and (separate_microphones if self.guessed else True)
                )
                self.store.write({self.path.with_name(path.name): path for path in partial.iterdir()})
        return Decoded(self.path, channels, self.duration)


def audio_of(job: Job, *, unconfirmed: bool = False) -> Audio | None:
    """It has channels only where each is one speaker's; or, if `unconfirmed`, where each may be."""
    if (result := job.results.get("decode")) is None:
        return None
    facts, diarized = result.facts, job.results.get("diarize")
    guessed = facts.get("guessed", False)
    taken = diarized.facts.get("by_channel", True) if diarized else unconfirmed or not guessed
    mix, channels = result.file(facts["mix"]), tuple(map(result.file, facts["channels"] if taken else ()))
    return Audio(mix.path, mix.content, channels, facts["duration"], job.audio, job.audio_key, job.store, guessed)


@dataclass(frozen=True)
class StoredTranscript(File):
    language: str | None  # the one that the user or a file states, else the one that was heard or read
    outline: Outline = field(compare=False)

    def load(self, recording: str = "") -> Transcript:
        return _named(self.path, self.content, recording, self.language)


@lru_cache(maxsize=1)
def _named(path: Path, content: str, recording: str, language: str | None) -> Transcript:
    return replace(_read(path, content), recording=recording, language=language)


@lru_cache(maxsize=1)
def _read(path: Path, content: str) -> Transcript:
    """One stage after another asks for the same transcript."""
    return read_transcript(path)


def keep_transcript(work: Work, transcript: Transcript) -> dict[str, Any]:
    """Make `transcript` the one that later stages get. Return these facts from the stage."""
    (work.folder / TRANSCRIPT).write_bytes(transcript_bytes(transcript))
    return {"transcript": vars(Outline.of(transcript))}


def reference_of(job: Job) -> StoredTranscript | None:
    if (key := job.reference_key) is None or (outline := job.reference_outline) is None:
        return None
    return StoredTranscript(job.store.reference(key), key, job.language or outline.language, outline)


def made_by(job: Job, before: str = "", *, named: bool = True) -> StoredTranscript | None:
    """The latest transcript that a stage made, or else the reference; or the one that the stage `before` was given.

    Without `named`, stages that only name speakers are passed over.
    """
    steps = list(job.results)
    for step in reversed(steps[: steps.index(before)] if before in steps else steps):
        if "transcript" in (result := job.results[step]).facts and (named or "names" not in result.facts):
            file, outline = result.file(TRANSCRIPT), Outline(**result.facts["transcript"])
            return StoredTranscript(file.path, file.content, job.language or outline.language, outline)
    return reference_of(job)


def transcript_of(job: Job, before: str = "") -> StoredTranscript | None:
    """As `made_by`, and with the user's edits for the steps that come after the last that makes one."""
    if before or (edits := job.edits) is None or LAST_TO_MAKE not in job.passed:
        return made_by(job, before)
    return StoredTranscript(
        job.store.edited(edits.key), edits.key, job.language or edits.outline.language, edits.outline
    )


def labels_of(job: Job) -> dict[str, str]:
    """What the first labels, such as SPEAKER_00, have become in `transcript_of(job)`. One that is missing stands."""
    if job.edits:
        return dict(job.edits.labels)
    labels: dict[str, str] = {}
    for names in (result.facts.get("names", {}) for result in job.results.values()):
        others = {label: name for label, name in names.items() if label not in labels.values()}
        labels = others | {first: names.get(label, label) for first, label in labels.items()}
    return labels


def roles_of(job: Job) -> dict[str, str]:
    """By the labels of `transcript_of(job)`, as the tables have them."""
    speakers = job.results["people"].facts["speakers"] if "people" in job.results else {}
    return {label: traits["role"] for label, traits in speakers.items() if traits.get("role")}


def known_voices(job: Job) -> Mapping[str, str]:
    """The names that voice samples gave, by first label."""
    return job.results["name_voices"].facts["voices"] if "name_voices" in job.results else {}


def is_recognised(job: Job) -> bool:
    """Whether the transcript comes from the audio, and not from the reference."""
    return "diarize" in job.results


def has_recognised_words(job: Job) -> bool:
    return any("transcript" in job.results[step].facts for step in ("transcribe", "align_words") if step in job.results)


def best_timed(job: Job, references: bool) -> StoredTranscript | None:
    """A study takes the reference in place of our own output only if that has word times."""
    reference = reference_of(job) if is_recognised(job) else None  # else it is the transcript, before any edits
    return reference if references and reference and reference.outline.timing == "word" else transcript_of(job)


def duration_of(job: Job) -> float:
    """Of the audio; without audio, of the reference."""
    return float(job.results["decode"].facts["duration"]) if "decode" in job.results else job.duration


def is_excerpt(job: Job) -> bool:
    """Whether the audio ends before its annotations do."""
    outline = job.reference_outline
    return "decode" in job.results and outline is not None and outline.end > duration_of(job) + _SHORT_BY


def scored_spans(job: Job) -> Sequence[tuple[float, float]] | None:
    if not is_excerpt(job):
        return job.scored
    duration = duration_of(job)
    return [(start, min(end, duration)) for start, end in job.scored or [(0, duration)] if start < duration]


def file_of(job: Job, step: str, name: str) -> File | None:
    return result.file(name) if (result := job.results.get(step)) and name in result.files else None


@dataclass(frozen=True)
class StoredProsody(File):
    def load(self) -> "Prosody":
        from audio_pipeline.features.prosody import Prosody

        return Prosody.load(self.path)


def prosody_of(job: Job) -> StoredProsody | None:
    """Under the speakers of `transcript_of(job)`."""
    return StoredProsody(file.path, file.content) if (file := file_of(job, "prosody", "prosody.npz")) else None


@dataclass(frozen=True)
class People:
    """What the metadata says of a recording's speakers."""

    traits: Mapping[str, Mapping[str, str]]
    paired: Mapping[str, str]  # each of our speakers with the reference's, as scoring found

    def of(self, transcript: Transcript) -> dict[str, Mapping[str, str]]:
        """By the labels of `transcript`, which is the recording's own or its reference.

        A speaker is looked up by label; then by the reference speaker that it is paired with; then by number,
        which is its channel if it has one, and else its place in the order of first speaking.
        """
        known = {label.casefold(): traits for label, traits in self.traits.items()}
        by_start = dict.fromkeys([*(segment.speaker for segment in transcript.activity), *transcript.speakers])
        numbered = not any(label.casefold() in known for label in by_start)
        found = {}
        for place, label in enumerate(by_start, 1):
            number = label.removeprefix("CHANNEL_") if label.startswith("CHANNEL_") else str(place)
            names = [label, self.paired.get(label, ""), *([number] if numbered else [])]
            if traits := next((known[name.casefold()] for name in names if name.casefold() in known), None):
                found[label] = traits
        return found

    def called(self, name: str) -> Mapping[str, str]:
        """Whoever has this label or this name."""
        rows = self.traits.items()
        return next(
            (own for label, own in rows if name.casefold() in (label.casefold(), own.get("name", "").casefold())), {}
        )


def people_of(job: Job) -> People:
    return People(job.people, job.results["score"].facts["speakers"] if job.people and "score" in job.results else {})
