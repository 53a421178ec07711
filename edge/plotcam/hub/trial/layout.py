"""The trial's plots, and the order in which to walk them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from plotcam.hub.db.plots import Plot, layout, unlisted_plots
from plotcam.hub.db.store import Store

# A trial may start its row numbers again in each area of one of these kinds, the widest first.
_AREAS = (
    ("site",),
    ("site", "rep"),
    ("site", "treatment"),
    ("site", "block"),
    ("site", "treatment", "rep"),
    ("site", "treatment", "rep", "block"),
)
_MIN_SHARE_OF_OWN_PLACES = 0.9  # a few plots that share a place are slips


def plots(store: Store) -> list[Plot]:
    """All plots in walking order, and last those that only cameras or ratings have named."""
    unlisted = sorted(unlisted_plots(store), key=natural_key)
    return [*in_walking_order(layout(store)), *map(Plot, unlisted)]


def in_walking_order(plots: Iterable[Plot]) -> list[Plot]:
    """Up one row and down the next, area by area. Plots with no place follow, as they came."""
    placed: list[Plot] = []
    unplaced: list[Plot] = []
    for plot in plots:
        (unplaced if plot.row is None else placed).append(plot)
    walk = []
    for area in areas(placed):
        area.sort(key=lambda plot: (plot.row, plot.column or 0))
        for turn, (_, row) in enumerate(groupby(area, lambda plot: plot.row)):
            walk += list(row)[:: -1 if turn % 2 else 1]
    return walk + unplaced


def areas(plots: list[Plot]) -> list[list[Plot]]:
    """The parts of a trial within which rows and columns name places, in their natural order."""
    area_of = attrgetter(*area_factors(plots))
    found: dict[str, list[Plot]] = defaultdict(list)
    for plot in plots:
        found[str(area_of(plot))].append(plot)
    return [found[name] for name in sorted(found, key=natural_key)]


def area_factors(plots: list[Plot]) -> tuple[str, ...]:
    gridded = [plot for plot in plots if plot.column is not None]
    for factors in _AREAS:
        places = set(map(attrgetter(*factors, "row", "column"), gridded))
        if len(places) >= _MIN_SHARE_OF_OWN_PLACES * len(gridded):
            return factors
    return _AREAS[0]


def natural_key(text: str) -> list[str]:
    """Sorts `plot-9` before `plot-10`."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", text)]
