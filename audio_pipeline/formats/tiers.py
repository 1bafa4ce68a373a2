"""Transcripts as tiers, for Praat, ELAN and EXMARaLDA: intervals on a tier may neither overlap nor be empty.

A speaker has a tier of utterances, `Ana`, and if words have their own times a tier of those, `Ana - words`, as in the
Montreal Forced Aligner. Where she overlaps herself there is also `Ana #2`. Speech without words is on `Ana - speech`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from audio_pipeline.errors import InputError
from audio_pipeline.formats.entries import Entry, assemble, is_word_list, utterance_numbers
from audio_pipeline.formats.labels import split_labels
from audio_pipeline.formats.levels import remark_on_differences, timed_words
from audio_pipeline.formats.lines import Aside, lines, spoken, wordless
from audio_pipeline.formats.notes import noted, without_loose_marks
from audio_pipeline.formats.source import File, name_key, some
from audio_pipeline.formats.tracks import NOBODY, SILENT, SOUNDING, Interval, Track, agreement, judge
from audio_pipeline.transcript import Tier, Transcript, Word

_WORD_CODE = re.compile(r"(?<=\w)\*[adfntuvxz]\b")  # of the Spoken Dutch Corpus: `pitch*v` is a foreign word
MAX_TIERS = 2000  # each is compared with each


def to_tracks(transcript: Transcript) -> list[Track]:
    """Each speaker's tiers, then the others. Times are whole milliseconds, given in seconds."""
    return list(transcript.derived(_to_tracks))


def _to_tracks(transcript: Transcript) -> list[Track]:
    lanes: dict[str, list[tuple[list[Interval], list[Interval]]]] = {}
    for line in lines(transcript):
        own = lanes.setdefault(line.speaker, [])
        # A lane's end may have been pushed on by words without a duration; that is no overlap.
        lane = next((lane for lane in own if lane[0][-1].end <= line.start + 0.02), None)
        if lane is None:
            own.append(lane := ([], []))
        earliest, said = lane[0][-1].end if lane[0] else 0.0, spoken(line)
        words = _in_sequence(said or line.words[:1], earliest)
        end = max(words[-1].end, round(line.end, 3))
        if said and not isinstance(line.words[-1], Aside):
            words[-1] = words[-1]._replace(end=end)
        lane[0].append(Interval(min(words[0].start, max(earliest, round(line.start, 3))), end, line.text))
        lane[1].extend(words if said else ())
    speech: dict[str, list[Interval]] = {}
    for segment in wordless(transcript):
        if (start := round(segment.start, 3)) < (end := round(segment.end, 3)):
            speech.setdefault(segment.speaker, []).append(Interval(start, end, "speech"))
    tracks: list[Track] = []
    for speaker in lanes | speech:
        for number, (utterances, words) in enumerate(lanes.get(speaker, ()), 1):
            name = (speaker or NOBODY) + (f" #{number}" if number > 1 else "")
            tracks.append(above := Track(name, utterances, speaker, kind="utterance"))
            if transcript.timing == "word":
                tracks.append(Track(f"{name} - words", words, speaker, above, kind="word"))
        if speaker in speech:
            tracks.append(Track(f"{speaker or NOBODY} - speech", speech[speaker], speaker, kind="speech"))
    for tier in transcript.tiers:
        tracks += _apart(tier, {track.name for track in tracks})
    return tracks


def _in_sequence(words: Sequence[Word], earliest: float) -> list[Interval]:
    """Each word ends before the next begins, and lasts at least a millisecond."""
    intervals = []
    edge = round(earliest * 1000)
    for word, following in zip(words, [*words[1:], None], strict=True):
        start = max(edge, round(word.start * 1000))
        edge = max(start + 1, round(min(word.end, following.start if following else word.end) * 1000))
        intervals.append(Interval(start / 1000, edge / 1000, word.text))
    return intervals


def _apart(tier: Tier, taken: set[str]) -> list[Track]:
    """A tier under a name of its own; several, if its annotations overlap."""
    lanes: list[list[Interval]] = [[]]
    for interval in sorted(map(Interval._make, tier.annotations)):
        free = (lane for lane in lanes if not lane or (lane[-1].end <= interval.start > lane[-1].start))
        if (lane := next(free, None)) is None:
            lanes.append(lane := [])
        lane.append(interval)
    names = (tier.name + f" ({number})" * (number > 1) for number in range(1, len(taken) + len(lanes) + 1))
    return [Track(name, lane) for name, lane in zip((n for n in names if n not in taken), lanes, strict=False)]


def from_tracks(file: File, tracks: Sequence[Track], written: Sequence[str] | None = None) -> list[Transcript]:
    """`written` are the speakers that we wrote, where the file itself lists them."""
    if len(tracks) > MAX_TIERS:
        raise InputError(f"{file.path} has {len(tracks)} tiers, over the limit of {MAX_TIERS}")
    known = (*file.options.speakers, *(written or ()))
    ours = judge(file, tracks, known if known or written is not None else None)
    pairs = _pairs(tracks, set(map(name_key, known)))
    aligned = any("phon" in track.name.lower() for track in tracks)
    said = [
        (
            _entries(utterances, speaker, ours, aligned) if file.options.level != "word" or not words else None,
            _entries(words, speaker, ours, aligned) if file.options.level != "utterance" or not utterances else None,
        )
        for speaker, utterances, words in pairs
    ]
    by_word = all(
        words is not None or (not ours and is_word_list([entry.text for entry in utterances or () if entry.text]))
        for utterances, words in said
        if words is not None or any(entry.text for entry in utterances or ())
    )
    differences: list[float] = []
    groups = [group for pair in said for group in _utterances(*pair, by_word, ours, differences)]
    remark_on_differences(file, differences)
    if who := next((track for track in tracks if track.kind == "speaker"), None):
        groups = [[entry._replace(speaker=entry.speaker or _label(who, entry)) for entry in group] for group in groups]
    groups.sort(key=lambda group: group[0].start)
    if not ours and not by_word and not any(entry.speaker for group in groups for entry in group):
        groups = _with_typed_labels(file, groups)
    numbered = (entry._replace(utterance=number) for number, group in enumerate(groups) for entry in group)
    (transcript,) = assemble(numbered, "word" if by_word else "utterance") or [Transcript("")]
    return [with_tiers(file, transcript, [track for track in tracks if track.kind == "other"], keep_empty=ours)]


