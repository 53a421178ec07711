"""A layout's rows as plots."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.headers import LAYOUT_COLUMNS, OWN_RESULT, header_key
from plotcam.core.tables.read import Record, Table
from plotcam.core.wording import some_of
from plotcam.hub.db.plots import MAX_ID_CHARS, Plot
from plotcam.hub.imports.layout.columns import is_check, restart_groups
from plotcam.hub.trial.plot_names import joined_id, without_zero_decimal

MAX_PLOTS = 50_000
MAX_POSITION = 100_000
MAX_NAME_CHARS = 200
MAX_EXTRA_COLUMNS = 40

_NAMING_COLUMNS = ("genotype", "treatment", "site", "rep", "block", "camera")


class Entry(NamedTuple):
    """A plot, and what else its row says."""

    plot: Plot
    camera: str | None = None


def entries_in(table: Table) -> tuple[list[Entry], tuple[str, ...]]:
    """Each plot once, and the groups that are part of its id because numbers restart in them."""
    if not 0 < len(table.records) <= MAX_PLOTS:
        raise PlotcamError(
            f"{table.source} has {len(table.records):,} plots; a layout has 1 to {MAX_PLOTS:,}"
        )
    if table.has("plot"):
        groups = restart_groups(table, table.positions["plot"]) or ()
    else:
        groups = ("site",) if _share_places(table) else ()
    extra_places = extra_columns(table)
    table = _with_whole_ids(table)
    found: dict[str, tuple[Entry, Record]] = {}
    for record in table:
        extras = {name: record.cells[at] for name, at in extra_places.items() if record.cells[at]}
        plot = replace(_plot_in(record, groups), extras=extras)
        earlier, first = found.setdefault(plot.id, (Entry(plot, record.text("camera")), record))
        if replace(earlier.plot, extras=extras) != plot:
            raise record.error(
                f"plot {plot.id} is also on line {first.line}, with other values. {_advice(table)}"
            )
    return [entry for entry, _ in found.values()], groups


def extra_columns(table: Table) -> dict[str, int]:
    """The other columns that are kept with the plots, by the name under which they are."""
    places = {name: table.positions[name] for name in ("trial", "subplot") if table.has(name)}
    if len({record["plot"] for record in table}) < len(table.records) and table.places(["trait"]):
        return places  # a row for each observation, whose values are no plot's
    for at, header in enumerate(table.header):
        if (
            header_key(header)
            and at not in table.positions.values()
            and not OWN_RESULT.fullmatch(header)
            and len(places) < MAX_EXTRA_COLUMNS
            and 0 < max(len(record.cells[at]) for record in table) <= MAX_NAME_CHARS
        ):
            places.setdefault(header, at)
    return places


def missing_name_notes(table: Table) -> Iterator[str]:
    """`NA` is how R writes a missing value, but it could be someone's name for a line or a site."""
    for name in _NAMING_COLUMNS:
        if marked := [row for row in table if row[name] and not row.text(name)]:
            marks = some_of([*dict.fromkeys(repr(row[name]) for row in marked)])
            lines = some_of([str(row.line) for row in marked])
            yield (
                f"The {name} {marks} is read as a blank cell: line {lines}. "
                "If it is a name, spell it another way."
            )


def _advice(table: Table) -> str:
    """For when ids repeat."""
    for at in table.places(LAYOUT_COLUMNS["plot"]):
        if len({row.cells[at] for row in table}) == len(table.records):
            return f"Mend that, or call the plots by --column plot={table.header[at]}"
    return (
        "Mend that, or name another column: with --column plot=HEADER if it tells plots apart, "
        "or --column trial=HEADER if numbers start again in each of its groups"
    )


def _with_whole_ids(table: Table) -> Table:
    """A program that takes a column of ids for numbers may save every one as `101.0`."""
    for at in (table.positions[name] for name in ("plot", "number") if table.has(name)):
        if all(without_zero_decimal(row.cells[at]) != row.cells[at] for row in table):
            rows = [
                replace(row, cells=[*row.cells[:at], row.cells[at][:-2], *row.cells[at + 1 :]])
                for row in table
            ]
            table = replace(table, records=rows)
    return table


def _share_places(table: Table) -> bool:
    """Whether ids that are made from rep, row and column would be the same at two sites."""
    places = {(row["site"], row["rep"], row["row"], row["column"]) for row in table}
    return len({place[1:] for place in places}) < len(places)


def _plot_in(record: Record, groups: tuple[str, ...]) -> Plot:
    row = _position(record, "row" if "row" in record.positions else "range")
    column = _position(record, "column")
    id, number = record.identifier("plot"), record["number"] or None
    if "plot" not in record.positions and None not in (row, column):
        id = "-".join(filter(None, (record.text("rep"), str(row), str(column))))
    if id and groups:
        before = (without_zero_decimal(record[group]) for group in groups if group != "subplot")
        id, number = joined_id(*before, id, record["subplot"] if "subplot" in groups else None), id
    if id is None or len(id) > MAX_ID_CHARS:
        raise record.error(f"every plot needs an id of 1 to {MAX_ID_CHARS} characters")
    if any(len(record[name]) > MAX_NAME_CHARS for name in record.positions):
        raise record.error(f"a name may have {MAX_NAME_CHARS} characters at most")
    return Plot(
        id,
        genotype=record.text("genotype") and record.identifier("genotype"),
        treatment=record.text("treatment"),
        site=record.text("site"),
        rep=record.text("rep"),
        block=record.text("block"),
        row=row,
        column=column,
        is_check=is_check(record["check"]),
        number=None if number == id else number,
        unit_db_id=record.text("unit_db_id"),
        study_db_id=record.text("study_db_id"),
    )


def _position(record: Record, column: str) -> int | None:
    """A row or column: a whole number, alone or after a word (`R3`), or letters from `A`."""
    text = record.text(column) or ""
    if re.fullmatch(r"[A-Z]{1,2}", text):
        return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(text[::-1]))
    labelled = re.fullmatch(r"[A-Za-z]+[ _]?([0-9]{1,6})", text)
    number = float(labelled[1]) if labelled else record.number(column)
    if number is not None and not (number.is_integer() and abs(number) <= MAX_POSITION):
        raise record.error(f"{column} {text!r} is not a whole number up to {MAX_POSITION:,}")
    return None if number is None else int(number)
