"""People's tables, as spreadsheets save them, and CSV that is safe to open in one."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from audio_pipeline.errors import InputError
from audio_pipeline.files import write_text
from audio_pipeline.formats.source import MAX_BYTES, File, malformed, some

_HEADER_ROWS = 50  # how far down the header may lie
_TOTALS = ("total", "totals", "grand_total", "sum", "mean", "average")
_MISSING = ("", "na", "n/a", "#n/a", "nan", "-", ".", "?")
_CLOCK_PARTS = r"(?:_(?:time(?:stamp|code)?|zeit|in|h+|m+|s+|f+|0+|[mc]s|m?secs?|(?:milli)?seconds|min|minutes))+$"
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


def unit_of(heading: str) -> str | None:
    """The unit of time that a heading names.

    >>> [unit_of(heading) for heading in ("Onset (ms)", "Begin Time - ss.msec", "end [min]", "start_time")]
    ['ms', 's', 'min', None]
    """
    parts = set(column_name(heading).split("_"))
    units = {"s": "s ss sec secs seconds", "ms": "ms msec milliseconds", "cs": "cs", "min": "min minutes"}
    return next((unit for unit, names in units.items() if parts.intersection(names.split())), None)


@dataclass(frozen=True)
class Table:
    path: Path
    separator: str  # empty where the cells come from a workbook or a document
    headings: Mapping[str, str]  # column name -> the heading as it was typed, in the file's order
    rows: list["Row"] = field(default_factory=list)
    sheet: str = ""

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


Needs = Sequence[str | tuple[str, ...]]
Aliases = Mapping[str, Sequence[str]]
Records = Iterable[tuple[int, list[str]]]  # the rows that are not empty, each with its line


def read_table(path: Path, required: Needs, aliases: Aliases | None = None) -> Table:
    """Read a CSV, TSV or Excel table whose header holds every `required` column, or one of each tuple of them.

    Columns go by `column_name`; `aliases` lists other headings for a column, the best first. The separator is the
    one that gives such a header. Rows above the header, empty rows, repeats of the header and a closing
    row of totals are left out.
    """
    table, *others = read_tables(File(path), required, aliases or {}, {})
    if others:
        raise InputError(f"{path} has such a table on the sheets {some(t.sheet for t in (table, *others))}: keep one")
    return table


def read_headings(path: Path, required: Needs, aliases: Aliases) -> list[str]:
    """The columns of the table that `read_table` would read, whatever is wrong with its rows."""
    if path.suffix.lower() == ".xlsx":
        return list(read_tables(File(path), required, aliases, {})[0].headings)
    return _text_header(File(path), required, aliases, {})[0].names


def read_tables(file: File, required: Needs, aliases: Aliases, named: Mapping[str, str]) -> list[Table]:
    """As `read_table`, with one for each sheet that has such a header. `named` are headings that overrule the rest."""
    path = file.path
    if path.suffix.lower() != ".xlsx":
        header, separator = _text_header(file, required, aliases, named)
        # Where nothing is separated, a comma is part of the text.
        records = _records(path, file.text, separator if len(header.names) > 1 else "\0", strict=True)
        return [_table(path, separator, "", header, records)]
    from audio_pipeline.formats.excel import read_sheets

    sheets = read_sheets(path)
    found = {name: find_table(path, name, rows, required, aliases, named) for name, rows in sheets.items()}
    if not (tables := [table for table in found.values() if table is not None]):
        raise _missing(path, required, ", ".join(next(iter(sheets.values()), [(0, [""])])[0][1]))
    if left := [name for name, table in found.items() if table is None]:
        file.remark(f"left out the sheets {some(left)}")
    return tables


def _text_header(file: File, required: Needs, aliases: Aliases, named: Mapping[str, str]) -> tuple["_Header", str]:
    if (suffix := file.path.suffix.lower()) in (".xls", ".ods", ".numbers"):
        raise InputError(f"{file.path} is in a format that is not read: save it as .xlsx or .csv")
    csv.field_size_limit(MAX_BYTES)
    headers = [
        (header, separator)
        for separator in ("\t,;|" if suffix in (".tsv", ".txt") else ",;\t|")
        if (header := _header(_records(file.path, file.text, separator, strict=False), required, aliases, named))
    ]
    if not headers:
        raise _missing(file.path, required, file.text.lstrip())
    return max(headers, key=lambda pair: pair[0].rank)


def _missing(path: Path, required: Needs, beginning: str) -> MissingColumns:
    wanted = ", ".join(need if isinstance(need, str) else " or ".join(need) for need in required)
    return MissingColumns(f"{path} has no header row with the columns {wanted}; it begins {beginning[:80]!r}")


def find_table(
    path: Path,
    sheet: str,
    records: Sequence[tuple[int, list[str]]],
    required: Needs,
    aliases: Aliases,
    named: Mapping[str, str],
) -> Table | None:
    """The table in rows that are already cut into cells."""
    header = _header(records, required, aliases, named)
    return header and _table(path, "", sheet, header, records)


class _Header(NamedTuple):
    rank: tuple[int, ...]
    line: int
    cells: list[str]
    names: list[str]


def _header(records: Records, required: Needs, aliases: Aliases, named: Mapping[str, str]) -> _Header | None:
    needs = [(need,) if isinstance(need, str) else need for need in required]
    known = {*chain.from_iterable(needs), *aliases}
    candidates = []
    for line, cells in islice(records, _HEADER_ROWS):
        names = _names(cells, aliases, named)
        if all(any(name in names for name in need) for need in needs):
            width = sum(map(bool, names))  # a title may hold a column's name, but fewer than the header does
            candidates.append(_Header((len(known.intersection(names)), width > 1, -line, width), line, cells, names))
    return max(candidates, key=itemgetter(0), default=None)


def _table(path: Path, separator: str, sheet: str, header: _Header, records: Records) -> Table:
    names = header.names
    if repeated := next((name for name, count in Counter(names).items() if name and count > 1), None):
        raise malformed(path, header.line, f"two columns are headed {repeated}")
    headings = {name: heading for name, heading in zip(names, header.cells, strict=True) if name}
    table = Table(path, separator, headings, sheet=sheet)
    for line, cells in records:
        if line <= header.line or cells == header.cells:
            continue
        if separator and any(cells[len(names) :]):
            cause = f"{len(cells)} cells under {len(names)} headings: put quotes round text that holds {separator!r}"
            raise malformed(path, line, cause)
        cells += [""] * (len(names) - len(cells))
        own = {name: unguard(cell) for name, cell in zip(names, cells, strict=False) if name}
        table.rows.append(Row(table, line, own))
    if len(table.rows) > 1 and _is_total(*table.rows[-2:]):
        table.rows.pop()
    return table


def _is_total(above: Row, last: Row) -> bool:
    """A spreadsheet's closing row: a word such as `Total`, sums, and nothing where the other rows have text."""
    label, *sums = [cell for cell in last.cells.values() if cell] or [""]
    gaps = any(cell and not last[name] for name, cell in above.cells.items())
    return column_name(label) in _TOTALS and gaps and all(map(_readings, sums))


