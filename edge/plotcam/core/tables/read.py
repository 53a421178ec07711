"""The one loader for tables that people save: layouts, labels and ratings, as CSV or Excel."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from itertools import chain, islice, takewhile
from pathlib import Path
from statistics import median_high
from typing import NamedTuple, Self

from plotcam.core.errors import PlotcamError
from plotcam.core.scales import RaterScale, without_scale
from plotcam.core.tables.headers import Columns, header_key
from plotcam.core.tables.sheets import MAX_TABLE_BYTES, DateCell, Line, Sheet, sheets_of
from plotcam.core.tables.values import is_blank, parse_number, parse_time, shows_day_first

MAX_ROWS = 500_000

_HEADER_SEARCH_LINES = 50
_LOGGER_HEADER_SEARCH_LINES = 1000  # HOBOlink first describes each sensor
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_SUMMARY_LABELS = {"total", "totals", "grandtotal", "sum", "mean", "average", "note", "notes"}
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_REMARK_MARK = re.compile(r"[*†‡]|(#|//)\s|(notes?|n\.?b\.?|source|legend|key)\s*:", re.IGNORECASE)
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_ID_TURNED_DATE = re.compile(rf"\d\d?-{_MONTH}|{_MONTH}-\d\d")


class MissingColumnError(PlotcamError):
    """No header means a column that is required."""


class Upload(NamedTuple):
    """A file that came from a browser, and so has no path."""

    name: str
    content: bytes

    def __str__(self) -> str:
        return self.name


TableFile = Path | Upload


@dataclass(frozen=True, slots=True)
class Record:
    """One row. A column that the file lacks reads as empty."""

    source: str
    line: int
    cells: list[str]  # one under each header
    positions: Mapping[str, int]

    def __getitem__(self, column: str) -> str:
        return self.cells[self.positions[column]] if column in self.positions else ""

    def text(self, column: str) -> str | None:
        """None if empty or marked as missing (NA and the like)."""
        return None if is_blank(self[column]) else self[column]

    def identifier(self, column: str) -> str | None:
        """An id, verbatim. One that a spreadsheet has turned into a date is refused."""
        cell = self[column]
        if isinstance(cell, DateCell) or _ID_TURNED_DATE.fullmatch(cell):
            raise self.error(
                f"a spreadsheet has turned the {column} into the date {cell}: "
                "format that column as text and enter the ids again"
            )
        return cell or None

    def number(self, column: str) -> float | None:
        try:
            return parse_number(self[column])
        except ValueError as error:
            raise self.error(f"{column} {error}") from error

    def rating_on(self, scale: RaterScale) -> float:
        value = self._percentage() if scale.is_percentage else self.number("rating")
        if value is None or not scale.holds(value):
            raise self.error(
                f"the rating {self['rating']} is not on the scale {scale}: mend it, or give the "
                "rater's own, as in --scale 1-5, 1-9, 0-5 or 0-100"
            )
        return value

    def _percentage(self) -> float | None:
        cell = self["rating"]
        value = Record(self.source, self.line, [cell.rstrip(" %")], {"rating": 0}).number("rating")
        if value and value < 1 and not cell.endswith("%"):  # a workbook holds 35 % as 0.35
            raise self.error(
                f"the rating {cell} may mean {100 * value:g} %: give --scale 0-1 if so, "
                f"or else write it as {cell}%"
            )
        return value

    def error(self, problem: str) -> PlotcamError:
        return PlotcamError(f"{self.source}, line {self.line}: {problem}")


@dataclass(frozen=True)
class Table:
    source: str
    header: list[str]  # as the file spells it
    positions: Mapping[str, int]  # of the columns that were asked for and found
    records: list[Record]
    remarks: list[Record]  # footnotes and totals, which are not among the records

    def __iter__(self) -> Iterator[Record]:
        return iter(self.records)

    def has(self, column: str) -> bool:
        return column in self.positions

    def rating_scale(self) -> RaterScale | None:
        """The one that the header of the ratings states."""
        at = self.positions.get("rating")
        return None if at is None else RaterScale.to_read(self.header[at])

    def places(self, words: Iterable[str]) -> list[int]:
        """Of the columns that have one of those headers, in the order of the words."""
        keys = list(map(header_key, self.header))
        return [keys.index(key) for key in dict.fromkeys(map(header_key, words)) if key in keys]

    def with_positions(self, positions: Mapping[str, int]) -> Self:
        records = [Record(row.source, row.line, row.cells, positions) for row in self.records]
        return replace(self, positions=positions, records=records)

    def without(self, *columns: str) -> Self:
        return self.with_positions({n: at for n, at in self.positions.items() if n not in columns})

    def times(
        self, column: str, zone: tzinfo | None, day_first: bool | None = None
    ) -> list[datetime | None]:
        """Each record's time; one with no offset is in `zone`.

        Whether 01/02 is day first is settled by `day_first`, else by the column's other dates.
        """
        if day_first is None:
            orders = {shows_day_first(record[column]) for record in self} - {None}
            day_first = orders.pop() if len(orders) == 1 else None
        times = []
        for record in self:
            try:
                times.append(parse_time(record[column], zone, day_first))
            except ValueError as error:
                raise record.error(f"{column} {error}") from error
        return times


class _Header(NamedTuple):
    line: Line
    positions: dict[str, int]
    sheet: str | None
    body: Iterator[Line]


def read_table(
    file: TableFile,
    columns: Columns,
    required: Collection[str] = (),
    overrides: Mapping[str, str] | None = None,
    sheet: str | None = None,
) -> Table:
    """Find the header, whatever stands above it, and read the rows below it as text.

    Headers match in any case and punctuation. `overrides` gives a column's header outright.
    """
    content, source = content_of(file), str(file)
    overrides = overrides or {}
    if unknown := overrides.keys() - columns.keys():
        raise PlotcamError(
            f"no column is called {min(unknown)!r}: choose from {', '.join(columns)}"
        )
    spellings = _spellings(columns, overrides)
    needed = {*required, *overrides}
    headers = [_likeliest_header(one, spellings, needed) for one in _sheets(content, source, sheet)]
    header = max(headers, key=lambda found: _header_likeness(found.line, found.positions, needed))
    _check_header(header, source, {name: spellings[name] for name in spellings if name in needed})
    names = [h.sheet for h in headers if h.sheet and h.positions.keys() == header.positions.keys()]
    _refuse_rival_sheets(names, source)
    records, remarks = _apart_from_remarks(list(_records(header, source)))
    return Table(source, header.line.cells, header.positions, records, remarks)


def read_under_header(
    file: TableFile, likeness: Callable[[list[str]], int], sheet: str | None = None
) -> tuple[Table, list[list[str]]]:
    """A logger's table of numbers, whose headers no list could hold, and the lines above it.

    `likeness` says how much a line's cells look like the header. Another header, with other
    columns, ends the table, and is its one remark.
    """
    source, candidates = str(file), []
    for found in _sheets(content_of(file), source, sheet):
        top = list(islice(found.lines, _LOGGER_HEADER_SEARCH_LINES))
        numbers = [sum(bool(_NUMBER.fullmatch(cell)) for cell in line.cells) for line in top]
        # Only the true separator sets the numbers of the next few lines apart.
        candidates += [
            ((likeness(line.cells), max(numbers[index : index + 5])), index, top, found)
            for index, line in enumerate(top)
            if any(line.cells) and not numbers[index]
        ]
    if not candidates:
        raise PlotcamError(f"{source} is empty, or has no header")
    (merit, _), index, top, found = max(candidates, key=lambda candidate: candidate[0])
    header, remarks = top[index], []
    names = {one.name for _, at, lines, one in candidates if lines[at].cells == header.cells}
    _refuse_rival_sheets(sorted(filter(None, names)), source)

    def goes_on(line: Line) -> bool:
        is_text = line.cells != header.cells and not any(map(_NUMBER.match, line.cells))
        if merit and is_text and likeness(line.cells) == merit:
            remarks.append(Record(source, line.number, line.cells, {}))
        return not remarks

    body = takewhile(goes_on, chain(top[index + 1 :], found.lines))
    records = list(_records(_Header(header, {}, found.name, body), source))
    return Table(source, header.cells, {}, records, remarks), [line.cells for line in top[:index]]


def content_of(file: TableFile) -> bytes:
    """One byte over the limit at most, which is enough to refuse it."""
    if isinstance(file, Upload):
        return file.content
    try:
        with file.open("rb") as opened:
            return opened.read(MAX_TABLE_BYTES + 1)
    except OSError as error:
        raise PlotcamError(f"cannot read {file}: {error.strerror}") from error


def _sheets(content: bytes, source: str, called: str | None) -> list[Sheet]:
    sheets = [
        found
        for found in sheets_of(content, source)
        if called is None or found.name is None or header_key(found.name) == header_key(called)
    ]
    if not sheets:
        raise PlotcamError(f"{source} has no sheet called {called!r}")
    return sheets


def _spellings(columns: Columns, overrides: Mapping[str, str]) -> Columns:
    taken = set(map(header_key, overrides.values()))
    return {
        name: [overrides[name]]
        if name in overrides
        else [word for word in dict.fromkeys([*words, name]) if header_key(word) not in taken]
        for name, words in columns.items()
    }


def _positions(line: Line, spellings: Columns) -> dict[str, int]:
    keys = list(map(header_key, line.cells))
    positions: dict[str, int] = {}
    for name, words in spellings.items():
        matches = [keys.index(key) for key in map(header_key, words) if key in keys]
        if name == "rating" and not matches:  # as in `Score (1-9)`
            bare = [header_key(without_scale(cell)) for cell in line.cells]
            matches = [bare.index(key) for key in map(header_key, words) if bare.count(key) == 1]
        position = next((index for index in matches if index not in positions.values()), None)
        if position is not None:
            positions[name] = position
    return positions


def _header_likeness(
    line: Line, positions: Mapping[str, int], needed: set[str]
) -> tuple[int, int, bool]:
    return len(needed & positions.keys()), len(positions), any(line.cells)


def _likeliest_header(sheet: Sheet, spellings: Columns, needed: set[str]) -> _Header:
    top = list(islice(sheet.lines, _HEADER_SEARCH_LINES)) or [Line(1, [])]
    line = max(top, key=lambda line: _header_likeness(line, _positions(line, spellings), needed))
    body = chain(top[top.index(line) + 1 :], sheet.lines)
    return _Header(line, _positions(line, spellings), sheet.name, body)


def _check_header(header: _Header, source: str, needed: Columns) -> None:
    number, cells, _ = header.line
    if not any(cells):
        raise PlotcamError(f"{source} is empty")
    for name, words in needed.items():
        if name not in header.positions:
            raise MissingColumnError(
                f"{source} has no {name} column: looked for {', '.join(words)}; "
                f"line {number} has {', '.join(filter(None, cells))[:300]}"
            )
    for position in header.positions.values():
        if cells.count(cells[position]) > 1:
            raise PlotcamError(f"{source}, line {number}: two columns are called {cells[position]}")


def _refuse_rival_sheets(names: list[str], source: str) -> None:
    if len(names) > 1:
        raise PlotcamError(f"{source} has this table on sheets {', '.join(names)}: name one")


def _records(header: _Header, source: str) -> Iterator[Record]:
    width = len(header.line.cells)
    for number, cells, fault in header.body:
        record = Record(source, number, (cells + [""] * width)[:width], header.positions)
        if fault:
            raise record.error(fault)
        if number > MAX_ROWS:
            raise record.error(f"a table may have {MAX_ROWS:,} rows at most")
        if any(cells[width:]):
            raise record.error(
                f"{len(cells)} cells under {width} headers: quote a cell that holds the separator"
            )
        # A blank line, a rule or a Markdown fence has no letter or digit.
        if any(map(_LETTER_OR_DIGIT.search, cells)) and cells != header.line.cells:
            yield record


def _apart_from_remarks(rows: list[Record]) -> tuple[list[Record], list[Record]]:
    """The records, and the rows that are about them. What most rows look like is no remark."""
    usual_cells = median_high(len(_filled(row)) for row in rows) if rows else 0
    lines = {row.line for row in rows if _reads_as_remark(_filled(row), usual_cells)}
    if 2 * len(lines) > len(rows):
        lines.clear()
    for row in reversed(rows):
        if row.line not in lines and header_key(_filled(row)[0]) not in _SUMMARY_LABELS:
            break
        lines.add(row.line)
    return [r for r in rows if r.line not in lines], [r for r in rows if r.line in lines]


def _filled(row: Record) -> list[str]:
    return list(filter(None, row.cells))


def _reads_as_remark(cells: list[str], usual_cells: int) -> bool:
    """A sentence by itself, or a short row that starts as a footnote does."""
    if len(cells) == 1 < usual_cells and len(cells[0].split()) >= 3:
        return True
    return len(cells) < max(usual_cells, 2) and bool(_REMARK_MARK.match(cells[0]))
