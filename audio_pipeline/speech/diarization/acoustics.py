"""Making a clear voice sound as it would in a room, in noise or on the telephone."""

import numpy as np
from numpy.random import Generator
from scipy.signal import butter, lfilter, oaconvolve, sosfilt

from audio_pipeline.audio import RATE, Samples

_DIRECT = RATE // 200  # samples of an impulse response, after its peak, that count as the direct sound
_TAIL = RATE // 2


def in_room(voice: Samples, room: Samples, reverberation: float) -> Samples:
    """Through a room's response, of unit energy, with its reverberation this many dB above the direct sound."""
    tail = room[abs(room).argmax() + _DIRECT :][:_TAIL]
    response = np.concatenate([np.eye(1, _DIRECT)[0], tail / np.linalg.norm(tail) * amplitude(reverberation)])
    return np.asarray(oaconvolve(voice, (response / np.linalg.norm(response)).astype(np.float32))[: len(voice)])


def rumble(length: int, pole: float, random: Generator) -> Samples:
    """Noise that is the deeper the nearer `pole` is to 1."""
    return np.asarray(lfilter([1], [1, -pole], random.standard_normal(length)))


def in_noise(voice: Samples, noise: Samples, quieter: float) -> Samples:
    return np.asarray(voice + noise * voice.std() / noise.std() / amplitude(quieter), np.float32)


def within_band(voice: Samples, low: float, high: float) -> Samples:
    return np.asarray(sosfilt(butter(8, (low, high), "bandpass", fs=RATE, output="sos"), voice), np.float32)


def amplitude(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def in_each_setting(voice: Samples) -> list[Samples]:
    """As it is, at a microphone nearby, at one across the room, and on the telephone."""
    random = np.random.default_rng(0)
    decaying = random.standard_normal(_TAIL) * np.logspace(0, -3, _TAIL)  # by 60 dB in half a second
    room, noise = np.append(10, decaying).astype(np.float32), rumble(len(voice), 0.9, random)
    return [
        voice,
        in_noise(in_room(voice, room, -12), noise, 28),
        in_noise(in_room(voice, room, 0), noise, 18),
        within_band(in_noise(voice, noise, 30), 300, 3400),
    ]