def _names(header: list[str], aliases: Aliases, named: Mapping[str, str]) -> list[str]:
    """A heading matches as it stands, or else without what follows in brackets and without a unit of time."""
    names = [column_name(heading) for heading in header]
    stems = [
        re.sub(_CLOCK_PARTS, "", column_name(re.sub(r"(?<=\w)\s*[(\[].*", "", heading[:80]))) for heading in header
    ]
    taken: set[int] = set()
    for name, heading in named.items():
        if heading and column_name(heading) in names:
            taken.add(index := names.index(column_name(heading)))
            names = [name if at == index else f"other_{name}" if old == name else old for at, old in enumerate(names)]
    taken.update(index for index, name in enumerate(names) if name in aliases)
    for name, others in aliases.items():
        if name not in names and named.get(name) != "":
            places = (
                at
                for forms in (names, stems)
                for other in (name, *others)
                for at, form in enumerate(forms)
                if form == other
            )
            if (place := next((at for at in places if at not in taken), None)) is not None:
                names[place] = name
                taken.add(place)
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


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cell(value: object) -> object:
    if isinstance(value, str):
        return guard(value)
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.12g}"
    return value


@lru_cache(maxsize=4096)
def guard(text: str) -> str:
    """As a cell that no spreadsheet runs as a formula."""
    return "'" + text if _FORMULA.match(text) else text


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
