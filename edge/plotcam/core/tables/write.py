"""Rows of results as CSV or JSON text, streamed in constant memory."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, islice, starmap
from types import NoneType
from typing import Any, TypeVar

import msgspec

Row = Sequence[object]
Item = TypeVar("Item")

_NUMBER = re.compile(r"[+-]\d*\.?\d+")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_PLAIN_TEXTS = re.compile(r"(?:\w[\w:.+-]*+ ?)++", re.ASCII)  # none to quote or to defuse
_QUOTE = '"'
_CHUNK_ROWS = 125  # more would outgrow the processor's cache
_JSON = msgspec.json.Encoder()


def cell_text(value: object) -> str:
    """A value as a reader expects it: empty if unknown, ISO 8601 if a time, JSON if nested."""
    if type(value) in (str, int, float):  # the commonest, for which `match` is slow
        return str(value)
    match value:
        case None:
            return ""
        case bool() | list() | tuple() | dict() | msgspec.Raw():
            return _JSON.encode(value).decode()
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
    keys = {f"column_{number}": name for number, name in enumerate(columns)}
    try:  # a struct is made and encoded in a third of a dict's time
        record = msgspec.defstruct("Record", keys, rename=keys, gc=False)
    except ValueError:  # but its keys cannot hold a quote or a line break, as a user's header may
        return json_array(dict(zip(columns, row, strict=True)) for row in rows)
    return json_array(starmap(record, rows))


def json_array(items: Iterable[object]) -> Iterator[str]:
    """One JSON array, with an item per line."""
    yield "["
    separator = "\n"
    for chunk in _chunked(items):
        yield separator + b",\n".join(map(_JSON.encode, chunk)).decode()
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
    return "\n".join([line or _QUOTE * 2 for line in lines]) + "\n"  # a blank line is no row


def _csv_column(values: Sequence[Any]) -> Sequence[str]:
    """Most columns hold one kind of value, and few distinct ones: that saves a call per cell."""
    first = values[0]
    if (first is None or type(first) is str) and _is_constant(values):
        return [_csv_cell(first)] * len(values)
    kinds = set(map(type, values))
    if kinds in ({int}, {bool}) and _is_constant(values):  # of one kind, since 1 equals True
        return [_csv_cell(first)] * len(values)
    if kinds <= {int, float, NoneType}:
        return ["" if value is None else repr(value) for value in values]
    if kinds == {str} and _PLAIN_TEXTS.fullmatch(" ".join(values)):
        return values
    if kinds <= {list, msgspec.Raw, NoneType}:
        return ["" if value is None else _quoted(_JSON.encode(value).decode()) for value in values]
    if kinds - {NoneType} in ({str}, {bool}, {date}):
        cells = {value: _csv_cell(value) for value in set(values)}
        return [cells[value] for value in values]
    return [_csv_cell(value) for value in values]


def _is_constant(values: Sequence[object]) -> bool:
    return values[0] == values[-1] and values.count(values[0]) == len(values)


def _csv_cell(value: object) -> str:
    if type(value) in (int, float):
        return repr(value)
    return _quoted(defused(cell_text(value)).replace("\r", "\n"))  # a reader may end a row at \r


def _quoted(text: str) -> str:
    if _QUOTE in text:
        return f'"{text.replace(_QUOTE, _QUOTE * 2)}"'
    return f'"{text}"' if "," in text or "\n" in text else text
