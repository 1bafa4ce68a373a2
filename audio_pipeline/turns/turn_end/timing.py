"""Timing features at a word's end: about the speaker's own talk so far, and about everybody else's.

Every value is a count or a time in seconds, and depends on nothing later than the moment asked about. Of a word that
is still under way, only its speaker and its start are known.
"""

import numpy as np

from audio_pipeline.turns.turn_end.dataset import Flags, Floats, Indices, Words

_NEVER = 60.0  # seconds; nothing longer makes a difference
_SPURT = 0.3  # seconds of silence that end a run of speech
_WINDOWS = 0.25, 0.6, 1.5, 4, 15, 60  # seconds over which the others' talk is added up
_SHORT_GAP = 0.1  # seconds; a CTC aligner leaves short gaps between words, which other aligners give to a word
_BRIEF, _BRIEF_SHARE = (
    0.5,
    0.13,
)  # our own transcripts have such a silence before 0.18 of their words, and AMI before none


def own_timing(words: Words) -> dict[str, Floats]:
    """Lengths of the word, of the stretch since a pause, and of the turn."""
    columns: dict[str, Floats] = {}
    for own in words.sides:
        start, end, content = words.start[own], words.end[own], words.content[own]
        count = np.arange(len(own), dtype=float)
        gap = np.clip(start - np.append(-_NEVER, end[:-1]), 0, _NEVER).round(6)
        short_gap = np.where(gap < _SHORT_GAP, gap, 0)
        duration = end - start + short_gap
        found = {"duration": duration, "gap": gap - short_gap, "mean_duration": _running_mean(np.minimum(duration, 1))}
        letters = np.array([len(words.tokens[index]) for index in own]) + 2.0
        pace = np.minimum(duration / letters, 0.2)
        found |= {"letters": letters, "lengthening": duration / letters / (_running_mean(pace) + 1e-3)}
        found["paused_share"] = 10 * _running_mean(gap >= _SHORT_GAP)  # low where the aligner gave pauses to the words
        found["short_gap_share"] = 10 * _running_mean(short_gap > 0)  # high where it is a CTC aligner
        found |= _word_history([words.tokens[index] for index in own], duration, gap >= 0.5)
        for pause in (0.15, 0.5, 2.0):
            first = latest_flagged(gap >= pause)
            found |= {f"words_since_{pause}": count - first, f"time_since_{pause}": end - start[first]}
        first = latest_flagged(gap >= 0.5)
        found |= {"last_pause": gap[first], "content_in_spurt": _since(content, first)}
        found["mean_spurt"] = (count + 1) / np.maximum(np.cumsum(gap >= 0.5), 1)
        # How many of the others' words, backchannels aside, had ended before each of ours.
        theirs: Indices = np.cumsum(words.content)[own] - np.cumsum(content)
        for least in (1, 4):
            first = np.searchsorted(theirs, theirs - least, "right")
            found |= {f"turn_words_{least}": count - first, f"turn_time_{least}": end - start[first]}
        found["share"] = (count + 1) / (own + 1)
        for window in (5, 20, 90):
            found[f"own_words_{window}"] = count - np.searchsorted(end, end - window)
        _fill(columns, found, own, len(words.tokens))
    changes = np.cumsum(np.diff(words.speaker, prepend=0) != 0)
    for window in (3, 15, 90):
        columns[f"changes_{window}"] = (changes - changes[np.searchsorted(words.end, words.end - window)]).astype(float)
    columns["speakers"] = np.maximum.accumulate(words.speaker).clip(0, 4) + 1.0
    return columns


def ctc_aligned(words: Words) -> Flags:
    """At each word, whether the times so far look like a CTC aligner's, such as ours.

    Those leave many brief silences between a speaker's words, which annotations mostly count as part of a word.
    """
    before = words.before()
    gap = (words.start - words.end[before]).round(6)
    return _running_mean((before >= 0) & (gap > 0) & (gap < _BRIEF)) > _BRIEF_SHARE


def _word_history(tokens: list[str], duration: Floats, after_pause: Flags) -> dict[str, Floats]:
    """How this speaker has said this word before, and how long the words were on which they stopped."""
    seen: dict[str, tuple[int, int, float]] = {}
    rows = []
    for token, seconds, stopped in zip(tokens, duration.tolist(), [*after_pause[1:].tolist(), False], strict=True):
        rows.append(earlier := seen.get(token, (0, 0, 0.0)))
        seen[token] = earlier[0] + 1, earlier[1] + stopped, earlier[2] + min(seconds, 1)
    said, stops, total = np.array(rows).T
    final = np.append(0, np.minimum(duration, 2)[:-1]) * after_pause
    return {
        "said_before": said + 1,
        "stopped_on_it": 10 * (stops + 0.3) / (said + 3),
        "longer_than_before": duration * (said + 1) / (total + np.minimum(duration, 1) + 0.01),
        "final_duration": (np.cumsum(final) + 1) / (np.cumsum(after_pause) + 2),
    }


