"""Importing the trial's layout as people keep it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.headers import LAYOUT_COLUMNS
from plotcam.core.tables.read import Record, Table, TableFile, read_table
from plotcam.core.wording import counted
from plotcam.hub.db.plots import MAX_ID_CHARS, Plot, aliases, layout, store_plots
from plotcam.hub.db.store import Store
from plotcam.hub.imports.batch import USUAL_TERMS, Terms, recorded
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.trial.seasons import season_for_layout

MAX_PLOTS = 50_000
MAX_POSITION = 100_000
MAX_NAME_CHARS = 200

_ZERO_DECIMAL = re.compile(r"^([0-9]+)[.,]0$")
_NAMES = ("genotype", "treatment", "site", "rep", "block")


def import_layout(
    store: Store,
    file: TableFile,
    overrides: Mapping[str, str] | None = None,
    sheet: str | None = None,
    *,
    replace: bool = False,
    id_from_place: bool = False,
    terms: Terms = USUAL_TERMS,
) -> Receipt:
    """Add or update the file's plots, all or none. What it leaves blank is kept.

    With `replace`, the file is the whole layout.
    """
    table = _read_layout(file, overrides, sheet, id_from_place)
    found = _plots_in(table)
    with recorded(store, "plots", file, terms) as batch:
        batch.receipt.read = counted(len(found), "plot")
        batch.receipt.note_columns(table)
        store, started = season_for_layout(batch.store, [plot for plot, _ in found])
        batch.receipt.notes += filter(None, [started])
        known = ([], {}) if replace else (layout(store), aliases(store))
        store_plots(store, _in_terms_of(found, *known), replace=replace)
    return batch.receipt


def _read_layout(
    path: TableFile,
    overrides: Mapping[str, str] | None,
    sheet: str | None,
    id_from_place: bool = False,
) -> Table:
    """With `id_from_place`, each plot is called `[<rep>-]<row>-<column>`."""
    if not id_from_place:
        return read_table(path, LAYOUT_COLUMNS, ["plot"], overrides, sheet)
    columns = {
        name: LAYOUT_COLUMNS[name] for name in LAYOUT_COLUMNS if name not in ("plot", "alias")
    }
    return read_table(path, columns, ["row", "column"], overrides, sheet)


def _in_terms_of(
    found: list[tuple[Plot, str | None]], known: list[Plot], ids_by_alias: Mapping[str, str]
) -> list[tuple[Plot, str | None]]:
    """Spell names as the layout does, and take a plot's number for the plot."""
    usual: dict[str, Any] = {
        name: _usual_spellings(
            [getattr(plot, name) for plot, _ in found], [getattr(plot, name) for plot in known]
        )
        for name in _NAMES
    }
    return [
        (
            replace(
                plot,
                id=plot.id if alias else ids_by_alias.get(plot.id, plot.id),
                **{name: usual[name].get(getattr(plot, name)) for name in _NAMES},
            ),
            alias,
        )
        for plot, alias in found
    ]


def _plots_in(table: Table) -> list[tuple[Plot, str | None]]:
    if not 0 < len(table.records) <= MAX_PLOTS:
        raise PlotcamError(
            f"{table.source} has {len(table.records):,} plots; a layout has 1 to {MAX_PLOTS:,}"
        )
    found: dict[str, tuple[Plot, Record]] = {}
    for record in table:
        plot = _plot_in(record, row_column="row" if table.has("row") else "range")
        earlier, first = found.setdefault(plot.id, (plot, record))
        if earlier != plot:
            raise record.error(
                f"plot {plot.id} is also on line {first.line}, with other values. "
                "If another column tells plots apart, name it with --column plot=HEADER"
            )
    return [(plot, record["alias"] or None) for plot, record in found.values()]


def _plot_in(record: Record, row_column: str) -> Plot:
    row, column = _position(record, row_column), _position(record, "column")
    id = record.identifier("plot")
    if "plot" not in record.positions and None not in (row, column):
        id = "-".join(filter(None, (record.text("rep"), str(row), str(column))))
    if id is None or len(id) > MAX_ID_CHARS:
        raise record.error(f"every plot needs an id of 1 to {MAX_ID_CHARS} characters")
    genotype = record.text("genotype") and record.identifier("genotype")
    treatment, site, rep, block = map(record.text, _NAMES[1:])
    names = genotype, treatment, site, rep, block
    if any(len(name or "") > MAX_NAME_CHARS for name in names):
        raise record.error(f"a name may have {MAX_NAME_CHARS} characters at most")
    return Plot(id, *names, row, column)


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


def _usual_spellings(names: list[str | None], known: list[str | None]) -> dict[str | None, Any]:
    """`Dry` and `dry.` are one treatment, 2 and 2.0 one block: the known one, or the commonest."""
    counts = Counter(filter(None, names))
    usual = {
        _spelling_key(name): _without_zero_decimal(name)
        for name, _ in reversed(counts.most_common())
    }
    usual |= {_spelling_key(name): name for name in set(known) if name}
    return {name: usual[_spelling_key(name)] for name in counts}


def _spelling_key(name: str) -> str:
    return _without_zero_decimal(unicodedata.normalize("NFKC", name)).casefold().rstrip(".")


def _without_zero_decimal(name: str) -> str:
    return _ZERO_DECIMAL.sub(r"\1", name)
