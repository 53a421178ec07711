"""The area under each plot's curve of midday wilt."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from statistics import fmean

from plotcam.core.scales import WORST_WILT
from plotcam.hub.analysis.season.course import MIN_SHARE_OF_DAYS, Finding, Group, middays_by_day

MIN_DAYS = 3
# Of the group's, on the plot's own days. With less, calm days' noise would be scaled to a drought.
_MIN_SHARE_OF_WILT = 0.5

Curve = dict[date, float]  # of midday wilt, in order


def wilt_areas(group: Group) -> list[Finding]:
    """Over the days on which half of the plots have a midday mean, so that areas compare."""
    by_day, plots = middays_by_day(group.courses), len(group.courses)
    usual = {day: fmean(by_day[day]) for day in sorted(by_day) if 2 * len(by_day[day]) >= plots}
    if len(usual) < MIN_DAYS:
        why = f"fewer than {MIN_DAYS} days have a midday mean for half of the plots"
        return [Finding.withheld(why)] * plots
    return [_area(course.middays, usual) for course in group.courses]


def _area(curve: Curve, usual: Curve) -> Finding:
    first, last = min(usual), max(usual)
    own = {day: curve[day] for day in usual if day in curve}
    if len(own) < max(MIN_SHARE_OF_DAYS * len(usual), MIN_DAYS):
        return Finding.withheld(f"it has under {MIN_SHARE_OF_DAYS:.0%} of the other plots' days")
    if sum(usual[day] for day in own) < _MIN_SHARE_OF_WILT * sum(usual.values()):
        return Finding.withheld("it lost the days with most of the other plots' wilt")
    within = [(day, wilt) for day, wilt in curve.items() if first <= day <= last]
    corners = sorted([*within, *_lost_days(own, usual)])
    return Finding.of(
        sum((end - start).days * (a + b) / 2 for (start, a), (end, b) in pairwise(corners))
    )


def _lost_days(own: Curve, usual: Curve) -> Iterator[tuple[date, float]]:
    """They follow the group's curve, or a camera that died in a drought would flatter its plot.

    That curve is scaled to the plot's own, and then shifted to meet it on either side of the gap.
    """
    days = list(own)
    scale = sum(own.values()) / total if (total := sum(usual[day] for day in days)) else 1
    for day in usual.keys() - own.keys():
        index = bisect_left(days, day)
        before, after = days[max(index - 1, 0)], days[min(index, len(days) - 1)]
        first, last = (own[edge] - scale * usual[edge] for edge in (before, after))
        along = (day - before) / (after - before) if before < after else 0
        yield day, min(max(scale * usual[day] + first + along * (last - first), 0), WORST_WILT)
