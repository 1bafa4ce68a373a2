"""JSON transcripts: SegLST, as meeteval and CHiME use it, and the output of Whisper and WhisperX."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from audio_pipeline.errors import InputError
from audio_pipeline.formats import services
from audio_pipeline.formats.entries import Entry, assemble, fill_times
from audio_pipeline.formats.lines import Aside, guarded, with_notes
from audio_pipeline.formats.notes import AS_WRITTEN, noted
from audio_pipeline.formats.source import File, NotATranscript, composed, malformed, seconds, some, span
from audio_pipeline.formats.units import in_seconds
from audio_pipeline.transcript import UNTIMED, Segment, Tier, Timing, Transcript, Word
from audio_pipeline.transcript.language import language_code
from audio_pipeline.transcript.operations import follow_words

# Other keys that programs use for ours, the best first.
_KEYS = {
    "session_id": "recording|recording_id|session|meeting_id",
    "speaker": "speaker_?name|speaker_?id|speaker_?label|spk|spk_?id|participant|talker|who|sprecher|role|name",
    "start_time": "start|starttime|begin|begin_time|onset|start_s",
    "end_time": "end|endtime|stop|stop_time|offset|end_s",
}
_NAMED = {"recording": "session_id", "speaker": "speaker", "start": "start_time", "end": "end_time", "text": "text"}
_READ = {*_KEYS, "words", "text", "utterance", "first_pass", "confidence", "timing", "language", "speech", "id"}
_OF_TRANSCRIPT = ("tiers", "unscored", "roles")


def read(file: File) -> list[Transcript]:
    path, text = file.path, file.text
    try:
        content = json.loads(text) if text.strip() else []
    except json.JSONDecodeError as error:
        raise malformed(path, error.lineno, f"not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: not usable JSON ({error})") from None
    whole: dict[str, Any] = content if isinstance(content, dict) else {"segments": content}
    if (bought := services.read(file, whole)) is not None:
        return bought
    items = whole.get("segments")
    if isinstance(items, list):
        _use_our_keys(file, [item for item in items if isinstance(item, dict)])
    if not isinstance(items, list) or (items and not any(map(_is_entry, items))):
        raise NotATranscript(
            f"{path} is neither SegLST (a list of entries with `words`), WhisperX's `segments`, nor from "
            + ", ".join(dict.fromkeys(service.name for service in services.SERVICES))
        )
    entries: list[Entry] = []
    stated: dict[str, dict[str, Any]] = {}  # by recording, the fields of its transcript that the file gives outright
    timings: dict[str, Timing] = {}
    for number, item in enumerate(items):
        try:
            if isinstance(item, dict) and isinstance(item.get("words"), str):
                entries += _seglst_entries(item, stated)
            elif not _is_entry(item):
                raise ValueError("it has no `words` or `text`")
            else:
                entries += _whisper_entries(item, number)
                if item.get("words"):
                    timings[""] = "word"
                else:
                    timings.setdefault("", "utterance")
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{path}, entry {number + 1}: {error}") from None
    if not stated or file.options.time_unit:  # SegLST is in seconds by definition
        entries = in_seconds(file, entries)
    transcripts = []
    for transcript in assemble(entries):
        own = stated.get(transcript.recording, {})
        timing = own.pop("timing", None) or timings.get(transcript.recording, transcript.timing)
        own["timing"] = "none" if transcript.timing == "none" else timing
        own["language"] = _language(own.get("language", whole.get("language")))
        if speech := own.pop("segments", None):  # a page's download, whose words may since have been edited
            transcripts.append(follow_words(replace(transcript, segments=tuple(sorted(speech)), **own)))
        else:
            transcripts.append(replace(transcript, **own))
    return transcripts


def _use_our_keys(file: File, items: list[dict[str, Any]]) -> None:
    keys = list(dict.fromkeys(key for item in items for key in item))
    ours = {key: _NAMED[column] for column, key in file.options.headings().items() if key in keys and column in _NAMED}
    for key, others in _KEYS.items():
        if key not in keys and key not in ours.values():
            found = (one for other in [key, *others.split("|")] for one in keys if re.fullmatch(other, one, re.I))
            if other := next(found, None):
                ours[other] = key
    for item in items if ours else ():
        item.update({ours[key]: item.pop(key) for key in ours if key in item})
    lacking = [key for key in ("speaker", "start_time") if key not in keys and key not in ours.values()]
    if lacking and "avg_logprob" not in keys and (left := [key for key in keys if key not in {*_READ, *ours}]):
        file.remark(f"found no {' or '.join(lacking)}, and left {some(left)} (--columns speaker=KEY names one)")


def _is_entry(item: object) -> bool:
    return isinstance(item, dict) and ("words" in item or "text" in item)


def _language(named: object) -> str | None:
    return language_code(named) if isinstance(named, str) else None


def _label(value: object, key: str) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list | dict):
        raise ValueError(f"`{key}` must be text, not {json.dumps(value)[:40]}")
    return "" if value is None else str(value)


def _times(item: dict[str, Any]) -> tuple[float, float]:
    if "start_time" in item or "end_time" in item:
        start, end = item.get("start_time"), item.get("end_time")
    else:
        start, end = item.get("start"), item.get("end")
    if start is None and end is None:
        return UNTIMED, UNTIMED
    if start is not None and end is None and "duration" in item:
        end = round(seconds(start) + seconds(item["duration"]), 9)
    if start is None or end is None:
        raise ValueError(f"it has no {'start' if start is None else 'end'} time")
    return span(start, end)


def _confidence(item: dict[str, Any], key: str) -> float | None:
    value = item.get(key)
    return float(value) if isinstance(value, int | float) and 0 <= value <= 1 else None


def _seglst_entries(item: dict[str, Any], stated: dict[str, dict[str, Any]]) -> list[Entry]:
    """An entry with its notes. What it says about the whole recording goes into `stated`."""
    utterance, first_pass = item.get("utterance"), item.get("first_pass")
    entry = Entry(
        _label(item.get("session_id"), "session_id"),
        _label(item.get("speaker"), "speaker"),
        *_times(item),
        AS_WRITTEN + item["words"] if item.get("verbatim") is True else item["words"],
        utterance if utterance is None or isinstance(utterance, int) else str(utterance),
        None if first_pass is None else _label(first_pass, "first_pass"),
        _confidence(item, "confidence"),
    )
    own = stated.setdefault(entry.recording, {})
    if "language" in item:
        own["language"] = item["language"]
    if item.get("timing") == "utterance":
        own["timing"] = "utterance"
    if item.keys() <= _READ and entry.text:
        return [entry]
    if item.get("speech") is True and not entry.text.strip():
        own.setdefault("segments", []).append(Segment(*span(entry.start, entry.end), composed(entry.speaker)))
    for name, annotations in item.get("tiers", ()):
        tier = Tier(str(name), tuple((*span(start, end), str(text)) for start, end, text in annotations))
        own["tiers"] = (*own.get("tiers", ()), tier)
    if "unscored" in item:
        own["unscored"] = tuple(span(start, end) for start, end in item["unscored"])
    if "roles" in item:
        own["roles"] = tuple((str(speaker), str(role)) for speaker, role in item["roles"])
    before, after = (
        [Entry(*entry[:2], *_times(note), noted(note["text"]), entry.utterance) for note in item.get(key, ())]
        for key in ("notes_before", "notes")
    )
    holds_only_notes = not entry.text and (before or after)
    return [*before, *([] if holds_only_notes else [entry]), *after]


def _whisper_entries(segment: dict[str, Any], number: int) -> Iterator[Entry]:
    """A word with no speaker takes its segment's. One with no time (a numeral) lies between its neighbours."""
    recording, speaker = _label(segment.get("session_id"), "session_id"), _label(segment.get("speaker"), "speaker")
    start, end = _times(segment)
    words = segment.get("words") or []
    if not isinstance(words, list) or not all(isinstance(w, dict) and ("word" in w or "text" in w) for w in words):
        raise ValueError("`words` must be text, or a list of objects that each have a `word`")
    if not words:
        yield Entry(recording, speaker, start, end, _label(segment.get("text"), "text"), number)
    texts = [_label(word.get("word", word.get("text")), "word") for word in words]
    entries = [
        Entry(
            recording,
            _label(word.get("speaker"), "speaker") or speaker,
            *_word_times(word),
            text,
            number,
            confidence=_confidence(word, "probability"),  # WhisperX's `score` is its aligner's
        )
        for word, text in zip(words, texts, strict=True)
        if text
    ]
    if not math.isnan(start) and any(math.isnan(entry.start) for entry in entries):
        entries = fill_times(entries, (start, end))
    yield from entries


