"""Geometry for the charts that templates/charts.html draws.

Places are percentages of the plotting area, so a chart fills any screen while its text and lines
keep their size.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import NamedTuple

from plotcam.core.scales import WORST_WILT
from plotcam.hub.analysis.ranking import Ranking

_MAX_TICKS = 6


class Tick(NamedTuple):
    value: float
    label: str


class Point(NamedTuple):
    """A value, or with `y` None a break in the curve, and the band around it."""

    x: float
    y: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[Tick]

    def share_pct(self, value: float) -> float:
        return round(min(max(100 * (value - self.low) / (self.high - self.low), 0), 100), 2)


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis

    def left_pct(self, x: float) -> float:
        return self.x.share_pct(x)

    def top_pct(self, y: float) -> float:
        return round(100 - self.y.share_pct(y), 2)

    def path(self, corners: Iterable[tuple[float, float]]) -> str:
        return "M" + " ".join(f"{self.left_pct(x):g},{self.top_pct(y):g}" for x, y in corners)

    def line(self, points: Iterable[Point]) -> str:
        """A curve that never bridges a gap. `h0` makes a lone point show as a dot."""
        corners = (None if point.y is None else (point.x, point.y) for point in points)
        runs = (run for is_gap, run in groupby(corners, lambda xy: xy is None) if not is_gap)
        return "".join(f"{self.path(filter(None, run))}h0" for run in runs)

    def band(self, points: Iterable[Point]) -> str:
        return "".join(
            self.path([*((x, high) for x, _, high in run), *((x, low) for x, low, _ in run[::-1])])
            + "Z"
            for run in _banded_runs(points)
        )


def _banded_runs(points: Iterable[Point]) -> Iterator[list[tuple[float, float, float]]]:
    spans = (None if p.low is None or p.high is None else (p.x, p.low, p.high) for p in points)
    for is_gap, run in groupby(spans, lambda span: span is None):
        if not is_gap:
            yield list(filter(None, run))


def number_axis(low: float, high: float, most_ticks: int = _MAX_TICKS) -> Axis:
    """The axis with round ends and ticks that holds `low` to `high`."""
    if high - low < 1e-9:
        low, high = low - 0.5, high + 0.5
    magnitude = 10.0 ** math.floor(math.log10((high - low) / (most_ticks - 1)))
    step = next(magnitude * k for k in (1, 2, 5, 10) if high - low < magnitude * k * most_ticks)
    steps = range(math.floor(low / step), math.ceil(high / step) + 1)
    ticks = [Tick(index * step, f"{index * step:g}") for index in steps]
    return Axis(ticks[0].value, ticks[-1].value, ticks)


def interval_axis(ranking: Ranking) -> Axis:
    """One scale for all treatments, so that their intervals can be compared by eye."""
    ends = [
        end
        for treatment in ranking.treatments
        for genotype in treatment.genotypes
        for end in (genotype.low, genotype.high)
        if end is not None
    ]
    return number_axis(min(ends, default=0), max(ends, default=1))


def hour_axis(hours: Sequence[float]) -> Axis:
    """Hours since local midnight: always 06:00 to 20:00, and as much more as `hours` needs."""
    low, high = math.floor(min([6, *hours])), math.ceil(max([20, *hours]))
    step = 3 if high - low <= 16 else 6
    ticks = [Tick(hour, f"{hour:02}:00") for hour in range(low, high + 1) if hour % step == 0]
    return Axis(low, high, ticks)


def day_axis(first: date, last: date) -> Axis:
    """Days, as ordinals."""
    days = range(first.toordinal(), last.toordinal() + 1)
    step = math.ceil(len(days) / 4)
    ticks = [Tick(day, short_date(date.fromordinal(day))) for day in days[step // 2 :: step]]
    return Axis(days[0] - 0.5, days[-1] + 0.5, ticks)


def short_date(day: date) -> str:
    return f"{day.day} {day:%b}"


WILT_AXIS = number_axis(0, WORST_WILT)
