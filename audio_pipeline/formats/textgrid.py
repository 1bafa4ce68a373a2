"""Praat TextGrids. Praat itself reads them, in every form that it writes: long, short, chronological and binary."""

import re
import tempfile
from pathlib import Path

from audio_pipeline.errors import InputError
from audio_pipeline.formats.source import File, read_bytes, span
from audio_pipeline.formats.tiers import from_tracks, to_tracks
from audio_pipeline.formats.tracks import NOBODY, Interval, Track
from audio_pipeline.transcript import Transcript

# A row of Praat's listing of a tier: start, label and end. A label may hold tabs and line breaks.
_ROW = re.compile(r"(-?[\d.]+)\t(.*?)\t(-?[\d.]+)\n(?=-?[\d.]+\t|\Z)", re.DOTALL)
_NO_TIERS = re.compile(rb"<absent>|<exists>\s*(?:size = )?0\s")
_LABELLED = re.compile(rb'xmax = \S+\s+text = "[^"\s]')  # in the long form
_NEXT_FIELD = "\n" + 12 * " "


def read(file: File) -> list[Transcript]:
    import parselmouth
    from parselmouth.praat import call

    data = read_bytes(file.path)
    if not data.startswith(b"ooBinaryFile"):
        data = file.text.lstrip().encode()  # Praat would take any code page for Latin-1
        if not data:
            return []
    if b"TextGrid" not in data[:200]:
        raise InputError(f"{file.path} is not a TextGrid: it begins {data[:40].decode(errors='replace')!r}")
    if _NO_TIERS.search(data[:400]):  # Praat would crash
        return []
    tracks = []
    try:
        with tempfile.TemporaryDirectory() as folder:
            (copy := Path(folder, "copy")).write_bytes(data)
            grid = parselmouth.read(str(copy))
        if b"\\" in data:
            call(grid, "Convert to Unicode")  # from trigraphs such as \o"
        for number in range(1, call(grid, "Get number of tiers") + 1):
            listing = call(call(grid, "Extract one tier", number), "List", False, 9, False, False).partition("\n")[2]
            rows = _ROW.findall(listing)
            intervals = [Interval(*span(max(float(start), 0), max(float(end), 0)), text) for start, text, end in rows]
            points = not call(grid, "Is interval tier", number)
            tracks.append(Track(call(grid, "Get tier name", number), intervals, coded=points))
    except (parselmouth.PraatError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{file.path} is cut short or damaged, and Praat cannot read it: {cause}") from None
    if (lost := len(_LABELLED.findall(data)) - sum(len(track.intervals) for track in tracks)) > 0:
        raise InputError(f"{file.path} has intervals that start at the same time on one tier, and Praat drops {lost}")
    return from_tracks(file, tracks)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def write(transcript: Transcript) -> str:
    # Praat opens no grid without a tier and a duration.
    tracks = to_tracks(transcript) or [Track(NOBODY, [])]
    end = max((track.intervals[-1].end for track in tracks if track.intervals), default=0) or 1.0
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {end}"]
    lines += ["tiers? <exists>", f"size = {len(tracks)}", "item []:"]
    for number, track in enumerate(tracks, 1):
        labels = [(start, stop, _quoted(text.replace("\\", "\\bs"))) for start, stop, text in track.intervals]
        points = bool(labels) and all(start == stop for start, stop, _ in labels)
        lines += [f"    item [{number}]:", f'        class = "{"TextTier" if points else "IntervalTier"}"']
        lines += [f"        name = {_quoted(track.name)}", "        xmin = 0", f"        xmax = {end}"]
        items = [(f"number = {time}", f"mark = {text}") for time, _, text in labels] if points else _filled(labels, end)
        kind = "points" if points else "intervals"
        lines.append(f"        {kind}: size = {len(items)}")
        lines += [_NEXT_FIELD.join((f"        {kind} [{index}]:", *fields)) for index, fields in enumerate(items, 1)]
    return "\n".join(lines) + "\n"


def _filled(labels: list[tuple[float, float, str]], end: float) -> list[tuple[str, ...]]:
    """An interval tier has no gaps."""
    filled, edge = [], 0.0
    for start, stop, text in labels:
        start = max(start, edge)
        filled += [(edge, start, '""'), (start, edge := stop if stop > start else start + 0.001, text)]
    filled.append((edge, end, '""'))
    return [(f"xmin = {start}", f"xmax = {stop}", f"text = {text}") for start, stop, text in filled if stop > start]
