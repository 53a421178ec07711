"""Each genotype's season over the weather, and its response to VPD."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from statistics import fmean
from typing import NamedTuple

import numpy as np

from plotcam.hub.analysis.ranking import Ranking
from plotcam.hub.analysis.season import Group
from plotcam.hub.analysis.season.course import days_spanned
from plotcam.hub.analysis.season.vpd_response import Points, hourly_points, stressed_days
from plotcam.hub.web.charts import WILT_AXIS, Chart, Point, day_axis, number_axis

_NAMED_AT_EACH_END = 3
_BIN_KPA = 0.25
_MIN_HOURS_IN_BIN = 3


class Line(NamedTuple):
    name: str
    style: str  # the class that marks it as one of the best or worst; empty for the rest
    points: list[Point]


class Figure(NamedTuple):
    chart: Chart
    lines: list[Line]  # the best first


@dataclass(frozen=True)
class SeasonCharts:
    title: str
    wilt: Figure
    irrigations: list[int]  # days, as ordinals
    vpd: Figure | None
    rain_chart: Chart
    rains_mm: dict[int, float]
    response: Figure | None
    stressed_days: int


def season_charts(group: Group, ranking: Ranking) -> SeasonCharts:
    days = days_spanned(group.courses)
    first, last = days[0], days[-1]
    axis, conditions, plot = day_axis(first, last), group.conditions, group.courses[0].plot
    middays = _middays_by_line(group)
    styles = _styles(middays, ranking, plot.treatment)
    wilt = [Line(name, style, _daily(days, middays[name])) for name, style in styles.items()]
    vpds_kpa = {day: vpd for day in days if (vpd := conditions.midday_vpd_kpa(day)) is not None}
    vpd_chart = Chart(axis, number_axis(0, max(vpds_kpa.values(), default=1), most_ticks=4))
    rains_mm = {day.toordinal(): mm for day in days if (mm := conditions.rain_mm(plot, day))}
    stressed = stressed_days(group)
    return SeasonCharts(
        title=" · ".join(filter(None, (plot.site, plot.treatment))),
        wilt=Figure(Chart(axis, WILT_AXIS), wilt),
        irrigations=[day.toordinal() for day in _irrigation_days(group) if first <= day <= last],
        vpd=Figure(vpd_chart, [Line("VPD", "", _daily(days, vpds_kpa))]) if vpds_kpa else None,
        rain_chart=Chart(axis, number_axis(0, max(rains_mm.values(), default=1), most_ticks=3)),
        rains_mm=rains_mm,
        response=_response(group, stressed, styles) if stressed else None,
        stressed_days=len(stressed),
    )


def _middays_by_line(group: Group) -> dict[str, dict[date, float]]:
    """A plot with no genotype is a line by itself."""
    wilts: dict[str, dict[date, list[float]]] = defaultdict(lambda: defaultdict(list))
    for course in group.courses:
        for day, wilt in course.middays.items():
            wilts[course.plot.genotype or course.plot.id][day].append(wilt)
    return {
        name: {day: sum(all_plots) / len(all_plots) for day, all_plots in own.items()}
        for name, own in wilts.items()
    }


def _styles(
    middays: Mapping[str, Mapping[date, float]], ranking: Ranking, treatment: str | None
) -> dict[str, str]:
    """By name, in the ranking's order, or with no ranking in that of their means."""
    ranked = (one.genotypes for one in ranking.treatments if one.treatment == treatment)
    names = [line.genotype for line in next(ranked, []) if line.rank and line.genotype in middays]
    styles = dict.fromkeys(sorted(middays, key=lambda name: fmean(middays[name].values())), "")
    names = names or list(styles)
    marked = {name: f"worst{n}" for n, name in enumerate(names[::-1][:_NAMED_AT_EACH_END], 1)}
    best = names[: min(_NAMED_AT_EACH_END, len(names) // 2)]
    marked |= {name: f"best{n}" for n, name in enumerate(best, 1)}
    return {name: marked.get(name, "") for name in (*names, *styles)}


def _daily(days: Iterable[date], values: Mapping[date, float]) -> list[Point]:
    return [Point(day.toordinal(), values.get(day)) for day in days]


def _irrigation_days(group: Group) -> list[date]:
    plots = [course.plot for course in group.courses]
    return sorted(set().union(*map(group.conditions.irrigation_days, plots)))


def _response(group: Group, days: list[date], styles: Mapping[str, str]) -> Figure | None:
    by_name: dict[str, list[Points]] = defaultdict(list)
    for (plot, _), points in zip(group.courses, hourly_points(group, days), strict=True):
        by_name[plot.genotype or plot.id].append(points)
    lines = [Line(name, style, _binned(by_name[name])) for name, style in styles.items()]
    if not (vpds_kpa := [point.x for line in lines for point in line.points]):
        return None
    return Figure(Chart(number_axis(0, max(vpds_kpa)), WILT_AXIS), lines)


def _binned(plots: list[Points]) -> list[Point]:
    vpd_kpa, wilt = (np.concatenate(values) for values in zip(*plots, strict=True))
    bins = (vpd_kpa // _BIN_KPA).astype(int)
    counts, vpds, wilts = (np.bincount(bins, weights) for weights in (None, vpd_kpa, wilt))
    full = counts >= _MIN_HOURS_IN_BIN
    return list(map(Point, *((sums[full] / counts[full]).tolist() for sums in (vpds, wilts))))
