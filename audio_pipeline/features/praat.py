"""Praat's analyses of a part of a recording, on the frames and with the thresholds that the whole would have."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audio_pipeline.audio import RATE, Samples

SILENCE = 0.03  # Praat's own threshold of voicing, as a share of the recording's peak
INTENSITY_PITCH = 100.0  # Hz; Praat's default, which makes the window 64 ms
_NO_SOUND = -200.0  # dB; Praat gives digital silence -300


def pitch(
    samples: Samples, first: int, stop: int, step: float, floor: float, ceiling: float, *, peak: float, origin: int
) -> NDArray[np.float32]:
    """f0 at frames `first` to `stop`, from `samples`, which begin at sample `origin` of a recording."""
    sound = _sound(samples, first, stop, step, 3 / floor, origin)
    values = sound.values[0]
    if not (own_peak := np.abs(values - values.mean()).max()) or not peak:
        return np.full(stop - first, np.nan, np.float32)
    # Praat judges voicing against the peak of the sound that it is given.
    found = sound.to_pitch_ac(step, floor, silence_threshold=SILENCE * peak / own_peak, pitch_ceiling=ceiling)
    f0 = found.selected_array["frequency"]
    return np.where(f0 > 0, f0, np.nan).astype(np.float32)


def intensity(samples: Samples, first: int, stop: int, step: float, *, origin: int) -> NDArray[np.float32]:
    """Decibels at frames `first` to `stop`."""
    level = _sound(samples, first, stop, step, 6.4 / INTENSITY_PITCH, origin).to_intensity(INTENSITY_PITCH, step)
    return np.where(level.values[0] > _NO_SOUND, level.values[0], np.nan).astype(np.float32)


def _sound(samples: Samples, first: int, stop: int, step: float, window: float, origin: int) -> Any:
    """Just enough sound for these frames. Praat centres as many as fit, so an even margin puts them on our grid."""
    import parselmouth

    hop = round(step * RATE)
    margin = math.ceil(window * RATE / 2) + 2
    start, end = first * hop + hop // 2 - margin - origin, stop * hop - hop // 2 + margin - origin
    padded = np.zeros(end - start)
    part = samples[max(start, 0) : max(end, 0)]
    padded[max(-start, 0) :][: len(part)] = part
    return parselmouth.Sound(padded, RATE)
