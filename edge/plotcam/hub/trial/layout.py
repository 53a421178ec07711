"""The trial's plots, and the order in which to walk them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from plotcam.core.tables.write import Row
from plotcam.hub.store import Store

# What a trial may number its rows afresh in, the widest first.
_AREAS = (
    ("site",),
    ("site", "rep"),
    ("site", "treatment"),
    ("site", "block"),
    ("site", "treatment", "rep"),
    ("site", "treatment", "rep", "block"),
)
_MIN_SHARE_OF_OWN_PLACES = 0.9  # a few plots that share a place are slips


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


def layout_table(store: Store) -> tuple[list[str], list[Row]]:
    """All that was imported, under headers by which it can be imported again."""
    columns = ["plot", *Plot.__match_args__[1:], "plot_number"]
    rows = store.rows("SELECT * FROM plots ORDER BY rowid")
    width = len(columns) if any(row[-1] for row in rows) else -1
    return columns[:width], [row[:width] for row in rows]


def in_walking_order(plots: Iterable[Plot]) -> list[Plot]:
    """Up one row and down the next, area by area. Plots with no place follow, as they came."""
    placed: list[Plot] = []
    unplaced: list[Plot] = []
    for plot in plots:
        (unplaced if plot.row is None else placed).append(plot)
    area_of = attrgetter(*_area_factors(placed))
    areas = {area: natural_key(str(area)) for area in set(map(area_of, placed))}
    placed.sort(key=lambda plot: (areas[area_of(plot)], plot.row, plot.column or 0))
    walk = []
    for _, area in groupby(placed, area_of):
        for turn, (_, row) in enumerate(groupby(area, lambda plot: plot.row)):
            walk += list(row)[:: -1 if turn % 2 else 1]
    return walk + unplaced


def _area_factors(plots: list[Plot]) -> tuple[str, ...]:
    gridded = [plot for plot in plots if plot.column is not None]
    for factors in _AREAS:
        places = set(map(attrgetter(*factors, "row", "column"), gridded))
        if len(places) >= _MIN_SHARE_OF_OWN_PLACES * len(gridded):
            return factors
    return _AREAS[0]


def natural_key(text: str) -> list[str]:
    """Sorts `plot-9` before `plot-10`."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", text)]
