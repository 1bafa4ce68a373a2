"""ELAN annotation files (EAF)."""

import json
from contextlib import suppress
from html import escape
from itertools import groupby
from pathlib import PurePosixPath
from urllib.parse import quote
from xml.etree.ElementTree import Element

from audio_pipeline.errors import InputError
from audio_pipeline.formats import xmlfile
from audio_pipeline.formats.source import File, span, xml_safe
from audio_pipeline.formats.tiers import from_tracks, to_tracks
from audio_pipeline.formats.tracks import Interval, Track, names_no_talk
from audio_pipeline.transcript import Transcript

_WRITTEN = "audio-pipeline speakers"  # a property, which ELAN keeps when it saves the file again
_NO_TALK = "annotation"  # our type for the tiers that are no speakers

# The date is required. A fixed one keeps the same transcript the same file.
_OPENING = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" \
xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv2.8.xsd" \
AUTHOR="" DATE="1970-01-01T00:00:00Z" FORMAT="2.8" VERSION="2.8">
  <HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">"""
_PROPERTY = '    <PROPERTY NAME="{}">{}</PROPERTY>'
_ANNOTATION = """    <ANNOTATION>
      <ALIGNABLE_ANNOTATION ANNOTATION_ID="a{}" TIME_SLOT_REF1="ts{}" TIME_SLOT_REF2="ts{}">
        <ANNOTATION_VALUE>{}</ANNOTATION_VALUE>
      </ALIGNABLE_ANNOTATION>
    </ANNOTATION>"""
