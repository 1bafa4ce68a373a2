"""People's CSV and TSV tables, as spreadsheets save them, and CSV that is safe to open in one."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

from audio_pipeline.errors import InputError
from audio_pipeline.files import write_text
from audio_pipeline.formats.source import MAX_BYTES, malformed, read_text

_HEADER_ROWS = 50  # how far down the header may lie
_TOTALS = ("total", "totals", "grand_total", "sum", "mean", "average")
_MISSING = ("", "na", "n/a", "#n/a", "nan", "-", ".", "?")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+(?:[{mark}]\d*)?")
            for mark, group in (".,", ",.")}  # fmt: skip


class MissingColumns(InputError):
    """No row of a table holds the headings that were asked for."""


def column_name(heading: str) -> str:
    """
    >>> column_name(" Start Time (s) ")
    'start_time_s'
    """
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


@dataclass(frozen=True)
class Table:
    path: Path
    separator: str
    headings: Mapping[str, str]  # column name -> the heading as it was typed, in the file's order
    rows: list["Row"] = field(default_factory=list)

    def __iter__(self) -> Iterator["Row"]:
        return iter(self.rows)

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks that some number in the table can only be using for decimals."""
        marks: set[str] = set()
        for row in self.rows:
            for cell in row.cells.values():
                if cell[-1:].isdigit() and len(readings := _readings(cell)) == 1:
                    marks.update(readings)
        return marks


@dataclass(frozen=True, slots=True)
class Row:
    table: Table = field(repr=False, compare=False)
    line: int
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        """A cell's text; empty if the table has no such column."""
        return self.cells.get(column, "")

    def lacks(self, column: str) -> bool:
        """Whether a cell is empty, or says so as R, spreadsheets, SPSS and people do. Na and Nan are names."""
        return self[column].lower() in _MISSING and self[column] not in ("Na", "Nan")

    def error(self, cause: object) -> InputError:
        return malformed(self.table.path, self.line, cause)

    def number(self, column: str) -> float:
        """A cell as a number, with a decimal point or comma. The table's other numbers decide what `1,234` is."""
        cell, heading = self[column], self.table.headings.get(column, column)
        readings = _readings(cell)
        if not readings:
            raise self.error(f"{heading} is {cell!r}, not a number" if cell else f"{heading} is empty")
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        marks = self.table.decimal_marks or {"," if self.table.separator == ";" else "."}.intersection(cell)
        if len(marks) != 1:
            either = " or ".join(f"{value:g}" for value in readings.values())
            raise self.error(f"{heading} is {cell}, which may be {either}: write it without a thousands separator, "
                             "and with other than three decimals")  # fmt: skip
        return readings[next(iter(marks))]


def _readings(cell: str) -> dict[str, float]:
    """A cell's value under each decimal mark that it makes sense with."""
    readings = {}
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    for mark, other in (".,", ",."):
        plain = re.sub(rf"[^-\d{mark}]", "", cell) if _GROUPED[mark].fullmatch(cell) else cell
        if other not in plain and "_" not in plain:
            try:
                value = float(plain.replace(mark, "."))
            except ValueError:
                continue
            if math.isfinite(value):
                readings[mark] = value
    return readings


