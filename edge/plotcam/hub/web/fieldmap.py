"""Where each plot goes on the field map, however much of a layout there is."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from plotcam.hub.db.plots import Plot

_MIN_FILL = 0.1  # a grid emptier than this is all gaps
_MAX_LABELS = 12  # across
_STRIP_COLUMNS = (25, 60)  # for a field of few rows, and of many


class Placed(NamedTuple):
    gap: int  # empty places to its left
    plot: Plot


@dataclass(frozen=True)
class Grid:
    title: str
    columns: list[int]
    rows: dict[int, list[Placed]]

    @property
    def label_step(self) -> int:
        return math.ceil(len(self.columns) / _MAX_LABELS)


@dataclass(frozen=True)
class Tiles:
    """Plots in walking order, for want of places."""

    title: str
    plots: list[Plot]


_GROUPINGS: tuple[Callable[[Plot], str], ...] = (
    lambda plot: plot.site or "",
    lambda plot: plot.treatment or "",
    lambda plot: f"Rep {plot.rep}" if plot.rep else "",
    lambda plot: f"Block {plot.block}" if plot.block else "",
)


def arrange(plots: Sequence[Plot]) -> list[Grid | Tiles]:
    """Every plot exactly once."""
    placed = [plot for plot in plots if None not in (plot.row, plot.column)]
    if not placed:
        by_treatment = _grouped(plots, lambda plot: plot.treatment or "")
        return [Tiles(title, group) for title, group in by_treatment.items()]
    loose = [plot for plot in plots if None in (plot.row, plot.column)]
    return _grids("", placed, _GROUPINGS) + ([Tiles("No row or column", loose)] if loose else [])


def _grids(
    title: str, plots: list[Plot], groupings: Sequence[Callable[[Plot], str]]
) -> list[Grid | Tiles]:
    """Trials often number rows afresh in each site or rep, so split until no two share a place."""
    places = {(plot.row or 0, plot.column or 0): plot for plot in plots}
    if len(places) == len(plots):
        return [*_strips(title, places)] or [Tiles(title, plots)]
    if not groupings:
        return [Tiles(title, plots)]
    groups = _grouped(plots, groupings[0])
    return [
        section
        for name, group in groups.items()
        for section in _grids(
            " · ".join(filter(None, (title, name))) if len(groups) > 1 else title,
            group,
            groupings[1:],
        )
    ]


def _strips(title: str, places: dict[tuple[int, int], Plot]) -> Iterator[Grid]:
    """A long field wraps like text, or its plots would be specks. One of mostly gaps gives none."""
    row_count = len({row for row, _ in places})
    columns = sorted({column for _, column in places})
    if len(places) < _MIN_FILL * row_count * len(columns):
        return
    widest = min(max(2 * row_count, _STRIP_COLUMNS[0]), _STRIP_COLUMNS[1])
    width = math.ceil(len(columns) / math.ceil(len(columns) / widest))
    for start in range(0, len(columns), width):
        yield _grid("" if start else title, columns[start : start + width], places)


def _grid(title: str, columns: list[int], places: dict[tuple[int, int], Plot]) -> Grid:
    position = {column: index for index, column in enumerate(columns)}
    rows: dict[int, list[Placed]] = defaultdict(list)
    next_free: dict[int, int] = defaultdict(int)
    for row, column in sorted(place for place in places if place[1] in position):
        rows[row].append(Placed(position[column] - next_free[row], places[row, column]))
        next_free[row] = position[column] + 1
    return Grid(title, columns, dict(rows))


def _grouped(plots: Sequence[Plot], name_of: Callable[[Plot], str]) -> dict[str, list[Plot]]:
    groups = defaultdict(list)
    for plot in plots:
        groups[name_of(plot)].append(plot)
    return groups
