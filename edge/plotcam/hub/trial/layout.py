"""The trial's plots: importing them as people keep them, and the order in which to walk them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from plotcam.core.errors import PlotcamError
from plotcam.core.tables import Columns, Record, Table, read_table
from plotcam.hub.analysis.staleness import forget_rankings
from plotcam.hub.store import Store
from plotcam.hub.trial.assignments import MAX_ID_CHARS, place_readings
from plotcam.hub.trial.events import outdate_excluded_days

MAX_PLOTS = 50_000
MAX_POSITION = 100_000
MAX_NAME_CHARS = 200

_ZERO_DECIMAL = re.compile(r"(?<=[0-9])[.,]0$")
_FACTORS = ("treatment", "site", "rep", "block")
_PLOT_NUMBERS = ("plot", "plot_no", "plot_number", "plot_num", "plot_nr", "plot_name", "plot_code")
PLOT_HEADERS = (
    *("plot_id", "unique_id", "observationUnitName", "observationUnitDbId"),
    *_PLOT_NUMBERS,
    *("recid", "record_id", "parcela", "parcelle", "id"),
)
COLUMNS: Columns = {
    "plot": PLOT_HEADERS,
    "genotype": (
        *("genotype", "genotype_name", "geno", "gen", "germplasm", "germplasm_name", "line"),
        *("line_name", "variety", "variety_name", "cultivar", "strain", "accession"),
        *("accession_name", "seed_name", "entry_name", "hybrid", "designation", "genotype_id"),
        *("line_id", "entry", "entry_no", "name", "pedigree"),
    ),
    "treatment": ("treatment", "trt", "treat", "water_regime", "regime", "irrigation", "water"),
    "site": ("site", "environment", "env", "location", "location_name", "loc"),
    "rep": ("rep", "replicate", "replication", "rep_no", "rep_number", "rep_id", "repetition"),
    "block": ("block", "blk", "block_no", "block_number", "block_id", "bloc", "iblock"),
    "row": ("row", "row_no", "row_number", "row_num", "field_row", "pass"),
    "column": (
        *("column", "col", "column_no", "column_number", "col_no", "col_number", "col_num"),
        *("field_column", "range", "range_no", "range_number"),
    ),
    "range": ("range", "range_no", "range_number"),  # with a column and no row, this is the row
    "alias": _PLOT_NUMBERS,
}


@dataclass(frozen=True)
class Plot:
    id: str
    genotype: str | None = None
    treatment: str | None = None
    site: str | None = None
    rep: str | None = None
    block: str | None = None
    row: int | None = None
    column: int | None = None


_SELECT = "SELECT id, genotype, treatment, site, rep, block, row, column FROM plots"
# Hops along the index from each plot to the next, rather than reading every day.
_PLOTS_WITH_DAYS = """
    WITH RECURSIVE seen (id) AS (
        SELECT min(plot) FROM days
        UNION ALL
        SELECT (SELECT min(plot) FROM days WHERE plot > id) FROM seen WHERE id IS NOT NULL
    ) SELECT id FROM seen WHERE id IS NOT NULL"""


def layout(store: Store) -> list[Plot]:
    """The imported plots, in their file's order."""
    return [Plot(*row) for row in store.rows(f"{_SELECT} ORDER BY rowid")]


def plots(store: Store) -> list[Plot]:
    """All plots in walking order, and last those that only cameras or ratings have named."""
    others = store.rows(
        f"{_PLOTS_WITH_DAYS} UNION SELECT plot FROM idc_ratings EXCEPT SELECT id FROM plots"
    )
    unlisted = sorted((id for (id,) in others), key=natural_key)
    return [*in_walking_order(layout(store)), *map(Plot, unlisted)]


def find_plot(store: Store, id: str) -> Plot | None:
    if rows := store.rows(f"{_SELECT} WHERE id = ?", id):
        return Plot(*rows[0])
    named = "SELECT 1 FROM days WHERE plot = ?1 UNION ALL SELECT 1 FROM idc_ratings WHERE plot = ?1"
    return Plot(id) if store.value(f"{named} LIMIT 1", id) else None


