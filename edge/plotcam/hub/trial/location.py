"""Where the field is, as far as the hub can tell: that settles its days and their middays."""

import cmath
import math
from collections import Counter
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.slots import Schedule, time_zone
from plotcam.hub.db.cameras import usual_schedule
from plotcam.hub.db.shooting_hours import shooting_hours
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import newest_shot_s
from plotcam.hub.times import DAY_S, HOUR_S, epoch, moment

_USUAL_NOON_H = 12.5  # by the clock: between standard and summer time
_LATEST_NOON_H = 14
_SHORTEST_HALF_DAY_H = 5  # in any growing season
_LONGEST_HALF_DAY_H = 8
_FINEST_SUN_STEP_S = 300


class Window(NamedTuple):
    start: float
    end: float


class Site(Struct, frozen=True, kw_only=True):
    field: str | None = None
    timezone: str | None = None
    schedule: Schedule | None = None
    # What stands in for those two while no camera has sent a status:
    utc_offset_s: int = 0
    zone_is_guessed: bool = True
    shooting_hours: tuple[int, int] = (6, 19)  # local, from the first up to the second

    @property
    def zone(self) -> tzinfo:
        if self.timezone:
            return time_zone(self.timezone)
        return timezone(timedelta(seconds=self.utc_offset_s))

    def local(self, epoch_s: int) -> datetime:
        return datetime.fromtimestamp(epoch_s, self.zone)

    def day_of(self, epoch_s: int) -> date:
        return self.local(epoch_s).date()

    def bounds(self, day: date) -> tuple[int, int]:
        """The day's midnight, and the next."""
        start = datetime.combine(day, time(), self.zone)
        return epoch(start), epoch(start + timedelta(days=1))

    def noon(self, day: date) -> float:
        """Mean solar noon; with no longitude, the middle of the cameras' hours, within reason."""
        start, end = self.bounds(day)
        if self.schedule is None:
            hour = min(max(sum(self.shooting_hours) / 2, _USUAL_NOON_H), _LATEST_NOON_H)
            return end - (24 - hour) * HOUR_S
        return start + ((0.5 - self.schedule.longitude / 360) * DAY_S - start) % DAY_S

    def daylight(self, day: date) -> Window:
        noon, reach = self.noon(day), _LONGEST_HALF_DAY_H * HOUR_S
        if self.schedule is None:
            first, last = (self.bounds(day)[0] + hour * HOUR_S for hour in self.shooting_hours)
            least = _SHORTEST_HALF_DAY_H * HOUR_S  # frames from a few hours do not shorten the day
            return Window(
                min(max(first, noon - reach), noon - least),
                max(min(last, noon + reach), noon + least),
            )
        sunlit = replace(self.schedule, interval_s=900, daylight_only=True)
        _, first, last = _slots(sunlit, *self.bounds(day))
        return Window(max(first, noon - reach), min(last, noon + reach))

    def expected_slots(self, day: date, interval_s: int) -> int:
        if self.schedule is None:
            first, last = self.shooting_hours
            return round(max(last - first, 2 * _SHORTEST_HALF_DAY_H) * HOUR_S / interval_s)
        step_s = max(interval_s, _FINEST_SUN_STEP_S)
        count, _, _ = _slots(replace(self.schedule, interval_s=step_s), *self.bounds(day))
        return round(count * step_s / interval_s)


@lru_cache(maxsize=2048)
def _slots(schedule: Schedule, start: int, end: int) -> tuple[int, int, int]:
    """How many slots lie between two times, with the first and the last."""
    slots = list(map(epoch, schedule.between(moment(start), moment(end))))
    return len(slots), min(slots, default=start), max(slots, default=start)


def site_of(store: Store) -> Site:
    """The site that the stored days were made with."""
    site = msgspec.convert(store.setting("site") or {}, Site)
    return replace(site, field=store.field)


def known_zone(store: Store) -> tzinfo | None:
    """The zone in which to read a time that a user wrote, unless there is only a guess."""
    site = observe_site(store)
    return None if site.zone_is_guessed else site.zone


def named_zone(name: str) -> tzinfo:
    try:
        return time_zone(name)
    except ValueError as error:
        raise PlotcamError(str(error)) from error


def set_timezone(store: Store, name: str) -> None:
    """Use this zone, whatever the cameras say."""
    named_zone(name)
    store.set_setting("timezone", name)


def observe_site(store: Store) -> Site:
    """The site by all that is known now, which may differ from the one that days were made with."""
    schedule = usual_schedule(store)
    zone = store.setting("timezone") or (schedule.timezone if schedule else None)
    site = Site(field=store.field, timezone=zone, schedule=schedule, zone_is_guessed=not zone)
    return site if schedule else _inferred(site, store)


def _inferred(site: Site, store: Store) -> Site:
    """Fill in `site` from the offsets that readings carry, and the hours at which they come."""
    by_offset, by_hour = Counter[int](), Counter[int]()
    for offset_s, utc_hour, frames in shooting_hours(store):
        by_offset[offset_s] += frames
        by_hour[utc_hour] += frames
    del by_offset[0]  # a time in UTC says nothing of where it was taken
    if not by_hour:
        return site
    if site.timezone:
        newest = site.local(newest_shot_s(store) or 0)
        offset_s = int((newest.utcoffset() or timedelta()).total_seconds())
    elif by_offset:
        offset_s = by_offset.most_common(1)[0][0]
        site = replace(site, zone_is_guessed=False)
    else:
        offset_s = _offset_from_daylight(by_hour, site_of(store).utc_offset_s)
    busy = max(by_hour.values()) / 3
    hours = [(hour + offset_s // HOUR_S) % 24 for hour in by_hour if by_hour[hour] >= busy]
    return replace(site, utc_offset_s=offset_s, shooting_hours=(min(hours), max(hours) + 1))


def _offset_from_daylight(frames_by_utc_hour: Counter[int], offset_so_far_s: int) -> int:
    """Cameras shoot from sunrise to sunset, so the middle of their hours is noon."""
    pull = sum(
        frames * cmath.rect(1, (hour + 0.5) / 24 * math.tau)
        for hour, frames in frames_by_utc_hour.items()
    )
    if abs(pull) < 0.1 * frames_by_utc_hour.total():  # round the clock: no clue
        return 0
    offset_h = _USUAL_NOON_H - cmath.phase(pull) / math.tau % 1 * 24
    if abs(offset_h - offset_so_far_s / HOUR_S) < 0.75:  # each change remakes every day
        return offset_so_far_s
    return round(offset_h) * HOUR_S
