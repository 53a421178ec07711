"""The time controls: where they stand, and where they can go."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import Self

from plotcam.hub.db.store import Store
from plotcam.hub.times import DAY_S, HOUR_S
from plotcam.hub.trial.location import Site, site_of
from plotcam.hub.views import Overview, day_slots


@dataclass(frozen=True)
class Calendar:
    first: date
    last: date
    day: date

    @classmethod
    def of_field(cls, overview: Overview, site: Site, day: date | None) -> Self | None:
        """Opens on the last day with a score, though not one that a fast clock has made up."""
        if overview.latest_at is None:
            return None
        newest = overview.latest_at.astimezone(site.zone).date()
        opening = min(overview.last_day or newest, newest)
        return cls(overview.first_day or newest, newest, day or opening)

    @property
    def before(self) -> date | None:
        return min(self.day - timedelta(days=1), self.last) if self.day > self.first else None

    @property
    def after(self) -> date | None:
        return max(self.day + timedelta(days=1), self.first) if self.day < self.last else None


@dataclass(frozen=True)
class Slider:
    """Its values are seconds since local midnight, which carry over from day to day."""

    stops: range
    second: int
    at: datetime

    @classmethod
    def over(cls, store: Store, day: date, second: int | None) -> Self | None:
        site = site_of(store)
        seconds = sorted({second_of_day(slot, site) for slot in day_slots(store, day)})
        if not seconds:
            return None
        step_s = min((late - early for early, late in pairwise(seconds)), default=1)
        stops = range(seconds[0], seconds[-1] + 1, step_s)
        wanted = _opening_second(store, site, day) if second is None else second
        second = stops[min(max((wanted - stops.start) // step_s, 0), len(stops) - 1)]
        midnight = datetime.combine(day, time(), site.zone)
        return cls(stops, second, midnight + timedelta(seconds=second))


def second_of_day(at: datetime, site: Site) -> int:
    local = at.astimezone(site.zone)
    return local.hour * HOUR_S + local.minute * 60 + local.second


def _opening_second(store: Store, site: Site, day: date) -> int:
    """The newest reading while the sun is up; after that midday, as dusk shows little wilt."""
    if site.bounds(day)[0] <= store.now_s() < site.daylight(day).end:
        return DAY_S
    return site.local(int(site.noon(day))).hour * HOUR_S
