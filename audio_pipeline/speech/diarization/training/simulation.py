"""Conversations that never took place: recorded voices, laid on a real meeting's turn timing, in a measured room."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.random import Generator
from scipy.ndimage import binary_dilation, uniform_filter1d
from scipy.signal import find_peaks, lfilter

from audio_pipeline.audio import RATE, Samples
from audio_pipeline.levels import FRAME, HOP, frame_power, levelled
from audio_pipeline.speech.diarization.acoustics import amplitude, in_noise, in_room, rumble, within_band
from audio_pipeline.transcript import Segment, merge_segments

_SILENT = 1e-5  # power 30 dB under the louder syllables of levelled speech
_LONGEST_GAP = 2.0  # seconds; a longer silence costs time and teaches nothing
_LONGEST_SPURT = 12.0  # so that one monologue does not use a voice up
_LEAST = 4.0  # seconds that even a nearly silent person talks


@dataclass(frozen=True)
class Conversation:
    samples: Samples
    segments: tuple[Segment, ...]


def without_pauses(voice: Samples) -> Samples:
    """A voice at the models' level, with its pauses cut to 0.12 s: the turn timing brings pauses of its own."""
    voice = levelled(voice - voice.mean())
    power = frame_power(voice)
    talking = binary_dilation(power > max(_SILENT, 4 * float(np.quantile(power, 0.05))), iterations=6)
    kept: Samples = voice[: len(power) * HOP].reshape(-1, HOP)[talking].ravel()
    return kept


def simulate(
    voices: Mapping[str, Samples], timing: Sequence[Segment], room: Samples, seconds: float, random: Generator
) -> Conversation:
    """All of `voices` talk, for about `seconds`. A fifth of the conversations are on the telephone, a third distant."""
    names, setting = list(voices), random.choice(["telephone", "distant", "close"], p=[0.2, 0.3, 0.5])
    turns = _cast(_turns(timing, len(names), seconds, random), len(names), random)
    length = round((max(end for _, end, _ in turns) + 1.5) * RATE)
    mix, segments = np.zeros(length, np.float32), []
    for index, name in enumerate(names):
        track, talker = np.zeros(length, np.float32), _Talker(voices[name], random)
        for start, end in ((start, end) for start, end, who in turns if who == index):
            said = talker.say(end - start)[: length - round(start * RATE)]
            track[round(start * RATE) :][: len(said)] += said
            segments.append(Segment(round(start, 2), round(start + len(said) / RATE, 2), name))
        reverberation = random.uniform(-6, 4) if setting == "distant" else random.uniform(-25, -10)
        mix += in_room(track, room, reverberation) * amplitude(random.normal(0, 2.5))
    noise = rumble(length, random.uniform(0.5, 0.98), random)
    mix = in_noise(mix, noise, random.uniform(12, 28) if setting == "distant" else random.uniform(20, 45))
    if setting == "telephone":
        mix = within_band(mix, 250, 3500)
    return Conversation(0.9 * mix / abs(mix).max(), merge_segments(segments))


class _Talker:
    """Reads on through a voice, and round again, a little differently each time: people do not talk evenly."""

    def __init__(self, voice: Samples, random: Generator) -> None:
        self._voice, self._random = voice, random
        self._power = frame_power(voice)
        dips = find_peaks(-uniform_filter1d(np.log(self._power + 1e-9), 3), prominence=1.0, distance=10)[0]
        self._cuts = np.concatenate([dips, dips + len(self._power)])  # roughly between syllables
        self._at = int(random.choice(dips))

    def say(self, seconds: float) -> Samples:
        later = self._cuts[self._cuts > self._at + 15]
        end = int(later[abs(later - self._at - seconds / FRAME).argmin()])
        frames, self._at = np.arange(self._at, end), end % len(self._power)
        if len(sounding := frames[self._power.take(frames, mode="wrap") > _SILENT]) > 3:
            frames = sounding
        said = self._voice.take(np.arange(frames[0] * HOP, (frames[-1] + 1) * HOP), mode="wrap")
        said = soxr.resample(said, RATE, RATE * np.exp(self._random.normal(0, 0.015)), "LQ")
        level = said.std() * amplitude(self._random.normal(-3 if seconds < 0.7 else 0, 2.5))
        said = lfilter([1, self._random.uniform(-0.35, 0.35)], [1], said)
        fade = np.minimum(np.arange(len(said)), np.arange(len(said))[::-1]).clip(max=HOP // 2) / (HOP // 2)
        return np.asarray(said * fade * level / max(said.std(), 1e-9), np.float32)


def _turns(timing: Sequence[Segment], voices: int, seconds: float, random: Generator) -> list[Segment]:
    """The talkspurts of the meeting's busiest speakers, at most `voices` of them, from a random point on."""
    spurts = merge_segments(timing, 0.2)
    first = int(random.integers(len(spurts)))
    busiest = dict(Counter(spurt.speaker for spurt in (2 * spurts)[first : first + 60]).most_common(voices))
    own = [spurt for spurt in spurts[first:] + spurts[:first] if spurt.speaker in busiest]

    def endless() -> Iterator[Segment]:
        while True:
            yield from own

    turns: list[Segment] = []
    heard, source_heard, source_start, free = 0.5, own[0].start, own[0].start, dict.fromkeys(busiest, 0.0)
    for spurt in endless():
        if spurt.start < source_start:  # round again
            source_heard = spurt.start - 1
        start = max(heard + min(spurt.start - source_heard, _LONGEST_GAP), free[spurt.speaker])
        if start > seconds and len(turns) >= 4 * voices:
            break
        turns.append(Segment(start, start + min(spurt.duration, _LONGEST_SPURT), spurt.speaker))
        heard, source_heard, source_start = max(heard, turns[-1].end), max(source_heard, spurt.end), spurt.start
        free[spurt.speaker] = turns[-1].end + 0.3
    return turns


def _cast(turns: Sequence[Segment], voices: int, random: Generator) -> list[tuple[float, float, int]]:
    """(start, end, voice). Where there are more voices than the meeting had seats, they take the seats in turn."""
    seats = list(dict.fromkeys(turn.speaker for turn in turns))
    seated = dict(zip(seats, range(voices), strict=False))
    share, talked, since = random.lognormal(0, 0.7, voices), np.zeros(voices), dict.fromkeys(seats, 0.0)
    cast = []
    for turn in turns:
        if len(seats) < voices and since[turn.speaker] > random.uniform(2, 12):
            waiting = [voice for voice in range(voices) if voice not in seated.values()]
            owed = [talked[voice] / share[voice] if talked[voice] >= _LEAST else -1 for voice in waiting]
            seated[turn.speaker], since[turn.speaker] = waiting[int(np.argmin(owed))], 0.0
        cast.append((turn.start, turn.end, seated[turn.speaker]))
        talked[seated[turn.speaker]] += turn.duration
        since[turn.speaker] += turn.duration
    for voice in np.flatnonzero(talked < _LEAST):  # whoever has hardly spoken has the last word
        start = max(end for _, end, _ in cast) + random.uniform(0.2, 1.0)
        cast.append((start, start + max(_LEAST - talked[voice], 1.0), int(voice)))
    return cast
