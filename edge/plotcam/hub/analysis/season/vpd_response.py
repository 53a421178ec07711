"""How a plot's wilt answers dry air: flat up to a threshold of VPD, and then a straight rise.

Wilt needs dry soil too, so only the group's most stressed days are used: on others, a plot that
still had water would pass for one that bears dry air. The hours end in mid-afternoon,
since leaves recover more slowly than the air does.
"""

from datetime import date
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from plotcam.core.scales import WORST_WILT
from plotcam.hub.analysis.season.course import Course, Finding, Group, middays_by_day
from plotcam.hub.analysis.traits import MIN_WILT, NO_HOUR, STEPS_PER_WILT, percentile

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MIN_HOURS = 20
MIN_SPAN_KPA = 1.0
MIN_RISE = 0.5  # of wilt, over the VPD that was met
MIN_EXPLAINED = 0.3  # of the variance

_SATURATED = 3.7  # near the end of the scale, wilt can rise no further
_MIN_DAYS = 3
_EASY_QUANTILE = 0.15
_NEARLY = 0.85
_THRESHOLDS = 60
_END_SHARE = 0.05  # of the hours: a threshold needs that many on either side

Points = tuple["NDArray[np.float64]", "NDArray[np.float64]"]  # VPD in kPa, and wilt


class Response(NamedTuple):
    threshold_kpa: Finding
    slope_per_kpa: Finding


def vpd_responses(group: Group) -> list[Response]:
    if not (days := stressed_days(group)):
        return [_withheld("its treatment was never stressed")] * len(group.courses)
    return [
        _response(*points, _at_ease(course))
        for course, points in zip(group.courses, hourly_points(group, days), strict=True)
    ]


def stressed_days(group: Group) -> list[date]:
    """Those on which nearly as many plots wilted as on the worst few."""
    middays = middays_by_day(group.courses)
    shares = {day: fmean([wilt >= MIN_WILT for wilt in own]) for day, own in middays.items()}
    stressed = sorted(filter(None, shares.values()))
    if not stressed:
        return []
    return [
        day for day in shares if shares[day] >= _NEARLY * stressed[-min(_MIN_DAYS, len(stressed))]
    ]


def hourly_points(group: Group, days: list[date]) -> list[Points]:
    """Each plot's hours of those days that have both a VPD and a score."""
    import numpy as np  # slow to load, and most commands do without

    vpd_kpa = np.array([group.conditions.hourly_vpd_kpa(day) for day in days], float).ravel()
    no_day = bytes([NO_HOUR]) * (len(vpd_kpa) // len(days))

    def points(course: Course) -> Points:
        hours = (one.hourly if (one := course.days.get(day)) else b"" for day in days)
        steps = np.frombuffer(b"".join(day or no_day for day in hours), np.uint8)
        known = (steps != NO_HOUR) & ~np.isnan(vpd_kpa)
        return vpd_kpa[known], steps[known] / STEPS_PER_WILT

    return list(map(points, group.courses))


def _at_ease(course: Course) -> float:
    """The plot's score on its easy mornings, which is seldom quite 0."""
    mornings = [one.morning_mean for one in course.days.values() if one.morning_mean is not None]
    return percentile(mornings, _EASY_QUANTILE) if mornings else WORST_WILT


def _response(
    vpd_kpa: "NDArray[np.float64]", wilt: "NDArray[np.float64]", at_ease: float
) -> Response:
    import numpy as np

    if not len(wilt):
        return _withheld("no weather covers its days of stress")
    vpd_kpa, wilt = vpd_kpa[wilt < _SATURATED], wilt[wilt < _SATURATED]
    if len(wilt) < MIN_HOURS or np.ptp(vpd_kpa) < MIN_SPAN_KPA:
        return _withheld(f"it needs {MIN_HOURS} hours of stress that span {MIN_SPAN_KPA:g} kPa")
    lowest, highest = np.quantile(vpd_kpa, [_END_SHARE, 1 - _END_SHARE])
    thresholds = np.linspace(lowest, highest, _THRESHOLDS)
    excesses = np.maximum(vpd_kpa - thresholds[:, None], 0)
    excesses -= excesses.mean(axis=1, keepdims=True)
    products = excesses @ wilt
    slopes = products / np.maximum((excesses**2).sum(axis=1), 1e-9)
    best = int((slopes * abs(products)).argmax())  # the rising line that explains most
    threshold, slope, driest = float(thresholds[best]), float(slopes[best]), float(vpd_kpa.max())
    if slope * (driest - threshold) < MIN_RISE:
        if wilt.mean() >= MIN_WILT:
            return _withheld("it was wilted whatever the VPD")
        why = "it hardly wilted, even in the driest air"
        return Response(Finding.withheld(why, driest), Finding.withheld(why, max(slope, 0)))
    if slope * products[best] < MIN_EXPLAINED * wilt.var() * len(wilt):
        return _withheld("its wilt does not follow VPD")
    # Yesterday's wilt hides the start of today's rise, and would flatter a plot that recovers
    # badly. So the line is followed down to the plot's score at ease.
    flat = float(wilt.mean() - slope * np.maximum(vpd_kpa - threshold, 0).mean())
    threshold = max(threshold - max(flat - at_ease, 0) / slope, 0)
    if best == 0:
        already = Finding.withheld("it was wilting even in the dampest air", threshold)
        return Response(already, Finding.of(slope))
    return Response(Finding.of(threshold), Finding.of(slope))


def _withheld(why: str) -> Response:
    return Response(Finding.withheld(why), Finding.withheld(why))
