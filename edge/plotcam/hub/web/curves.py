"""A plot's day and season as curves, with the diary's events behind them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import groupby, pairwise
from statistics import fmean, median
from typing import NamedTuple

from plotcam.hub.analysis.counting import Tally
from plotcam.hub.db.days import Day
from plotcam.hub.db.events import Event, EventKind
from plotcam.hub.db.shots import Shot
from plotcam.hub.times import HOUR_S, epoch
from plotcam.hub.trial.location import Site
from plotcam.hub.web.charts import WILT_AXIS, Chart, Point, day_axis, hour_axis
from plotcam.hub.web.timeline import second_of_day

_GAP_IN_STEPS = 2.5  # a curve breaks where its points are further apart than this

STORM = "storm"

Span = tuple[float, float, str]  # the last is an EventKind, or STORM


class Curve(NamedTuple):
    chart: Chart
    points: list[Point]
    spans: list[Span]


class Target(NamedTuple):
    """The stretch of a day's chart in which a tap chooses a slot."""

    start_h: float
    end_h: float
    at: datetime


def day_curve(
    shots: Sequence[Shot], tally: Tally, diary: list[Event], day: date, site: Site
) -> Curve:
    """Of the scores that count, as the day's traits take them."""
    slots = defaultdict(list)
    for shot in shots:
        slots[shot.at].append(shot)
    points = [_point(hour_of(at, site), of_slot, tally) for at, of_slot in slots.items()]
    hours = [point.x for point in points]
    step_h = median([late - early for early, late in pairwise(hours)] or [1])
    chart = Chart(hour_axis(hours), WILT_AXIS)
    spans: list[Span] = [
        ((start - day.toordinal()) * 24, (end - day.toordinal()) * 24, kind)
        for start, end, kind in _spans(diary, site, least_days=1 / 48)
    ]
    stormy = tally.stormy
    for is_stormy, run in groupby(slots, lambda at: epoch(at) in stormy):
        if is_stormy:
            own = [hour_of(at, site) for at in run]
            spans.append((own[0] - step_h / 2, own[-1] + step_h / 2, STORM))
    return Curve(chart, _broken(points, step_h * _GAP_IN_STEPS), _within(chart, spans))


def slot_targets(shots: Sequence[Shot], site: Site) -> list[Target]:
    """Each reaches halfway to its neighbours, so that no tap falls between two."""
    times = list(dict.fromkeys(shot.at for shot in shots))
    edges = [0, *(fmean(hour_of(at, site) for at in pair) for pair in pairwise(times)), 24]
    return [Target(*ends, at) for ends, at in zip(pairwise(edges), times, strict=False)]


def season_curve(season: Sequence[Day], diary: list[Event], site: Site) -> Curve:
    chart = Chart(day_axis(season[0].day, season[-1].day), WILT_AXIS)
    least_days = (chart.x.high - chart.x.low) / 100
    # A day's point stands at its middle.
    spans = [(start - 0.5, end - 0.5, kind) for start, end, kind in _spans(diary, site, least_days)]
    stormy_days = (one.day.toordinal() for one in season if one.stormy)
    spans += [(day - 0.3, day + 0.3, STORM) for day in stormy_days]
    return Curve(chart, season_points(season, "midday_mean"), _within(chart, spans))


def season_points(season: Sequence[Day], trait: str) -> list[Point]:
    return _broken([Point(one.day.toordinal(), getattr(one, trait)) for one in season], 1)


def hour_of(at: datetime, site: Site) -> float:
    return second_of_day(at, site) / HOUR_S


def _point(hour: float, of_slot: list[Shot], tally: Tally) -> Point:
    at = epoch(of_slot[0].at)
    counted = [shot for shot in of_slot if shot.camera in tally.wilts.get(at, ())]
    bands = [(s.low, s.high) for s in counted if s.low is not None and s.high is not None]
    return Point(hour, tally.wilt(at), *map(fmean, zip(*bands, strict=True)))


def _spans(diary: list[Event], site: Site, least_days: float) -> Iterator[Span]:
    """Events in fractional ordinal days, widened until they can be seen."""

    def ordinal(at: datetime) -> float:
        return at.astimezone(site.zone).toordinal() + hour_of(at, site) / 24

    for event in diary:
        if event.kind is not EventKind.NOTE:
            start = ordinal(event.start)
            open_end = date.max.toordinal() if event.kind is EventKind.EXCLUDE else start
            end = ordinal(event.end) if event.end else open_end
            yield start, max(end, start + least_days), event.kind


def _within(chart: Chart, spans: list[Span]) -> list[Span]:
    return [span for span in spans if span[1] > chart.x.low and span[0] < chart.x.high]


def _broken(points: list[Point], longest_step: float) -> list[Point]:
    curve = points[:1]
    for before, point in pairwise(points):
        curve += [Point(point.x, None), point] if point.x - before.x > longest_step else [point]
    return curve
