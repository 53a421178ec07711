"""Rows of results as CSV or JSON text, streamed in constant memory."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, islice
from types import NoneType
from typing import Any, TypeVar

import msgspec

Row = Sequence[object]
Item = TypeVar("Item")

_NUMBER = re.compile(r"[+-]\d*\.?\d+")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_PLAIN_TEXTS = re.compile(r"(?:\w[\w:.+-]*+ ?)++", re.ASCII)  # none to quote or to defuse
_QUOTE = '"'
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
    """Column by column. The csv module looks at each character, which takes twice as long."""
    columns = [_csv_column(values) for values in zip(*rows, strict=True)]
    lines = map(",".join, zip(*columns, strict=True))
    return "".join([f"{line or _QUOTE * 2}\n" for line in lines])  # a blank line would be no row


def _csv_column(values: Sequence[Any]) -> Sequence[str]:
    """Most columns hold one kind of value, and few distinct ones: that saves a call per cell."""
    first = values[0]
    if (first is None or type(first) is str) and values.count(first) == len(values):
        return [_csv_cell(first)] * len(values)
    kinds = set(map(type, values))
    if kinds <= {int, float, NoneType}:
        return ["" if value is None else repr(value) for value in values]
    if kinds == {str} and _PLAIN_TEXTS.fullmatch(" ".join(values)):
        return values
    if kinds <= {msgspec.Raw, NoneType}:
        return ["" if json is None else _quoted(str(json, "utf-8")) for json in values]
    if kinds - {NoneType} in ({str}, {bool}, {date}):
        cells = {value: _csv_cell(value) for value in set(values)}
        return [cells[value] for value in values]
    return [_csv_cell(value) for value in values]


def _csv_cell(value: object) -> str:
    if type(value) in (int, float):
        return repr(value)
    return _quoted(defused(cell_text(value)).replace("\r", "\n"))  # a reader may end a row at \r


def _quoted(text: str) -> str:
    if "," in text or _QUOTE in text or "\n" in text:
        return f"{_QUOTE}{text.replace(_QUOTE, _QUOTE * 2)}{_QUOTE}"
    return text
