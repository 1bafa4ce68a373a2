"""Loudness, frame by frame: the models and the pages get speech at one level, however it was recorded."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from audio_pipeline.audio import RATE, Samples, read_blocks

FRAME = 0.01  # seconds; the grid on which speech activity is decided
HOP = round(FRAME * RATE)
_SPEECH_RMS = 0.1  # of the louder syllables


def frame_power(samples: Samples) -> Samples:
    """Mean square of each whole 10 ms frame, without the recording's DC offset."""
    power: Samples = samples[: len(samples) // HOP * HOP].reshape(-1, HOP).var(axis=1)
    return power


def file_power(path: Path) -> Samples:
    """`frame_power` of decoded audio."""
    return np.concatenate([frame_power(block) for block in read_blocks(path)])


def speech_peak(blocks: Iterable[Samples], click: float) -> float:
    """The largest sample, but at most `click` times the loudest hundredth of the frames: speech has no such peaks."""
    peaks = [np.maximum.reduceat(abs(block - block.mean()), np.arange(0, len(block), HOP)) for block in blocks]
    heights = np.concatenate([np.zeros(1), *peaks])
    return float(min(heights.max(), click * np.quantile(heights[heights > 0], 0.99))) if heights.any() else 0.0


def gain(power: Samples) -> float:
    """The factor that brings speech to the models' level. Clicks and long silences do not move it."""
    sounding = power[power > 1e-14]
    return _SPEECH_RMS / float(np.sqrt(np.quantile(sounding, 0.95))) if len(sounding) else 1.0


def levelled(speech: Samples) -> Samples:
    """Speech at the models' level, with clicks clipped."""
    clipped: Samples = np.clip(speech * np.float32(gain(frame_power(speech))), -1, 1)
    return clipped


def runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """(first, one past last) of each stretch of True.

    >>> runs(np.array([True, False, True, True]))
    [(0, 1), (2, 4)]
    """
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
