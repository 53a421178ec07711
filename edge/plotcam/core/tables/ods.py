"""What calamine does not read of an OpenDocument workbook: leading zeros, and merged cells."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple
from xml.etree.ElementTree import Element, iterparse

from plotcam.core.tables.padded_numbers import Place

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value"
_PARAGRAPH = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p"
_NO_ID = re.compile(r"[.,%]")
_MAX_CELLS = 10_000_000  # a few bytes can say that a cell is repeated to the end of the sheet


class OdsSheet(NamedTuple):
    padded: dict[Place, str]  # the text that each such number shows
    merges: list[tuple[Place, Place]]  # the first and the last cell


def ods_sheets(content: bytes) -> dict[str, OdsSheet]:
    sheets, sheet, row = {}, OdsSheet({}, []), 0
    with zipfile.ZipFile(io.BytesIO(content)).open("content.xml") as file:
        for _, element in iterparse(file):
            if element.tag == f"{_TABLE}table-row":
                rows = range(row, row := row + _count(element, "rows-repeated"))
                for columns, cell in _cells(element):
                    _note(sheet, rows, columns, cell)
                element.clear()
            elif element.tag == f"{_TABLE}table":
                sheets[element.get(f"{_TABLE}name", "")] = _where_zeros_lead(sheet)
                sheet, row = OdsSheet({}, []), 0
    return sheets


def _cells(row: Element) -> Iterator[tuple[range, Element]]:
    """Equal neighbours are stored once."""
    column = 0
    for cell in row:
        yield range(column, column := column + _count(cell, "columns-repeated")), cell


def _note(sheet: OdsSheet, rows: range, columns: range, cell: Element) -> None:
    if (height := _count(cell, "rows-spanned")) > 1:
        sheet.merges.append(((rows.start, columns.start), (rows.start + height - 1, columns.start)))
    if (paragraph := cell.find(_PARAGRAPH)) is None:
        return
    if rows.stop * columns.stop > _MAX_CELLS:
        raise ValueError(f"a sheet spans over {_MAX_CELLS:,} cells")
    value, shown = cell.get(_VALUE, ""), "".join(paragraph.itertext())
    is_shown_whole = value.isdecimal() and _digits(shown).lstrip("0") == value.lstrip("0")
    if is_shown_whole and shown != value and _digits(shown) and not _NO_ID.search(shown):
        sheet.padded.update(dict.fromkeys(product(rows, columns), shown))


def _where_zeros_lead(sheet: OdsSheet) -> OdsSheet:
    """In a column with no leading zero, what is shown beside a number is likelier its unit."""
    columns = {at[1] for at, shown in sheet.padded.items() if re.match(r"0\d", _digits(shown))}
    return sheet._replace(padded={at: one for at, one in sheet.padded.items() if at[1] in columns})


def _count(element: Element, name: str) -> int:
    return int(element.get(f"{_TABLE}number-{name}", 1))


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)
