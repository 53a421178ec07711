"""How soon and how lastingly each plot wilted. Each function finds a group's plots'."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from statistics import fmean, median_low

from plotcam.hub.analysis.season.course import MIN_SHARE_OF_DAYS, Course, Finding, Group
from plotcam.hub.times import HOUR_S

MIN_NIGHTS = 2
RECOVERS_FROM = 1.0  # the least midday mean: below it, a share of the wilt is mostly noise

_WILTING_DAY_SHARE = 0.25  # of a group's plots
_DAY = timedelta(days=1)


def days_to_wilt(group: Group) -> list[Finding]:
    """In one dry spell for all: the one in which most plots wilted."""
    spells = [_DrySpells(course, group) for course in group.courses]
    first_wilts = defaultdict(list)
    for own in spells:
        for watered, day in own.first_wilts.items():
            first_wilts[watered].append(day)
    if not first_wilts:
        return [own.without_wilt() for own in spells]
    watered = max(sorted(first_wilts), key=lambda watered: len(first_wilts[watered]))
    usual_day, last_day = median_low(first_wilts[watered]), max(first_wilts[watered])
    return [own.days_to_wilt(usual_day, last_day) for own in spells]


def recoveries_pct(group: Group) -> list[Finding]:
    """As a share: in points of wilt, the plot that wilts most would also recover most."""
    return [_recovery(course, group) for course in group.courses]


def mean_onsets_h(group: Group) -> list[Finding]:
    """A tolerant plot wilts only on the hardest days, when all wilt early. So plots are ranked on
    the same days, with dusk for the onset of one that did not wilt.
    """
    onsets = [_onsets(course) for course in group.courses]
    judged = Counter(day for own in onsets for day in own)
    wilted = Counter(day for own in onsets for day in own if own[day])
    dusks = {
        day: round(group.site.daylight(day).end)
        for day in wilted
        if wilted[day] >= _WILTING_DAY_SHARE * judged[day]
    }

    def mean_h(times: Iterable[int]) -> float:
        clocks = map(group.site.local, times)
        return fmean(at.hour + at.minute / 60 + at.second / HOUR_S for at in clocks)

    findings = []
    for own in onsets:
        shared = [own[day] or dusk for day, dusk in dusks.items() if day in own]
        is_comparable = shared and len(shared) >= MIN_SHARE_OF_DAYS * len(dusks)
        bound = mean_h(shared) if is_comparable else None
        if times := list(filter(None, own.values())):
            why = None if is_comparable else "it shares too few days of wilt with the other plots"
            findings.append(Finding(round(mean_h(times), 2), bound, why))
        else:
            why = "its wilt was never sustained" if own else "no day has frames enough"
            findings.append(Finding.withheld(why, bound))
    return findings


class _DrySpells:
    def __init__(self, course: Course, group: Group) -> None:
        self._water_days = group.conditions.water_days(course.plot)
        self._onsets = _onsets(course)
        self.first_wilts: dict[date, date] = {}  # by the day of the water before
        for day, onset in self._onsets.items():
            if onset and (watered := self._watered_before(day)):
                self.first_wilts.setdefault(watered, day)

    def days_to_wilt(self, usual_day: date, last_day: date) -> Finding:
        """Those are days on which the group's plots first wilted."""
        if not (watered := self._watered_before(usual_day)):
            return self.without_wilt()
        if wilted := self.first_wilts.get(watered):
            days, known = (wilted - watered).days, {watered, *self._onsets}
            if wilted - _DAY in known:
                return Finding.of(days)
            bound = days if wilted - 2 * _DAY in known else None  # a day out at most
            return Finding.withheld("the day before its first wilt has too few frames", bound)
        seen = [day for day in self._onsets if self._watered_before(day) == watered]
        if not seen or seen[-1] < last_day:
            return Finding.withheld("its frames end before the dry spell does")
        return Finding.withheld("it outlasted the dry spell", (seen[-1] - watered).days + 1)

    def without_wilt(self) -> Finding:
        if not self._water_days:
            return Finding.withheld("no irrigation or rain is recorded")
        return Finding.withheld("no sustained wilt follows a recorded watering")

    def _watered_before(self, day: date) -> date | None:
        """Wilt on a day with water is the end of the dry spell before, not the start of another."""
        count = bisect_left(self._water_days, day)
        return self._water_days[count - 1] if count else None


def _onsets(course: Course) -> dict[date, int | None]:
    """Of the days with frames enough to say whether the plot wilted."""
    return {day: one.onset for day, one in course.days.items() if one.hours_wilted is not None}


def _recovery(course: Course, group: Group) -> Finding:
    watered = set(group.conditions.water_days(course.plot))
    nights = [
        (wilt, after.morning_mean)
        for day, wilt in course.middays.items()
        if wilt >= RECOVERS_FROM and day not in watered and day + _DAY not in watered
        if (after := course.days.get(day + _DAY)) and after.morning_mean is not None
    ]
    if len(nights) < MIN_NIGHTS:
        return Finding.withheld(f"fewer than {MIN_NIGHTS} dry nights follow a wilted day")
    middays, mornings = map(sum, zip(*nights, strict=True))
    return Finding.of(100 * (1 - mornings / middays))
