"""Signs that a recording needs a look before its measures are trusted."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from audio_pipeline.transcript import Transcript
from audio_pipeline.transcript.language import detect_language
from audio_pipeline.turns.structure import talkspurts

_LONG = 3.0  # seconds of speech without a word that are more than a backchannel or a laugh
_WORDLESS = 10.0, 0.1  # in all: seconds, or share of the talk
_SLIGHT = 5.0, 0.02  # a speaker with less talk than both, in seconds and as a share, may be nobody
_CLIPPED = 0.01  # of the 10 ms frames
_USUAL = 2 / 3  # of the recordings, for what they have in common to be expected of the rest
_ENOUGH_TO_READ = 50  # words, for their language to be told


@dataclass(frozen=True)
class Coverage:
    """How much each speaker talks, and how much of the talk has no words."""

    talk: Mapping[str, float]  # seconds; empty without times
    wordless: Sequence[tuple[float, float]]
    reads_as: str | None  # the language of the words, whatever is stated

    @classmethod
    def of(cls, transcript: Transcript, detected: str | None = None) -> "Coverage":
        """`detected` is the language of its words, if that is known already."""
        talk: dict[str, float] = {}
        for segment in transcript.activity:
            talk[segment.speaker] = talk.get(segment.speaker, 0) + segment.duration
        diarized = transcript.segments and transcript.words and transcript.timing != "none"
        spurts = talkspurts(transcript) if diarized else ()
        wordless = [(one.start, one.end) for one in spurts if not one.words and one.end - one.start >= _LONG]
        enough = len(transcript.words) >= _ENOUGH_TO_READ
        return cls(talk, wordless, detected or detect_language(transcript.words) if enough else None)


@dataclass(frozen=True)
class Observed:
    coverage: Coverage
    speakers: int
    language: str | None
    expected: int | None  # speakers, as the user states
    estimated: bool  # whether the speakers are the diarizer's
    clipped: float = 0.0
    unheard: bool = False  # the recogniser found no words at all
    unmatched: Sequence[str] = ()  # the metadata's labels that turned out to be nobody's


def find_checks(recordings: Mapping[str, Observed]) -> dict[str, list[str]]:
    """What is odd about each recording, by itself or beside the others."""
    speakers = _usual([one.speakers for one in recordings.values()])
    language = _usual([one.language for one in recordings.values() if one.language])
    found = {
        name: [*_speakers(one, speakers), *_words(one), *_sound(one), *_language(one, language)]
        for name, one in recordings.items()
    }
    return {name: own for name, own in found.items() if own}


def _usual[T](values: Sequence[T]) -> T | None:
    return next((value for value, count in Counter(values).items() if count >= _USUAL * len(values)), None)


def _speakers(one: Observed, usual: int | None) -> Iterator[str]:
    count, talk = f"{one.speakers} speaker{'s' * (one.speakers != 1)}", one.coverage.talk
    if one.expected not in (None, one.speakers):
        yield f"{count}, where {one.expected} {'was' if one.expected == 1 else 'were'} expected"
    elif one.expected is None and usual not in (None, one.speakers):
        yield f"{count}, where most recordings have {usual}"
    elif one.expected is None and one.speakers < 2:
        yield f"only {count}" if one.speakers else "no speech"
    for label in one.unmatched:
        yield f"the metadata's speaker {label} matches nobody"
    slight = min(_SLIGHT[0], _SLIGHT[1] * sum(talk.values())) if one.estimated else 0
    for name in (name for name, seconds in talk.items() if seconds < slight):
        yield f"{name} talks for only {talk[name]:.1f} s, and may be no speaker of their own"


def _words(one: Observed) -> Iterator[str]:
    spans, talk = one.coverage.wordless, sum(one.coverage.talk.values())
    if one.unheard and talk:
        yield f"{talk:.0f} s of speech, and no words"
    elif spans and (seconds := sum(end - start for start, end in spans)) >= min(_WORDLESS[0], _WORDLESS[1] * talk):
        minutes, second = divmod(int(max(spans, key=lambda span: span[1] - span[0])[0]), 60)
        yield f"{seconds:.0f} s of speech without words, the longest at {minutes}:{second:02}"


def _sound(one: Observed) -> Iterator[str]:
    if one.clipped >= _CLIPPED:
        yield f"{one.clipped:.0%} of the sound is clipped, which distorts levels"


def _language(one: Observed, usual: str | None) -> Iterator[str]:
    if one.language and one.coverage.reads_as not in (None, one.language):
        yield f"the language is given as {one.language}, but the words read as {one.coverage.reads_as}"
    elif one.language and usual not in (None, one.language):
        yield f"the language is {one.language}, where most recordings have {usual}"
