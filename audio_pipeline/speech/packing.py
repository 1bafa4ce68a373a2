"""Packing speech into Whisper's 30 s windows. The encoder costs the same for a window of silence as for a full one."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from audio_pipeline.audio import Samples, load
from audio_pipeline.speech.levels import FRAME, levelled, runs

WINDOW = 30.0
MARGIN = 0.3  # kept on both sides of speech: soft onsets, and the pause that Whisper punctuates by
_SLACK = 5.0  # how far before its end a window may be cut, to fall in a pause


@dataclass(frozen=True)
class Window:
    """Stretches of one audio file, played one after the other."""

    audio: Path
    spans: tuple[tuple[float, float], ...]

    @property
    def duration(self) -> float:
        return sum(end - start for start, end in self.spans)

    def samples(self) -> Samples:
        return levelled(np.concatenate([load(self.audio, *span) for span in self.spans]))

    def locate(self, start: float, end: float) -> tuple[float, float]:
        """A word's times in the recording, from its times in the window. It stays in the span that holds most of it."""
        offset, places = 0.0, []
        for first, last in self.spans:
            begin, finish = start - offset + first, end - offset + first
            places.append((min(finish, last) - max(begin, first), max(begin, first), min(finish, last), last))
            offset += last - first
        _, begin, finish, last = max(places)
        begin = min(begin, last - FRAME)
        return round(begin, 3), round(max(finish, begin + FRAME), 3)


def on_grid(spans: Iterable[tuple[float, float]], frames: int, margin: float = 0.0) -> NDArray[np.bool_]:
    """Which 10 ms frames lie within `margin` of a span."""
    mask = np.zeros(frames, bool)
    for start, end in spans:
        mask[max(round((start - margin) / FRAME), 0) : max(round((end + margin) / FRAME), 0)] = True
    return mask


def pack(audio: Path, speech: list[tuple[float, float]], power: Samples, margin: float = MARGIN) -> list[Window]:
    """Windows that hold all of `speech`, with long pauses shortened, each cut at the best pause near its end."""
    kept = np.flatnonzero(on_grid(speech, len(power), margin))
    talking = on_grid(speech, len(power))[kept]
    full, slack = round(WINDOW / FRAME), round(_SLACK / FRAME)
    windows, first = [], 0
    while first < len(kept):
        last = len(kept)
        if last - first > full:
            late = slice(first + full - slack, first + full)
            last = late.start + _best_cut(talking[late], power[kept[late]])
        frames = kept[first:last]
        mask = np.zeros(frames[-1] - frames[0] + 1, bool)
        mask[frames - frames[0]] = True
        origin = int(frames[0])
        windows.append(Window(audio, tuple(((origin + a) * FRAME, (origin + b) * FRAME) for a, b in runs(mask))))
        first = last
    return windows


def _best_cut(talking: NDArray[np.bool_], power: Samples) -> int:
    """The middle of the longest pause (the last of equals) or, in unbroken talk, of the quietest quarter second."""
    if pauses := [(last - first, (first + last) // 2) for first, last in runs(~talking) if last - first >= 20]:
        return max(pauses)[1]
    return 12 + int(np.convolve(np.log(power + 1e-14), np.ones(25), "valid").argmin())