def _word_times(word: dict[str, Any]) -> tuple[float, float]:
    """WhisperX leaves out the times that it could not find, or writes NaN."""
    known = all(word.get(key) is not None and str(word[key]) != "nan" for key in ("start", "end"))
    return _times(word) if known else (UNTIMED, UNTIMED)


def _spanning(word: Word | Segment) -> dict[str, float]:
    return {} if math.isnan(word.start) else {"start_time": word.start, "end_time": word.end}


def _items(transcript: Transcript) -> list[dict[str, Any]]:
    """A note rides on a word of its utterance; where that has none, on an entry without words."""
    name, items = transcript.recording, list[dict[str, Any]]()
    timing = "utterance" if transcript.timing == "utterance" else None
    for word in with_notes(guarded(transcript), str):
        last = items[-1] if items else {}
        goes_on = (last.get("utterance"), last.get("speaker")) == (word.utterance, word.speaker)
        item = {"session_id": name, "speaker": word.speaker, **_spanning(word), "words": word.text}
        if word.text.startswith(AS_WRITTEN):
            item |= {"words": word.text[1:], "verbatim": True}
        more: dict[str, object] = {"utterance": word.utterance, "first_pass": word.first_pass, "timing": timing}
        more |= {"confidence": word.confidence, "language": transcript.language}
        item |= {key: value for key, value in more.items() if value is not None}
        if isinstance(word, Aside):
            if not goes_on:
                items.append(item | {"words": ""})
            items[-1].setdefault("notes", []).append({"text": word.text, **_spanning(word)})
        elif goes_on and not last["words"]:
            items[-1] = item | {"notes_before": last["notes"]}
        else:
            items.append(item)
    if not transcript.words:
        for segment in transcript.segments:
            items.append({"session_id": name, "speaker": segment.speaker, **_spanning(segment), "words": ""})
            items[-1] |= {"speech": True} | ({"language": transcript.language} if transcript.language else {})
    tiers = [(tier.name, tier.annotations) for tier in transcript.tiers]
    whole = dict(zip(_OF_TRANSCRIPT, (tiers, transcript.unscored, transcript.roles), strict=True))
    if whole := {key: value for key, value in whole.items() if value}:
        items = items or [{"session_id": name, "speaker": "", "start_time": 0, "end_time": 0, "words": ""}]
        items[0] |= whole
    return items


def write(transcripts: Sequence[Transcript]) -> str:
    """SegLST, one entry to a word and to a line."""
    items = [item for transcript in transcripts for item in _items(transcript)]
    text = json.dumps(items, ensure_ascii=False, allow_nan=False)[1:-1]
    # Only an entry can begin so, since a quotation mark in a text has a backslash before it.
    return "[\n" + text.replace(', {"session_id": ', ',\n{"session_id": ') + "\n]\n" if items else "[]\n"
