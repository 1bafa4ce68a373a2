"""Knowing a voice again: naming speakers from samples, and linking them across recordings."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from audio_pipeline.audio import find_audio
from audio_pipeline.errors import InputError
from audio_pipeline.levels import FRAME, runs
from audio_pipeline.transcript import Segment

Matrix = NDArray[np.float64]
Limits = Sequence[Sequence[float]]  # `Weights.voices`

_CLIP = 200  # frames
_SHORTEST = 60
_MOST_CLIPS = 40
_FEWEST_CLIPS = 2
_FEWEST_TO_LINK = 5
_FEWEST_RIVALS = 4  # samples, among which a lead means something
_MISMATCH = 0.7  # how much further away a name that leads may be
_DOUBT = 0.15
_CLEARLY = 0.1  # by which the nearest name must beat the next


@dataclass(frozen=True)
class VoicePrint:
    """What one speaker model hears in one voice."""

    mean: Sequence[float]  # of the clips' unit vectors
    clips: int

    @classmethod
    def of(cls, vectors: NDArray[np.floating]) -> "VoicePrint":
        return cls(tuple(vectors.mean(axis=0).astype(float).round(6).tolist()), len(vectors))


def find_samples(folder: Path) -> dict[str, list[Path]]:
    """Each name's audio files, from `NAME.wav` or `NAME/*.wav` in any format."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of voice samples")
    samples: dict[str, list[Path]] = {}
    for path in find_audio(folder):
        name = path.stem if path.parent == folder else path.relative_to(folder).parts[0]
        samples.setdefault(" ".join(name.split()), []).append(path)
    if not samples:
        raise InputError(f"{folder} holds no voice sample: it should have NAME.wav, or NAME/*.wav, for each person")
    return samples


def print_clips(segments: Sequence[Segment], speaker: str) -> list[tuple[float, float]]:
    """(start, end) of clips in which `speaker` talks alone, spread over the recording; none if there is too little."""
    alone = np.zeros(round(max(segment.end for segment in segments) / FRAME), bool)
    for segment in sorted(segments, key=lambda segment: segment.speaker != speaker):
        alone[max(round(segment.start / FRAME), 0) : round(segment.end / FRAME)] = segment.speaker == speaker
    cuts = (np.linspace(first, last, max(round((last - first) / _CLIP), 1) + 1) for first, last in runs(alone))
    clips = [(a, b) for edges in cuts for a, b in pairwise(edges) if b - a >= _SHORTEST]
    if len(full := [(a, b) for a, b in clips if b - a >= 2 * _SHORTEST]) >= _MOST_CLIPS // 2:
        clips = full
    chosen = np.unique(np.linspace(0, len(clips) - 1, _MOST_CLIPS).astype(int)) if len(clips) >= _FEWEST_CLIPS else ()
    return [(clips[index][0] * FRAME, clips[index][1] * FRAME) for index in chosen]


def distances(ones: Sequence[VoicePrint], others: Sequence[VoicePrint]) -> tuple[Matrix, float]:
    """(ones, others): how far two voices lie apart, beside how much a voice varies; and the latter. Both are logs."""
    means, clips = np.array([one.mean for one in (*ones, *others)]), np.array([one.clips for one in (*ones, *others)])
    lengths = np.linalg.norm(means, axis=1)
    spreads = (1 - lengths**2) * clips / (clips - 1)
    spread = max(float(np.median(spreads[: len(ones)])), 1e-6)
    directions = means / lengths[:, None]
    apart = 2 - 2 * directions[: len(ones)] @ directions[len(ones) :].T
    # A print of few clips lies further from every other one, by chance alone.
    chance = (spreads / lengths**2 / np.maximum(clips, _FEWEST_TO_LINK))[:, None]
    apart -= chance[: len(ones)] + chance[len(ones) :].T
    return np.log((apart / spread).clip(min=0.01)), float(np.log(spread))


def name_speakers(
    speakers: Mapping[str, VoicePrint], known: Mapping[str, Sequence[VoicePrint]], limits: Limits
) -> dict[str, str]:
    """Speaker -> name, for those who are near enough to one known voice, and clearly nearer than to any other.

    A known voice has a print for each setting, its own first. `limits` is `Weights.voices`.
    A name goes to one speaker at most.
    """
    if not speakers or not known:
        return {}
    tables = [distances(list(speakers.values()), setting) for setting in zip(*known.values(), strict=True)]
    (as_recorded, spread), apart = tables[0], min((table for table, _ in tables), key=np.mean)
    # The likest setting tells best who is who. But it brings strangers nearer too, so that much is added back.
    apart = apart + as_recorded.mean() - apart.mean()
    limit = _limit(limits, spread, 1)
    names: dict[str, str] = {}
    for row in np.argsort(apart.min(axis=1)):
        best, second = np.sort(np.append(apart[row], np.inf))[:2]
        name = list(known)[apart[row].argmin()]
        # Another microphone moves a voice away from every sample, but leaves its own sample far in the lead.
        leads = len(known) >= _FEWEST_RIVALS and best < min(limit + _MISMATCH, second - _limit(limits, spread, 3))
        if (leads or best < min(limit, second - _CLEARLY)) and name not in names.values():
            names[list(speakers)[row]] = name
    return names


def link[Key: Hashable](prints: Mapping[tuple[Key, str], VoicePrint], limits: Limits) -> list[list[tuple[Key, str]]]:
    """The (recording, speaker) that are one person, for each person who is in several recordings.

    Every two of a person's voices must be near each other, and two speakers of one recording are never one person.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    keys = [key for key, one in prints.items() if one.clips >= _FEWEST_TO_LINK]
    if len(keys) < 2:
        return []
    apart, spread = distances(*[[prints[key] for key in keys]] * 2)
    numbers = {recording: number for number, (recording, _) in enumerate(keys)}
    where = np.array([numbers[recording] for recording, _ in keys])
    together = (where[:, None] == where) & ~np.eye(len(keys), dtype=bool)
    # The more pairs there are, the more alike the most alike strangers are.
    limit = _limit(limits, spread, 2) - _DOUBT * np.log10(len(keys) ** 2)
    if together.any():  # those are surely two people, so they show how alike two can be in this collection
        limit = min(limit, np.quantile(apart[together], 0.05) - _DOUBT)
    tree = linkage(squareform(np.where(together, 1e9, np.exp(apart)), checks=False), "complete")
    people: dict[int, list[tuple[Key, str]]] = {}
    for key, person in zip(keys, fcluster(tree, np.exp(limit), "distance"), strict=True):
        people.setdefault(person, []).append(key)
    return [own for own in people.values() if len(own) > 1]


def _limit(limits: Limits, spread: float, column: int) -> float:
    table = np.array(limits)
    return float(np.interp(spread, table[:, 0], table[:, column]))