def in_walking_order(plots: Iterable[Plot]) -> list[Plot]:
    """Up one row and down the next, site by site. Plots with no place follow, as they came."""
    placed: list[Plot] = []
    unplaced: list[Plot] = []
    for plot in plots:
        (unplaced if plot.row is None else placed).append(plot)
    placed.sort(key=lambda plot: (plot.site or "", plot.row, plot.column or 0))
    walk = []
    for _, site in groupby(placed, lambda plot: plot.site):
        for turn, (_, row) in enumerate(groupby(site, lambda plot: plot.row)):
            walk += list(row)[:: -1 if turn % 2 else 1]
    return walk + unplaced


def natural_key(text: str) -> list[str]:
    """Sorts `plot-9` before `plot-10`."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", text)]


def import_layout(
    store: Store,
    path: Path,
    overrides: Mapping[str, str] | None = None,
    sheet: str | None = None,
    replace: bool = False,
) -> int:
    return import_layout_table(store, read_layout(path, overrides, sheet), replace)


def read_layout(
    path: Path, overrides: Mapping[str, str] | None, sheet: str | None, id_from_place: bool = False
) -> Table:
    """With `id_from_place`, each plot is called `[<rep>-]<row>-<column>`."""
    if not id_from_place:
        return read_table(path, COLUMNS, ["plot"], overrides, sheet)
    columns = {name: COLUMNS[name] for name in COLUMNS if name not in ("plot", "alias")}
    return read_table(path, columns, ["row", "column"], overrides, sheet)


def import_layout_table(store: Store, table: Table, replace: bool = False) -> int:
    """Add or update the table's plots, all or none. With `replace`, drop those that it lacks.

    A column that the table lacks keeps its values.
    """
    found = _plots_in(table)
    given = {name for name in COLUMNS if table.has(name)} | {"row" if table.has("range") else ""}
    updates = [f"{name} = excluded.{name}" for name in Plot.__match_args__ if name in given]
    with store.writing() as database:
        aliases_before = _aliases(store)
        if replace:
            database.execute("DELETE FROM plots")
        database.executemany(
            f"""INSERT INTO plots VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT
                DO UPDATE SET {", ".join([*updates, "alias = coalesce(excluded.alias, alias)"])}""",
            ((*astuple(plot), alias) for plot, alias in found),
        )
        database.execute(
            """UPDATE plots SET alias = NULL WHERE alias IN (
                SELECT id FROM plots UNION SELECT alias FROM plots GROUP BY 1 HAVING count(*) > 1
            )"""
        )
        if _aliases(store) != aliases_before:
            place_readings(store)
            for named in ("events", "idc_ratings"):
                database.execute(
                    f"UPDATE {named} SET plot = plots.id FROM plots WHERE {named}.plot = alias"
                )
        outdate_excluded_days(store, "treatment IS NOT NULL")
        forget_rankings(store)
    return len(found)


def _aliases(store: Store) -> list[tuple[str, str]]:
    return store.rows("SELECT alias, id FROM plots WHERE alias IS NOT NULL ORDER BY alias")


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
    usual = {
        factor: _usual_spellings(getattr(plot, factor) for plot, _ in found.values())
        for factor in _FACTORS
    }
    return [
        (
            replace(plot, **{factor: usual[factor][getattr(plot, factor)] for factor in _FACTORS}),
            record["alias"] or None,
        )
        for plot, record in found.values()
    ]


def _plot_in(record: Record, row_column: str) -> Plot:
    row, column = _position(record, row_column), _position(record, "column")
    id = record.identifier("plot")
    if "plot" not in record.positions and None not in (row, column):
        id = "-".join(filter(None, (record.text("rep"), str(row), str(column))))
    if id is None or len(id) > MAX_ID_CHARS:
        raise record.error(f"every plot needs an id of 1 to {MAX_ID_CHARS} characters")
    genotype = record.text("genotype") and record.identifier("genotype")
    treatment, site, rep, block = map(record.text, _FACTORS)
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


def _usual_spellings(names: Iterable[str | None]) -> dict[str | None, Any]:
    """`Dry` and `dry.` are one treatment, and 2 and 2.0 one block: map each to the commonest."""
    counts = Counter(filter(None, names))
    usual = {_gist(name): _ZERO_DECIMAL.sub("", name) for name, _ in reversed(counts.most_common())}
    return {None: None} | {name: usual[_gist(name)] for name in counts}


def _gist(name: str) -> str:
    return _ZERO_DECIMAL.sub("", unicodedata.normalize("NFKC", name)).casefold().rstrip(".")
