"""Finding one trait's ratings in a table of several.

A table is long, with a row for each trait as Field Book's database export has, or wide, with a
column for each.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.core.scales import without_scale
from plotcam.core.tables.headers import OWN_RESULT, header_key
from plotcam.core.tables.read import Record, Table

# BreedBase writes `value,timestamp`, and joins a plot's repeated measurements with bars.
_STAMPED_VALUE = re.compile(r"\s*([^|]*?)\s*,\s*(\d{4}-\d\d-\d\d[^,|]*)")


class RatedRows(NamedTuple):
    table: Table
    trait: str  # as the table calls it
    unrated: list[Record]


def rated_rows(table: Table, words: Sequence[str], trait: str | None) -> RatedRows:
    """A row for each rating of `trait`, with that as its `rating`.

    With no `trait`, take a wide table's `rating` column, or else what is named with a word.
    """
    if is_long(table) and table.records:
        names = {_spelling(record["trait"]): record["trait"] for record in table.records[::-1]}
        name = _chosen(table, list(names.values())[::-1], words, trait)
        own = [record for record in table if _spelling(record["trait"]) == _spelling(name)]
        table = replace(table, records=own)
    else:
        if trait or not table.has("rating"):
            at = table.header.index(_chosen(table, table.header, words, trait))
            others = {column: place for column, place in table.positions.items() if place != at}
            table = table.with_positions({**others, "rating": at})
        name = table.header[table.positions["rating"]]
    rated = [one for record in table for one in _unstamped(record) if one.text("rating")]
    if not rated:
        raise PlotcamError(f"{table.source} holds no rating")
    unrated = [record for record in table if not record.text("rating")]
    return RatedRows(replace(table, records=rated), name, unrated)


def is_long(table: Table) -> bool:
    return table.has("trait") and table.has("rating")


def named_with(words: Sequence[str], names: Sequence[str]) -> list[str]:
    return [
        name
        for name in names
        if any(_spelling(word) in _spelling(name) for word in words)
        and not OWN_RESULT.fullmatch(name)
    ]


def trait_key(name: str) -> str:
    """The same for `Wilt` and `wilt (1-5)`."""
    return _spelling(without_scale(name))


def _chosen(table: Table, names: list[str], words: Sequence[str], trait: str | None) -> str:
    if trait:  # BreedBase's names end in a bar and an id, which may be left off
        found = [name for name in names if _spelling(name) == _spelling(trait)] or [
            name for name in names if trait_key(name.partition("|")[0]) == _spelling(trait)
        ]
    else:
        found = named_with(words, names)
    if len(found) != 1:
        raise PlotcamError(
            f"cannot tell which trait of {table.source} is {words[0]}: "
            f"give --trait one of {', '.join(filter(None, names))[:300]}"
        )
    return found[0]


def _unstamped(record: Record) -> Iterator[Record]:
    """A record for each value in its cell, with the time that stands beside that value."""
    matches = [_STAMPED_VALUE.fullmatch(part) for part in record["rating"].split("|")]
    if not all(matches):
        yield record
        return
    end = len(record.cells)
    positions = {**record.positions, "rating": end, "time": end + 1}
    positions.pop("date", None)
    for match in filter(None, matches):
        yield replace(record, cells=[*record.cells, *match.groups()], positions=positions)


def _spelling(name: str) -> str:
    return header_key(unicodedata.normalize("NFKC", name))
