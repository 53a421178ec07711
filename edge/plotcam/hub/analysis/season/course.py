"""What a season trait is worked out from, and what comes of it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple, Self

from plotcam.hub.analysis.conditions import Conditions
from plotcam.hub.db.days import CourseDay
from plotcam.hub.db.plots import Plot
from plotcam.hub.trial.location import Site

MIN_SHARE_OF_DAYS = 0.75  # of its group's, that a plot must have to be compared with them


class Course(NamedTuple):
    """One plot's days by one model, in order."""

    plot: Plot
    days: dict[date, CourseDay]

    @property
    def middays(self) -> dict[date, float]:
        """The midday means of the days that have one."""
        return {
            day: one.midday_mean for day, one in self.days.items() if one.midday_mean is not None
        }


def middays_by_day(courses: Iterable[Course]) -> dict[date, list[float]]:
    """Each day's midday means, of the plots that have one."""
    by_day = defaultdict(list)
    for course in courses:
        for day, wilt in course.middays.items():
            by_day[day].append(wilt)
    return by_day


def days_spanned(courses: Sequence[Course]) -> list[date]:
    """Every day from the first that any of them has to the last."""
    first, last = min(min(one.days) for one in courses), max(max(one.days) for one in courses)
    return [first + timedelta(days=number) for number in range((last - first).days + 1)]


@dataclass(frozen=True)
class Group:
    """The plots of one treatment at one site. They met the same drought, so they share periods."""

    courses: list[Course]
    conditions: Conditions
    site: Site


class Finding(NamedTuple):
    """A plot's trait. The best plots are those that never wilt, and a ranking must not lose them.

    So where the value is only known to lie beyond some bound, `for_ranking` is that bound.
    """

    value: float | None
    for_ranking: float | None
    note: str | None = None  # why there is no value

    @classmethod
    def of(cls, value: float) -> Self:
        return cls(round(value, 2), value)

    @classmethod
    def withheld(cls, why: str, bound: float | None = None) -> Self:
        return cls(None, bound, why)
