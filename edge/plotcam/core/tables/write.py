"""Rows of results as CSV or JSON text, streamed in constant memory."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, islice
from types import NoneType
from typing import TypeVar

import msgspec

Row = Sequence[object]
Item = TypeVar("Item")

_NUMBER = re.compile(r"[+-]\d*\.?\d+")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_CHUNK_ROWS = 100


def cell_text(value: object) -> str:
    """A value as a reader expects it: empty if unknown, ISO 8601 if a time, JSON if nested."""
    match value:
        case None:
            return ""
        case bool() | list() | tuple() | dict() | msgspec.Raw():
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
    return map(_csv_text, _chunked(chain([columns], rows)))


def json_chunks(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    return json_array(dict(zip(columns, row, strict=True)) for row in rows)


def json_array(items: Iterable[object]) -> Iterator[str]:
    """One JSON array, with an item per line."""
    yield "["
    separator = "\n"
    for chunk in _chunked(items):
        yield separator + b",\n".join(map(msgspec.json.encode, chunk)).decode()
        separator = ",\n"
    yield "\n]\n"


def _chunked(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, _CHUNK_ROWS)):
        yield chunk


def _csv_text(rows: Sequence[Row]) -> str:
    columns = map(_csv_column, zip(*rows, strict=True))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
    return text.getvalue()


def _csv_column(values: Sequence[object]) -> Iterable[object]:
    """Most columns hold one kind of value, and few distinct ones: that saves a call per cell."""
    kinds = set(map(type, values)) - {NoneType}
    if kinds <= {int, float}:
        return values
    if kinds in ({str}, {bool}):
        return map({value: _csv_cell(value) for value in set(values)}.get, values)
    return map(_csv_cell, values)


def _csv_cell(value: object) -> object:
    if type(value) in (int, float):
        return value
    text = value if type(value) is str else cell_text(value)
    return defused(text).replace("\r", "\n")  # csv would not quote it, and it would end the row
