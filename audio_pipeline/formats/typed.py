"""Untimed transcripts as people type them: `Name: text`, running on over further lines."""

import logging
import re
from pathlib import Path

from audio_pipeline.formats.entries import Entry, assemble, utterance_entries
from audio_pipeline.formats.labels import label_prefixes, split_labels
from audio_pipeline.formats.source import read_text
from audio_pipeline.values import UNTIMED, Transcript

log = logging.getLogger(__name__)

_HEADING = re.compile(
    r"\b(?:title|date|time|place|location|duration|length|file|recording|project|topic|subject|language|notes?|"
    r"participants|speakers|attendees|present|transcript|transcriber|transcribed by|interview|meeting)\b",
    re.IGNORECASE,
)
_TITLE_WORDS = 12  # more unlabelled words than this above the first turn are a title only if the turns hold more


def read(path: Path) -> list[Transcript]:
    text = read_text(path)
    lines = [line for line in text.split("\n") if line.strip()]
    labelled = split_labels(lines)
    speakers = [speaker for speaker, _ in labelled]

    def is_turn(speaker: str | None) -> bool:
        return speaker is not None and not (_HEADING.search(speaker) and speakers.count(speaker) == 1)

    first = next((index for index, speaker in enumerate(speakers) if is_turn(speaker)), None)
    above = sum(len(line.split()) for line in lines[:first])
    if first is None or above > max(_TITLE_WORDS, len(text.split()) - above):
        plain = [line if speaker is not None else said for line, (speaker, said) in zip(lines, labelled, strict=True)]
        return assemble(Entry("", "", UNTIMED, UNTIMED, line) for line in plain)
    if first:
        log.warning("%s: took the %d words above the first speaker's label for a title", path, above)
    turns: list[tuple[str, list[str]]] = []
    for speaker, said in labelled[first:]:
        if speaker is not None:
            turns.append((speaker, []))
        turns[-1][1].append(said)
    return assemble(Entry("", speaker, UNTIMED, UNTIMED, " ".join(parts)) for speaker, parts in turns)


def write(transcript: Transcript) -> str:
    entries = [entry for entry in utterance_entries(transcript) if entry.text]
    prefixes = label_prefixes(transcript.speakers, [entry.text for entry in entries])
    return "".join(f"{prefixes[entry.speaker]}{entry.text}\n" for entry in entries)
