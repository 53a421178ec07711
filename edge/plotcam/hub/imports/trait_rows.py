"""Finding one trait's ratings in a table of several.

A table is long, with a row for each trait as Field Book's database export has, or wide, with a
column for each.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.headers import header_key
from plotcam.core.tables.read import Table


def rated_rows(table: Table, words: Sequence[str], trait: str | None) -> Table:
    """The rows that rate `trait`, with that as their `rating`.

    With no `trait`, take a wide table's `rating` column, or else what is named with a word.
    """
    records = table.records
    if is_long(table):
        names = {_trait_key(record["trait"]): record["trait"] for record in records}
        chosen = _trait_key(_chosen(table, list(names.values()), words, trait)) if records else None
        records = [record for record in records if _trait_key(record["trait"]) == chosen]
    elif trait or not table.has("rating"):
        column = table.header.index(_chosen(table, table.header, words, trait))
        positions = {**table.positions, "rating": column}
        records = [replace(record, positions=positions) for record in records]
    rated = [record for record in records if record.text("rating")]
    if not rated:
        raise PlotcamError(f"{table.source} holds no rating")
    return replace(table, records=rated)


def is_long(table: Table) -> bool:
    return table.has("trait") and table.has("rating")


def named_with(words: Sequence[str], names: Sequence[str]) -> list[str]:
    return [name for name in names if any(_trait_key(word) in _trait_key(name) for word in words)]


def _chosen(table: Table, names: list[str], words: Sequence[str], trait: str | None) -> str:
    found = (
        [n for n in names if _trait_key(n) == _trait_key(trait)]
        if trait
        else named_with(words, names)
    )
    if len(found) != 1:
        raise PlotcamError(
            f"cannot tell which trait of {table.source} is {words[0]}: "
            f"give --trait one of {', '.join(filter(None, names))[:300]}"
        )
    return found[0]


def _trait_key(name: str) -> str:
    return header_key(unicodedata.normalize("NFKC", name))
