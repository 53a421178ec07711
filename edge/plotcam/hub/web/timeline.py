"""The time controls: where they stand, and where they can go."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import Self

from plotcam.hub.db.days import days_with_readings
from plotcam.hub.db.store import Store
from plotcam.hub.times import DAY_S, HOUR_S
from plotcam.hub.trial.location import Site, site_of
from plotcam.hub.views import Overview, day_slots


@dataclass(frozen=True)
class Calendar:
    first: date
    last: date
    day: date
    before: date | None  # the nearest days that have readings
    after: date | None

    @classmethod
    def among(cls, days: Sequence[date], day: date | None) -> Self:
        day = day or days[-1]
        before = max((one for one in days if one < day), default=None)
        after = min((one for one in days if one > day), default=None)
        return cls(days[0], days[-1], day, before, after)

    @classmethod
    def of_field(cls, store: Store, overview: Overview, day: date | None) -> Self | None:
        """Opens on the last day with a score, though not one that a fast clock has made up."""
        if overview.latest_at is None:
            return None
        newest = overview.latest_at.astimezone(site_of(store).zone).date()
        days = days_with_readings(store, simulated=overview.simulated or not overview.last_day)
        days = [one for one in days if one <= newest] or [newest]
        return cls.among(days, day or min(overview.last_day or newest, days[-1]))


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
        wanted = opening_second(store, site, day) if second is None else second
        second = stops[min(max((wanted - stops.start) // step_s, 0), len(stops) - 1)]
        midnight = datetime.combine(day, time(), site.zone)
        return cls(stops, second, midnight + timedelta(seconds=second))


def second_of_day(at: datetime, site: Site) -> int:
    local = at.astimezone(site.zone)
    return local.hour * HOUR_S + local.minute * 60 + local.second


def opening_second(store: Store, site: Site, day: date) -> int:
    """The newest reading while the sun is up; after that midday, as dusk shows little wilt."""
    if site.bounds(day)[0] <= store.now_s() < site.daylight(day).end:
        return DAY_S
    return site.local(int(site.noon(day))).hour * HOUR_S
