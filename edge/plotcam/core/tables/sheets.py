"""A CSV file or workbook as grids of text, before anyone knows which row is the header."""

import csv
import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

from plotcam.core.errors import PlotcamError, needs_extra
from plotcam.core.tables.ods import ods_sheets
from plotcam.core.tables.padded_numbers import Place, padded_in_xls, padded_in_xlsx
from plotcam.core.tables.write import cell_text, defused

MAX_TABLE_BYTES = 50_000_000
MAX_UNZIPPED_BYTES = 300_000_000

_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_ZIP_SIGNATURE = b"PK\x03\x04"
_ODS_SIGNATURE = b"opendocument.spreadsheet"
_SEPARATORS = ",;\t| "
_END_MARK = "\N{SYMBOL FOR END OF TEXT}"


class DateCell(str):
    """The ISO text of a cell that a workbook holds as a date."""


class Line(NamedTuple):
    number: int
    cells: list[str]
    fault: str | None = None  # why the text cannot be read past this line


class Sheet(NamedTuple):
    name: str | None  # None in a text file
    lines: Iterator[Line]


def sheets_of(content: bytes, name: str) -> Iterator[Sheet]:
    """Each sheet of a workbook; or a text file, once for each separator that it might use."""
    if len(content) > MAX_TABLE_BYTES:
        raise PlotcamError(f"{name} is over the limit of {MAX_TABLE_BYTES // 10**6} MB for a table")
    if content.startswith((_XLS_SIGNATURE, _ZIP_SIGNATURE)):
        return _workbook_sheets(content, name)
    with needs_extra("tables", "Reading a table"):
        from charset_normalizer import from_bytes
    text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=0.8).best()
    if text is None:
        raise PlotcamError(f"{name} is neither a workbook nor text: save it as CSV UTF-8")
    return (Sheet(None, _text_lines(str(text), mark)) for mark in _SEPARATORS)


def _text_lines(text: str, separator: str) -> Iterator[Line]:
    # An unclosed quote swallows the rest of the file in silence, and with it this last line.
    lines = io.StringIO(f"{text}\n{_END_MARK}", newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 1
    with suppress(csv.Error):
        for cells in reader:
            if cells == [_END_MARK]:
                return
            if cells and cells[-1].endswith(_END_MARK):
                break
            yield Line(number, [_text(cell) for cell in cells])
            number = reader.line_num + 1
    yield Line(number, [], "a quotation mark is opened and not closed, or a cell is too long")


def _workbook_sheets(content: bytes, name: str) -> Iterator[Sheet]:
    try:
        for title, rows in _grids(content, name):
            yield Sheet(title, (Line(n, list(map(_cell, row))) for n, row in enumerate(rows, 1)))
    except PlotcamError:
        raise
    except Exception as error:  # given damaged bytes, the readers raise nearly anything
        raise PlotcamError(f"{name} is not a workbook that can be read: {error}") from error


def _grids(content: bytes, name: str) -> Iterator[tuple[str, list[list[Any]]]]:
    with needs_extra("tables", "Reading a workbook"):
        from python_calamine import CalamineWorkbook
    is_xls, is_ods = content.startswith(_XLS_SIGNATURE), _ODS_SIGNATURE in content[:100]
    if not is_xls:
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(part.file_size for part in parts) > MAX_UNZIPPED_BYTES:
            raise PlotcamError(f"{name} unpacks to over {MAX_UNZIPPED_BYTES // 10**6} MB")
    ods = ods_sheets(content) if is_ods else {}  # first, as it refuses what would fill the memory
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    if is_ods:
        padded = {title: sheet.padded for title, sheet in ods.items()}
    else:
        padded = padded_in_xls(content) if is_xls else padded_in_xlsx(content)
    for title in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(title, load_merged_cells=not is_ods)
        rows = sheet.to_python(skip_empty_area=False)
        for (row, column), text in padded.get(title, {}).items():
            rows[row][column] = text
        _fill_down(rows, ods[title].merges if is_ods else sheet.merged_cell_ranges)
        yield title, rows


def _fill_down(rows: list[list[Any]], merges: list[tuple[Place, Place]]) -> None:
    """A block's name, merged down beside its plots, belongs to each of them."""
    for (top, column), (bottom, _) in merges:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]


def _cell(value: object) -> str:
    if isinstance(value, date):
        return DateCell(value.isoformat())
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # a workbook holds plot 7 as 7.0
    return _text(cell_text(value))


def _text(cell: str) -> str:
    """Without padding, and without the apostrophe by which our own exports defuse a formula."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and defused(cell[1:]) == cell else cell