def others_timing(words: Words, at: Indices, waits: Floats) -> tuple[dict[str, Floats], Indices]:
    """The others' speech up to `waits` seconds after the words `at` end, and their latest whole word (-1 for none)."""
    size = len(words.tokens)
    began, position = np.zeros(size), np.zeros(size)  # of the run of speech that each word belongs to
    for side in words.sides:
        own = side[np.argsort(words.start[side], kind="stable")]
        first = latest_flagged(
            words.start[own] - np.append(-np.inf, np.maximum.accumulate(words.end[own])[:-1]) > _SPURT
        )
        began[own], position[own] = words.start[own][first], np.arange(len(own)) - first
    by_start = np.lexsort((words.speaker, words.start))
    columns: dict[str, Floats] = {}
    latest = np.full(len(at), -1)
    for side in words.sides:
        rows = np.flatnonzero(words.speaker[at] == (speaker := words.speaker[side[0]]))
        now = words.end[own := at[rows]] + waits[rows]
        ended, started = np.flatnonzero(words.speaker != speaker), by_start[words.speaker[by_start] != speaker]
        ends, starts, onsets = words.end[ended], words.start[started], np.unique(began[started])
        done, begun, runs = (np.searchsorted(times, now) for times in (ends, starts, onsets))
        latest[rows] = np.append(-1, ended)[done]
        run_start = _at(began[started], begun, -_NEVER)
        onset = _at(onsets, runs, -_NEVER)
        found = {
            "others_speaking": (begun - done).astype(float),
            "since_other_end": now - _at(ends, done, -_NEVER),
            "since_other_start": now - _at(starts, begun, -_NEVER),
            "since_other_onset": now - onset,
            "since_other_content": now - _at(np.maximum.accumulate(ends * words.content[ended]), done, 0),
            "other_run_time": now - run_start,
            "other_run_words": _at(position[started], begun, 0),
            "other_began_later": np.maximum(onset - began[own], 0),
            "other_began_earlier": np.maximum(began[own] - run_start, 0),
            "other_duration": _at(ends - words.start[ended], done, 0),
        }
        found = {name: np.minimum(column, _NEVER) for name, column in found.items()}
        content, then = np.append(0, np.cumsum(words.content[ended])), now - np.array(_WINDOWS)[:, None]
        recent = {
            "time": np.maximum(_spoken(starts, ends, now) - _spoken(starts, ends, then), 0).round(4),
            "content": content[done] - content[np.searchsorted(ends, then)],
            "onsets": runs - np.searchsorted(onsets, then),
        }
        found |= {f"others_{name}_{window}": recent[name][n] for n, window in enumerate(_WINDOWS) for name in recent}
        _fill(columns, found, rows, len(at))
    return columns, latest


def _fill(columns: dict[str, Floats], found: dict[str, Floats], rows: Indices, size: int) -> None:
    for name, column in found.items():
        if name not in columns:
            columns[name] = np.zeros(size)
        columns[name][rows] = column


def latest_flagged(flags: Flags) -> Indices:
    """For each position, the last one up to it that is flagged; 0 if none is."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), 0))


def _since(flags: Flags, first: Indices) -> Floats:
    total = np.cumsum(flags, dtype=float)
    since: Floats = total - total[first] + flags[first]
    return since


def _running_mean(values: Floats | Flags) -> Floats:
    return np.cumsum(values, dtype=np.float64) / np.arange(1, len(values) + 1)


def _at(values: Floats, counts: Indices, default: float) -> Floats:
    """The last of the first `counts` values."""
    return np.append(default, values)[counts]


def _spoken(starts: Floats, ends: Floats, now: Floats) -> Floats:
    """Seconds of speech before `now`, from sorted starts and sorted ends."""
    begun, done = np.searchsorted(starts, now), np.searchsorted(ends, now)
    seconds: Floats = (begun - done) * now - _at(np.cumsum(starts), begun, 0) + _at(np.cumsum(ends), done, 0)
    return seconds