def read_table(
    path: Path, required: Sequence[str | tuple[str, ...]], aliases: Mapping[str, Sequence[str]] | None = None
) -> Table:
    """Read a table whose header holds every `required` column, or one of each tuple of them.

    Columns go by `column_name`; `aliases` lists other headings for a column, the best first. The separator is the
    one that gives such a header. Rows above the header, empty rows, repeats of the header and a closing
    row of totals are left out.
    """
    text = read_text(path)
    csv.field_size_limit(MAX_BYTES)
    needs = [(need,) if isinstance(need, str) else need for need in required]
    known = {*chain.from_iterable(needs), *(aliases or {})}
    candidates = []
    for separator in "\t,;|" if path.suffix.lower() in (".tsv", ".txt") else ",;\t|":
        for line, cells in islice(_records(path, text, separator, strict=False), _HEADER_ROWS):
            names = _names(cells, aliases or {})
            if all(any(name in names for name in need) for need in needs):
                width = sum(map(bool, names))  # a title may hold a column's name, but fewer than the header does
                rank = len(known.intersection(names)), width > 1, -line, width
                candidates.append((rank, line, separator, cells, names))
    if not candidates:
        wanted = ", ".join(" or ".join(need) for need in needs)
        raise MissingColumns(f"{path} has no header row with the columns {wanted}; it begins {text.lstrip()[:80]!r}")
    _, top, separator, header, names = max(candidates, key=itemgetter(0))
    if repeated := next((name for name in names if name and names.count(name) > 1), None):
        raise malformed(path, top, f"two columns are headed {repeated}")
    table = Table(path, separator, {name: heading for name, heading in zip(names, header, strict=True) if name})
    if len(names) == 1:  # nothing is separated, so a comma is part of the text
        separator = "\0"
    for line, cells in _records(path, text, separator, strict=True):
        if line <= top or cells == header:
            continue
        if any(cells[len(names) :]):
            cause = f"{len(cells)} cells under {len(names)} headings: put quotes round text that holds {separator!r}"
            raise malformed(path, line, cause)
        cells += [""] * (len(names) - len(cells))
        own = {name: _unguard(cell) for name, cell in zip(names, cells, strict=False) if name}
        table.rows.append(Row(table, line, own))
    if len(table.rows) > 1 and _is_total(*table.rows[-2:]):
        table.rows.pop()
    return table


def _is_total(above: Row, last: Row) -> bool:
    """A spreadsheet's closing row: a word such as `Total`, sums, and nothing where the other rows have text."""
    label, *sums = [cell for cell in last.cells.values() if cell] or [""]
    gaps = any(cell and not last[name] for name, cell in above.cells.items())
    return column_name(label) in _TOTALS and gaps and all(map(_readings, sums))


def _names(header: list[str], aliases: Mapping[str, Sequence[str]]) -> list[str]:
    names = [column_name(heading) for heading in header]
    for name, others in aliases.items():
        if name not in names and (other := next((other for other in others if other in names), None)):
            names[names.index(other)] = name
    return names


def _records(path: Path, text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line on which it begins."""
    lines = text.split("\n")
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        raw = "\n".join(lines[line - 1 : reader.line_num])
        if strict and '"' in raw and not _well_quoted(separator).fullmatch(raw):
            if reader.line_num > line or separator not in "\t\0":
                raise malformed(
                    path, line, 'a quotation mark opens a cell but does not end it: write "" for one in text'
                )
            cells = raw.split(separator)  # tab-separated text is often written with no quoting at all
        if any(cells := [cell.strip() for cell in cells]) and raw.strip() != "```":  # the end of a Markdown block
            yield line, cells
        line = reader.line_num + 1


def _well_quoted(separator: str) -> re.Pattern[str]:
    cell = rf' *+(?:"(?:[^"]|"")*+" *+|(?!")[^{separator}\n]*+)'
    return re.compile(rf"{cell}(?:[{separator}]{cell})*+")


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cell(value: object) -> object:
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) else value
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.12g}"
    return value


def table_text(columns: Sequence[str], rows: Iterable[Sequence[object] | Mapping[str, object]], separator: str) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, map(row.get, columns) if isinstance(row, Mapping) else row) for row in rows)
    return stream.getvalue()


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object] | Mapping[str, object]]) -> None:
    """Write CSV, or TSV if `path` ends in `.tsv`. `None` and NaN are empty cells.

    Text that a spreadsheet would run as a formula gets an apostrophe in front, which `read_table` takes off.
    """
    write_text(path, table_text(columns, rows, "\t" if path.suffix.lower() == ".tsv" else ","))