def with_tiers(file: File, transcript: Transcript, others: Sequence[Track], *, keep_empty: bool) -> Transcript:
    if labelled := [track.name for track in others if track.filled]:
        file.remark(f"took these tiers for no talk: {some(labelled)} (--tiers names the tiers of talk)")
    kept = [track for track in others if track.intervals or (keep_empty and track.name != NOBODY)]
    return replace(
        transcript, tiers=tuple(Tier(t.name, tuple(sorted((s, e, text) for s, e, text in t.intervals))) for t in kept)
    )


def _with_typed_labels(file: File, groups: list[list[Entry]]) -> list[list[Entry]]:
    """Where all talk is on one tier, people type `Ana:` into its intervals."""
    labelled = split_labels([group[0].text for group in groups], file)
    named, speaker = [], ""
    for (first, *rest), (name, text) in zip(groups, labelled, strict=True):
        speaker = speaker if name is None else name
        named.append([entry._replace(speaker=speaker) for entry in (first._replace(text=text), *rest)])
    return named


def _label(track: Track, entry: Entry) -> str:
    index = track.at((entry.start + entry.end) / 2)
    return "" if index is None else track.filled[index].text


def _pairs(tracks: Sequence[Track], known: set[str]) -> list[tuple[str, Track | None, Track | None]]:
    """Each speaker with a tier of utterances and the tier of its words, either of which may be missing."""
    pairs: list[tuple[str, Track | None, Track | None]] = []
    free = [track for track in tracks if track.kind == "utterance"]
    for words in (track for track in tracks if track.kind == "word"):
        fits = {
            track: (words.parent is track)
            + 0.55 * (name_key(track.speaker) == name_key(words.speaker))
            + 0.05 * (words.name == f"{track.name} - words")
            + agreement(words, track)
            for track in free
        }
        if fits and fits[above := max(fits, key=fits.__getitem__)] > 0.5:
            free.remove(above)
            only_words_renamed = name_key(above.speaker) in known and name_key(words.speaker) not in known
            pairs.append((words.speaker if only_words_renamed else above.speaker or words.speaker, above, words))
        elif any(other and agreement(words, other) > 0.8 for _, other, _ in pairs):
            words.kind = "other"  # the same words again, in another spelling
        else:
            pairs.append((words.speaker, None, words))
    # A speaker's other tiers follow one that was renamed.
    renamed = {name_key(t.speaker): name for name, *pair in pairs for t in pair if t and name_key(t.speaker) in known}
    renamed = {old: new for old, new in renamed.items() if name_key(new) not in known}
    rest = [*free, *(track for track in tracks if track.kind == "speech")]
    pairs += [(renamed.get(name_key(track.speaker), track.speaker), track, None) for track in rest]
    return sorted(pairs, key=lambda pair: min(tracks.index(track) for track in pair[1:] if track))


def _entries(track: Track | None, speaker: str, ours: bool, aligned: bool) -> list[Entry] | None:
    if track is None:
        return None
    if ours and track.kind != "speech":
        return [
            Entry("", speaker, start, end, text.strip()) for start, end, text in sorted(track.intervals) if text.strip()
        ]
    # Where no aligner has added phones, `sil` and `sp` may be broken-off words.
    silences = ({"sil", "sp"} if aligned else set()) if track.kind == "word" else SILENT
    is_words = track.kind == "word" or (len(track.filled) > 20 and is_word_list([each.text for each in track.filled]))
    entries = []
    for start, end, text in track.filled:
        if text in SOUNDING and (track.kind == "speech" or not (is_words or text == "speech")):
            entries.append(Entry("", speaker, start, end, noted(text) if text == "0." else ""))
        elif text not in silences and (text := without_loose_marks(_WORD_CODE.sub("", text))):
            entries.append(Entry("", speaker, start, end, text))
    return entries


def _utterances(
    utterances: list[Entry] | None, words: list[Entry] | None, by_word: bool, ours: bool, differences: list[float]
) -> Iterator[list[Entry]]:
    """One speaker's entries in groups. Adds to `differences` where the two levels disagree."""
    if utterances is not None and words is not None:
        spans = Track("", [Interval(entry.start, entry.end, "-") for entry in utterances])
        inside: dict[int | None, list[Entry]] = {}
        for word in words:
            inside.setdefault(spans.at((word.start + word.end) / 2), []).append(word)
        for index, utterance in enumerate(utterances):
            group, differs = timed_words(utterance, inside[index]) if index in inside else ([utterance], False)
            differences += [utterance.start] * differs
            yield group or [utterance]
        words = inside.get(None, [])
        if ours:  # their utterance has been deleted
            differences += [word.start for word in words]
            return
    elif utterances is not None:
        yield from ([entry] for entry in utterances if not by_word or not entry.text)
        words = [entry for entry in utterances if by_word and entry.text]
    groups: dict[int, list[Entry]] = {}
    for word, number in zip(words or (), utterance_numbers(words or ()), strict=True):
        groups.setdefault(number, []).append(word)
    yield from groups.values()
