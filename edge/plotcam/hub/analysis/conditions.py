"""What the plants stood in: how dry the air was, and when they last had water."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from statistics import fmean

from plotcam.hub.analysis.traits import HOURS_ABOUT_NOON, MIDDAY_H, MIN_WINDOW_COVERAGE
from plotcam.hub.db.events import Event, EventKind, events
from plotcam.hub.db.plots import Plot
from plotcam.hub.db.seasons import season_in_view
from plotcam.hub.db.store import Store
from plotcam.hub.db.weather import rainfalls, vpd_between
from plotcam.hub.times import HOUR_S, epoch
from plotcam.hub.trial.location import site_of

MIN_WATER_MM = 5  # in a day: less hardly reaches the roots

_LONGEST_GAP_S = 3 * HOUR_S  # between records of VPD, to draw a line across
_SAMPLES_AN_HOUR = 6


class Conditions:
    """Of the season in view. It reads each day's weather once, when that is first asked for."""

    def __init__(self, store: Store) -> None:
        self._store, self._site = store, site_of(store)
        self._hourly: dict[date, list[float | None]] = {}
        self._middays: dict[date, float | None] = {}
        self._water_days: dict[str, list[date]] = {}

    def hourly_vpd_kpa(self, day: date) -> list[float | None]:
        """The mean of each of HOURS_ABOUT_NOON."""
        if day not in self._hourly:
            noon = self._site.noon(day)
            starts = [noon + hour * HOUR_S for hour in HOURS_ABOUT_NOON]
            reach_s = _LONGEST_GAP_S + HOUR_S
            record = vpd_between(self._store, starts[0] - reach_s, starts[-1] + reach_s)
            self._hourly[day] = [_hour_mean(record, start) for start in starts]
        return self._hourly[day]

    def midday_vpd_kpa(self, day: date) -> float | None:
        if day not in self._middays:
            self._middays[day] = _midday_mean(self.hourly_vpd_kpa(day))
        return self._middays[day]

    def rain_mm(self, plot: Plot, day: date) -> float:
        """As it was measured, or else as the diary has it."""
        if day in self._measured_rain_mm:
            return self._measured_rain_mm[day]
        logged = self._logged(EventKind.RAIN, plot)
        return sum(one.amount_mm or 0 for one in logged if self._day_of(one) == day)

    def irrigation_days(self, plot: Plot) -> set[date]:
        return set(map(self._day_of, self._logged(EventKind.IRRIGATION, plot)))

    def water_days(self, plot: Plot) -> list[date]:
        """Those on which an irrigation or a soaking rain of it ended, in order."""
        if plot.id not in self._water_days:
            logged = (
                self._day_of(event)
                for kind in (EventKind.IRRIGATION, EventKind.RAIN)
                for event in self._logged(kind, plot)
                if event.amount_mm is None or event.amount_mm >= MIN_WATER_MM
            )
            rains = (day for day, mm in self._measured_rain_mm.items() if mm >= MIN_WATER_MM)
            self._water_days[plot.id] = sorted({*logged, *rains})
        return self._water_days[plot.id]

    def days_since_water(self, plot: Plot, day: date) -> int | None:
        """0 on a day with water, at whatever hour."""
        days = self.water_days(plot)
        return (day - days[count - 1]).days if (count := bisect_right(days, day)) else None

    @cached_property
    def _measured_rain_mm(self) -> dict[date, float]:
        days: dict[date, float] = {}
        for until, rain_mm in rainfalls(self._store, season_in_view(self._store).times):
            day = self._site.day_of(until - 1)
            days[day] = round(days.get(day, 0) + rain_mm, 4)
        return days

    @cached_property
    def _diary(self) -> list[Event]:
        return events(self._store)

    def _logged(self, kind: EventKind, plot: Plot) -> list[Event]:
        return [event for event in self._diary if event.kind is kind and event.applies_to(plot)]

    def _day_of(self, event: Event) -> date:
        return self._site.day_of(epoch(event.end) - 1 if event.end else epoch(event.start))


def _midday_mean(hourly: Sequence[float | None]) -> float | None:
    hours, midday = dict(zip(HOURS_ABOUT_NOON, hourly, strict=True)), range(*MIDDAY_H)
    known = [vpd_kpa for hour in midday if (vpd_kpa := hours[hour]) is not None]
    return round(fmean(known), 3) if len(known) >= MIN_WINDOW_COVERAGE * len(midday) else None


def _hour_mean(record: Sequence[tuple[int, float]], start: float) -> float | None:
    """Of straight lines between the records, which must reach over the whole hour."""
    samples = []
    for step in range(_SAMPLES_AN_HOUR):
        at = start + (step + 0.5) * HOUR_S / _SAMPLES_AN_HOUR
        index = bisect_right(record, (at,))
        if not 0 < index < len(record):
            return None
        (early, first), (late, second) = record[index - 1], record[index]
        if late - early > _LONGEST_GAP_S:
            return None
        samples.append(first + (second - first) * (at - early) / (late - early))
    return fmean(samples)
