"""The field's fitted trend as a map: how much each plot's place adds to its value."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from plotcam.hub.analysis.ranking.results import TreatmentRanking
from plotcam.hub.db.plots import Plot
from plotcam.hub.web.colours import trend_colour
from plotcam.hub.web.fieldmap import Grid, arrange

_LEAST_REACH = 0.1  # on the trait's scale, so that an even field is not drawn as a patchy one
_KEY_SHADES = 11
_LARGEST_SQUARE_PX = 40
_TALLEST_PANEL_PX = 560


class Square(NamedTuple):
    left: int
    top: int
    plot: str
    trend: float
    colour: str


class Panel(NamedTuple):
    title: str
    rows: list[int]
    columns: list[int]
    squares: list[Square]

    @property
    def width_px(self) -> int:
        square_px = min(_LARGEST_SQUARE_PX, _TALLEST_PANEL_PX / len(self.rows))
        return math.ceil(square_px * len(self.columns))


@dataclass(frozen=True)
class TrendMap:
    treatment: str | None
    reach: float  # the trend that takes either end of the colours
    panels: list[Panel]

    @property
    def key(self) -> list[str]:
        return [trend_colour(2 * n / (_KEY_SHADES - 1) - 1) for n in range(_KEY_SHADES)]


def trend_maps(treatments: Sequence[TreatmentRanking], plots: Sequence[Plot]) -> Iterator[TrendMap]:
    """One for each treatment that was corrected for a trend."""
    for one in treatments:
        trends = {own.plot: own.trend for own in one.plot_values if own.trend is not None}
        yield from _map_of(one.treatment, trends, plots)


def value_maps(treatments: Sequence[TreatmentRanking], plots: Sequence[Plot]) -> Iterator[TrendMap]:
    """The plots' values about their mean, in the trend's colours, to be seen beside it."""
    for one in treatments:
        if one.plot_values:
            mean = fmean(own.value for own in one.plot_values)
            yield from _map_of(
                one.treatment, {own.plot: own.value - mean for own in one.plot_values}, plots
            )


def _map_of(
    treatment: str | None, trends: dict[str, float], plots: Sequence[Plot]
) -> Iterator[TrendMap]:
    """None, if the plots have no places."""
    sections = arrange([plot for plot in plots if plot.id in trends])
    if grids := [section for section in sections if isinstance(section, Grid)]:
        reach = max(_LEAST_REACH, *map(abs, trends.values()))
        yield TrendMap(treatment, reach, [_panel(grid, trends, reach) for grid in grids])


def _panel(grid: Grid, trends: dict[str, float], reach: float) -> Panel:
    squares = []
    for top, places in enumerate(grid.rows.values()):
        left = -1
        for gap, plot in places:
            left += gap + 1
            trend = trends[plot.id]
            squares.append(Square(left, top, plot.id, trend, trend_colour(trend / reach)))
    return Panel(grid.title, list(grid.rows), grid.columns, squares)
