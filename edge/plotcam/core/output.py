"""Rows of results as CSV or JSON text, streamed in constant memory."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

import msgspec

Row = Sequence[object]

_NUMBER = re.compile(r"[+-]\d*\.?\d+")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_CHUNK_CHARS = 16_384


def cell_text(value: object) -> str:
    """A value as a reader expects it: empty if unknown, ISO 8601 if a time, JSON if nested."""
    match value:
        case None:
            return ""
        case bool() | list() | tuple() | dict():
            return msgspec.json.encode(value).decode()
        case date():
            return value.isoformat()
    return str(value)


def defused(text: str) -> str:
    """Prefix an apostrophe to what a spreadsheet would run as a formula, and to nothing else."""
    if len(text) > 1 and text.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def csv_chunks(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(defused, columns))
    for row in rows:
        writer.writerow([_csv_cell(value) for value in row])
        if buffer.tell() >= _CHUNK_CHARS:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()


def json_chunks(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """One JSON array, with an object per line."""
    yield "["
    separator = "\n"
    for row in rows:
        yield separator + msgspec.json.encode(dict(zip(columns, row, strict=True))).decode()
        separator = ",\n"
    yield "\n]\n"


def _csv_cell(value: object) -> object:
    if value is None or type(value) in (int, float):
        return value
    return defused(cell_text(value))