_TYPE = '  <LINGUISTIC_TYPE TIME_ALIGNABLE="true" GRAPHIC_REFERENCES="false" LINGUISTIC_TYPE_ID='
_CLOSING = f"""{_TYPE}"utterance" />
{_TYPE}"word" CONSTRAINTS="Included_In" />
{_TYPE}"{_NO_TALK}" />
  <CONSTRAINT STEREOTYPE="Included_In" DESCRIPTION="Within the parent's interval, gaps allowed" />
</ANNOTATION_DOCUMENT>
"""
_IN_QUOTES = str.maketrans({'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#09;"})
_MEDIA_TYPES = {".wav": "audio/x-wav", ".mp4": "video/mp4", ".mpg": "video/mpeg", ".mpeg": "video/mpeg"}
_MEDIA_TYPES |= dict.fromkeys((".mov", ".m4v", ".mkv", ".avi", ".webm", ".wmv"), "video/*")

_Span = tuple[float, float]


def read(file: File) -> list[Transcript]:
    if (root := xmlfile.parse(file, "ANNOTATION_DOCUMENT", "ELAN")) is None:
        return []
    written = None
    with suppress(ValueError, TypeError):
        written = list(map(str, json.loads(root.findtext(f"HEADER/PROPERTY[@NAME='{_WRITTEN}']", ""))))
    types = root.findall("LINGUISTIC_TYPE")
    coded = {kind.get("LINGUISTIC_TYPE_ID") for kind in types if kind.get("CONTROLLED_VOCABULARY_REF")}
    coded |= set() if written is None else {_NO_TALK}
    tiers = root.findall("TIER")
    used = {tier.get("LINGUISTIC_TYPE_REF", "") for tier in tiers if tier.get("PARENT_REF") is None}
    if written is None and not all(map(names_no_talk, used)):  # a type called `gesture`, beside one that may be talk
        coded |= {kind for kind in used if names_no_talk(kind)}
    spans, unaligned = _spans(file, root, tiers)
    tracks = []
    for tier in tiers:
        notes = [note for note in tier.iterfind("ANNOTATION/*") if note.get("ANNOTATION_ID") in spans]
        intervals = [Interval(*spans[n.get("ANNOTATION_ID")], n.findtext("ANNOTATION_VALUE", "")) for n in notes]
        track = Track(tier.get("TIER_ID", ""), intervals, tier.get("PARTICIPANT", "").strip())
        track.coded, track.divides = tier.get("LINGUISTIC_TYPE_REF") in coded, tier in unaligned
        tracks.append(track)
    by_name = {track.name: track for track in tracks}
    for tier, track in zip(tiers, tracks, strict=True):
        if (parent := tier.get("PARENT_REF")) is not None:
            track.parent, track.coded = by_name.get(parent), track.coded or parent not in by_name
    return from_tracks(file, tracks, written)


def _spans(file: File, root: Element, tiers: list[Element]) -> tuple[dict[str | None, _Span], set[Element]]:
    """Every annotation's span by its id, and the tiers whose times are only shares of their parents'."""
    slots = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
    spans: dict[str | None, _Span] = {}
    unaligned = set()
    for tier in tiers:
        run: list[Element] = []  # annotations with no time between them
        for note in tier.iter("ALIGNABLE_ANNOTATION"):
            run.append(note)
            start, end = slots.get(run[0].get("TIME_SLOT_REF1")), slots.get(note.get("TIME_SLOT_REF2"))
            if start is not None and end is not None:
                try:
                    spans |= _shares(run, span(float(start) / 1000, float(end) / 1000))
                except ValueError as error:
                    where = f"tier {tier.get('TIER_ID')}, annotation {note.get('ANNOTATION_ID')}"
                    raise InputError(f"{file.path}, {where}: {error}") from None
                unaligned |= {tier} if len(run) > 1 else set()
                run = []
            elif start is None:
                break
        if run and tier.get("PARENT_REF") is None:
            where = f"tier {tier.get('TIER_ID')}, annotation {run[0].get('ANNOTATION_ID')}"
            raise InputError(f"{file.path}, {where}: it has no time")
        unaligned |= {tier} if run or tier.find("ANNOTATION/REF_ANNOTATION") is not None else set()
    children: dict[str | None, list[list[Element]]] = {}
    for tier in tiers:
        for parent, own in groupby(tier.iter("REF_ANNOTATION"), lambda note: note.get("ANNOTATION_REF")):
            children.setdefault(parent, []).append(list(own))
    waiting = list(spans)
    while waiting:
        for run in children.pop(parent := waiting.pop(), ()):
            spans |= (shares := _shares(run, spans[parent]))
            waiting += shares
    return spans, unaligned


def _shares(notes: list[Element], whole: _Span) -> dict[str | None, _Span]:
    edges = [whole[0] + (whole[1] - whole[0]) * index / len(notes) for index in range(len(notes))] + [whole[1]]
    return {note.get("ANNOTATION_ID"): (edges[index], edges[index + 1]) for index, note in enumerate(notes)}


def write(transcript: Transcript, media: str | None) -> str:
    """From templates, since building and serialising a tree takes longer than writing all other formats."""
    tracks = to_tracks(transcript)
    times = []  # each annotation's start and end in turn, in milliseconds
    for start, end, _ in (interval for track in tracks for interval in track.intervals):
        times += [first := round(start * 1000), max(round(end * 1000), first + 1)]
    order = sorted(range(len(times)), key=times.__getitem__)
    slots = {edge: number for number, edge in enumerate(order, 1)}
    speakers = list(dict.fromkeys(track.participant for track in tracks if track.kind != "other"))
    rows = [_OPENING, *([_media(media)] if media else [])]
    rows += [_PROPERTY.format(_WRITTEN, _escaped(json.dumps(speakers, ensure_ascii=False)))]
    rows += [_PROPERTY.format("lastUsedAnnotationId", len(times) // 2), "  </HEADER>", "  <TIME_ORDER>"]
    rows += [f'    <TIME_SLOT TIME_SLOT_ID="ts{slots[edge]}" TIME_VALUE="{times[edge]}" />' for edge in order]
    rows.append("  </TIME_ORDER>")
    done = 0
    for track in tracks:
        kind = {"word": "word", "other": _NO_TALK}.get(track.kind, "utterance")
        optional = {"PARTICIPANT": track.participant, "PARENT_REF": track.parent.name if track.parent else ""}
        rows.append(f"  <TIER {_attributes(TIER_ID=track.name, LINGUISTIC_TYPE_REF=kind, **optional)}>")
        for at, interval in enumerate(track.intervals, done):
            rows.append(_ANNOTATION.format(at + 1, slots[2 * at], slots[2 * at + 1], _escaped(interval.text)))
        rows.append("  </TIER>")
        done += len(track.intervals)
    return "\n".join([*rows, _CLOSING])


def _escaped(text: str) -> str:
    return escape(xml_safe(text), quote=False)


def _attributes(**values: str) -> str:
    quoted = {name: _escaped(value).translate(_IN_QUOTES) for name, value in values.items() if value}
    return " ".join(f'{name}="{value}"' for name, value in quoted.items())


def _media(media: str) -> str:
    """ELAN looks beside the file when the full address leads nowhere, so no path of this machine need be in it."""
    path = PurePosixPath(media)
    kind = _MEDIA_TYPES.get(path.suffix.lower(), "audio/*")
    relative = media if media.startswith("../") else f"./{media}"
    described = _attributes(MEDIA_URL="file:///" + quote(path.name), RELATIVE_MEDIA_URL=relative, MIME_TYPE=kind)
    return f"    <MEDIA_DESCRIPTOR {described} />"
