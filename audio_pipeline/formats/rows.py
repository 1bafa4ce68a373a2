"""Transcripts as CSV or TSV: a row to a word, an utterance or a stretch of speech."""

import math
from collections.abc import Sequence
from pathlib import Path

from audio_pipeline.errors import InputError
from audio_pipeline.formats.entries import Entry, assemble, utterance_entries
from audio_pipeline.formats.source import NotATranscript, read_text, seconds, span
from audio_pipeline.formats.table import MissingColumns, Row, read_table, table_text
from audio_pipeline.values import UNTIMED, Transcript

_UNITS = ("", "_s", "_sec", "_secs", "_seconds", "_ss_msec", "_hh_mm_ss_ms", "_ms", "_msec", "_milliseconds")


def _with_units(*names: str) -> list[str]:
    return [name + unit for name in names for unit in _UNITS]


_ALIASES = {
    "recording": ["recording_id", "session_id", "session", "meeting_id", "meeting", "file", "filename", "file_name"],
    "speaker": ["speaker_id", "speaker_name", "speaker_label", "spk", "participant", "talker", "who", "name", "tier"],
    "start": _with_units("start", "start_time", "starttime", "begin", "begin_time", "onset", "tmin", "from"),
    "end": _with_units("end", "end_time", "endtime", "stop", "stop_time", "offset", "tmax", "to"),
    "duration": _with_units("duration", "dur"),
    "text": ["word", "words", "transcript", "transcription", "utterance", "content", "sentence", "annotation", "token"],
}
_SLOWEST_WORD = 30.0  # whole numbers that give the average word longer than this are milliseconds


def read(path: Path) -> list[Transcript]:
    try:
        table = read_table(path, [("text", "start"), ("text", "speaker")], _ALIASES)
    except MissingColumns as error:
        if not read_text(path).strip():
            return []
        raise NotATranscript(f"{error}. A transcript needs `text`, or `speaker`, `start` and `end`") from None
    columns = table.headings
    timed = "start" in columns and ("end" in columns or "duration" in columns)
    if not timed and "text" not in columns:
        raise NotATranscript(f"{path} has neither a `text` column nor an `end` column")
    entries = []
    for row in table:
        start, end = _times(row) if timed else (UNTIMED, UNTIMED)
        entries.append(
            Entry(
                row["recording"],
                row["speaker"],
                start,
                end,
                row["text"],
                int(row["utterance"]) if row["utterance"].isdecimal() else row["utterance"] or None,
                row["first_pass"] or None,
            )
        )
    if timed and list(columns.values()) == ["start", "end", "text"] and _in_milliseconds(entries):
        entries = [entry._replace(start=entry.start / 1000, end=entry.end / 1000) for entry in entries]
    return assemble(entries)


def _time(row: Row, column: str) -> float:
    if ":" in row[column]:
        return seconds(row[column])
    heading = row.table.headings[column].lower().strip(" )]")
    in_milliseconds = heading.endswith(("ms", "msec", "milliseconds")) and "ss." not in heading
    return row.number(column) / (1000 if in_milliseconds else 1)


def _times(row: Row) -> tuple[float, float]:
    last = "end" if "end" in row.cells else "duration"
    if row["text"] and {row["start"].upper(), row[last].upper()} <= {"", "NA", "N/A", "NAN"}:
        return UNTIMED, UNTIMED
    try:
        start = _time(row, "start")
        return span(start, _time(row, last) if last == "end" else round(start + _time(row, last), 9))
    except ValueError as error:
        raise error if isinstance(error, InputError) else row.error(error) from None


def _in_milliseconds(entries: list[Entry]) -> bool:
    """Whisper's own TSV has whole milliseconds under plain headings."""
    if not all(entry.start.is_integer() and entry.end.is_integer() for entry in entries):
        return False
    words = sum(math.ceil(len(entry.text) / 6) for entry in entries)
    return sum(entry.end - entry.start for entry in entries) > _SLOWEST_WORD * words


def write(transcripts: Sequence[Transcript], separator: str) -> str:
    """A row to a word where words have their own times, else to an utterance."""
    rows: list[Sequence[object]] = []
    for transcript in transcripts:
        if transcript.words and transcript.timing == "word":
            name = transcript.recording
            rows += [(name, w.speaker, w.start, w.end, w.text, w.utterance, w.first_pass) for w in transcript.words]
        else:
            rows += [entry._replace(utterance=number) for number, entry in enumerate(utterance_entries(transcript))]
    return table_text(Entry._fields, rows, separator)
