"""Cutting speech into clips of one voice each, so that the speaker network hears every second once."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.signal import find_peaks
from scipy.sparse import coo_array, csr_array

from audio_pipeline.audio import Samples
from audio_pipeline.speech.levels import FRAME, runs
from audio_pipeline.speech.segmentation import LocalActivity

_LENGTH = 300  # frames in a full clip
_SHORTEST = 10  # frames; briefer stretches say nothing about a voice
_REACH = 20  # frames to each side over which a change of speaker is judged
_SAME = 0.8  # how far the windows must agree that two stretches are one voice for them to share a clip


@dataclass(frozen=True)
class Clips:
    """Clips, and what the segmentation says about them."""

    spans: list[list[tuple[float, float]]]
    alone: NDArray[np.bool_]  # False for a clip of overlapping speech
    seconds: NDArray[np.float64]
    heard: csr_array  # (windows × local speakers, clips): seconds for which that local speaker talks in the clip
    slots: int  # local speakers per window

    def links(self) -> tuple[csr_array, csr_array]:
        """(clips, clips) twice: how strongly the windows say "same speaker", and how strongly "different"."""
        return _links(self.heard, self.slots)


def cut_clips(local: LocalActivity, count: NDArray[np.int64]) -> Clips:
    """`count` is how many speakers talk in each frame."""
    changes = _changes(local)
    pieces, alone = [], []
    for single in (True, False):
        for first, last in runs(count == 1 if single else count > 1):
            inner = changes[np.searchsorted(changes, first + _SHORTEST) : np.searchsorted(changes, last - _SHORTEST)]
            for begin, finish in pairwise([first, *inner.tolist(), last]):
                if finish - begin >= _SHORTEST:
                    edges = np.linspace(begin, finish, -(-(finish - begin) // _LENGTH) + 1).astype(int).tolist()
                    pieces += pairwise(edges)
                    alone += [single] * (len(edges) - 1)
    order = np.argsort([first for first, _ in pieces], kind="stable")
    frames, is_alone = np.array(pieces, np.int64).reshape(-1, 2)[order], np.array(alone, bool)[order]
    heard = _heard(local, frames)
    clip = _join(frames, is_alone, *_links(heard, local.scores.shape[2]))
    spans: list[list[tuple[float, float]]] = [[] for _ in range(clip.max(initial=-1) + 1)]
    for index, (first, last) in zip(clip, frames.tolist(), strict=True):
        spans[index].append((first * FRAME, last * FRAME))
    member = csr_array((np.ones(len(clip)), (np.arange(len(clip)), clip)), shape=(len(clip), len(spans)))
    seconds = (frames[:, 1] - frames[:, 0]) * FRAME @ member
    return Clips(spans, is_alone @ member > 0, seconds, heard @ member, local.scores.shape[2])


def _changes(local: LocalActivity) -> NDArray[np.int64]:
    """Frames at which one local speaker stops and another starts."""
    swap = np.zeros((*local.scores.shape[:2], 1), np.float16)
    for index, window in enumerate(local.scores):
        total = window.astype(np.float32).cumsum(axis=0)
        rise = (total[2 * _REACH :] - 2 * total[_REACH:-_REACH] + total[: -2 * _REACH]) / _REACH
        swap[index, _REACH:-_REACH, 0] = np.minimum(rise.max(axis=1), -rise.min(axis=1))
    peaks: NDArray[np.int64] = find_peaks(local.average(swap)[:, 0], height=0.2, distance=2 * _REACH)[0]
    return peaks


def _heard(local: LocalActivity, frames: NDArray[np.int64]) -> csr_array:
    slots = local.scores.shape[2]
    rows, columns, seconds = [], [], []
    for index, (start, window) in enumerate(zip(local.starts, local.scores, strict=True)):
        inside = np.arange(
            np.searchsorted(frames[:, 1], start, "right"), np.searchsorted(frames[:, 0], start + local.width)
        )
        total: Samples = np.pad((window > 0.5).astype(np.float32).cumsum(axis=0), ((1, 0), (0, 0)))
        first, last = (frames[inside] - start).clip(0, local.width).T
        rows.append(np.tile(index * slots + np.arange(slots), len(inside)))
        columns.append(np.repeat(inside, slots))
        seconds.append((total[last] - total[first]).ravel() * FRAME)
    entries = np.concatenate(seconds), (np.concatenate(rows), np.concatenate(columns))
    heard = coo_array(entries, shape=(len(local.starts) * slots, len(frames))).tocsr()
    heard.eliminate_zeros()
    return heard


def _links(heard: csr_array, slots: int) -> tuple[csr_array, csr_array]:
    weight = heard.minimum(1.0)  # a second is enough for the segmentation to know a voice
    by_window = sum((weight[slot::slots] for slot in range(1, slots)), weight[::slots])
    same = (weight.T @ weight).tocsr()
    return same, (by_window.T @ by_window).tocsr() - same


def _join(
    frames: NDArray[np.int64], alone: NDArray[np.bool_], same: csr_array, different: csr_array
) -> NDArray[np.int64]:
    """Each piece's clip. A piece goes on the latest clip that is surely the same voice, while that has room."""
    clip = np.zeros(len(frames), np.int64)
    lengths: list[int] = []
    agreeing = (same * (1 - _SAME) > different * _SAME).tocsr()
    for index, (first, last) in enumerate(frames):
        others = agreeing.indices[agreeing.indptr[index] : agreeing.indptr[index + 1]]
        before = others[(others < index) & alone[others]]
        if alone[index] and len(before) and lengths[clip[before.max()]] + last - first <= _LENGTH * 4 / 3:
            clip[index] = clip[before.max()]
        else:
            clip[index] = len(lengths)
            lengths.append(0)
        lengths[clip[index]] += last - first
    return clip
