"""Where a season's field is: that settles its days and their middays."""

from datetime import date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.slots import Schedule, time_zone
from plotcam.hub.db.cameras import usual_schedule
from plotcam.hub.db.seasons import (
    Season,
    has_real_frames,
    season_in_view,
    season_views,
    set_season_place,
    shooting_span,
    stored_site,
)
from plotcam.hub.db.store import Store
from plotcam.hub.db.written_times import read_written_times_in
from plotcam.hub.times import DAY_S, HOUR_S, epoch, moment

_PLAIN_HALF_DAY_S = 6 * HOUR_S  # with no place
_LONGEST_HALF_DAY_S = 8 * HOUR_S
_FINEST_SUN_STEP_S = 300
_QUIET_UNTIL_OVER_S = 60 * DAY_S


class Window(NamedTuple):
    start: float
    end: float


class Place(NamedTuple):
    latitude: float
    longitude: float


class Site(Struct, frozen=True, kw_only=True):
    field: str | None = None
    timezone: str | None = None
    utc_offset_s: int | None = None  # as readings spell their times; it stands in for a zone
    place: Place | None = None
    schedule: Schedule | None = None  # of the season's cameras
    is_simulated: bool = False  # the hub has no real frame

    @property
    def has_zone(self) -> bool:
        return bool(self.timezone or self.utc_offset_s)

    @property
    def zone(self) -> tzinfo:
        """If it has none, one that at least keeps a day's frames together."""
        if self.timezone:
            return time_zone(self.timezone)
        by_longitude_s = round(self.place.longitude / 15) * HOUR_S if self.place else 0
        return timezone(timedelta(seconds=self.utc_offset_s or by_longitude_s))

    @property
    def caveat(self) -> str | None:
        """What a reader of its traits must be told."""
        if self.place:
            return None
        if not self.has_zone:
            return (
                "The season has no place or time zone, so midday is 12:00 UTC, which may be hours "
                "out. Give them with 'plotcam hub season place'."
            )
        return (
            f"The season has no place, so midday is 12:00 standard time in {self.zone}. "
            "For solar noon, give --latitude and --longitude to 'plotcam hub season place'."
        )

    def local(self, epoch_s: int) -> datetime:
        return datetime.fromtimestamp(epoch_s, self.zone)

    def day_of(self, epoch_s: int) -> date:
        return self.local(epoch_s).date()

    def bounds(self, day: date) -> tuple[int, int]:
        """The day's midnight, and the next."""
        start = datetime.combine(day, time(), self.zone)
        return epoch(start), epoch(start + timedelta(days=1))

    def noon(self, day: date) -> float:
        """Mean solar noon; with no place, noon by the zone's standard time."""
        if self.place is None:
            by_clock = datetime.combine(day, time(12), self.zone)
            return epoch(by_clock + (by_clock.dst() or timedelta()))
        start, _ = self.bounds(day)
        return start + ((0.5 - self.place.longitude / 360) * DAY_S - start) % DAY_S

    def daylight(self, day: date) -> Window:
        noon = self.noon(day)
        if self.place is None:
            return Window(noon - _PLAIN_HALF_DAY_S, noon + _PLAIN_HALF_DAY_S)
        _, first, last = _slots(_sunlit(self.place), *self.bounds(day))
        return Window(max(first, noon - _LONGEST_HALF_DAY_S), min(last, noon + _LONGEST_HALF_DAY_S))

    def expected_slots(self, day: date, interval_s: int) -> int:
        if self.place is None:
            return round(2 * _PLAIN_HALF_DAY_S / interval_s)
        step_s = max(interval_s, _FINEST_SUN_STEP_S)
        daylight_only = not self.schedule or self.schedule.daylight_only
        schedule = replace(_sunlit(self.place), interval_s=step_s, daylight_only=daylight_only)
        count, _, _ = _slots(schedule, *self.bounds(day))
        return round(count * step_s / interval_s)


def _sunlit(place: Place) -> Schedule:
    return Schedule(latitude=place.latitude, longitude=place.longitude, timezone="UTC")


@lru_cache(maxsize=2048)
def _slots(schedule: Schedule, start: int, end: int) -> tuple[int, int, int]:
    """How many slots lie between two times, with the first and the last."""
    slots = list(map(epoch, schedule.between(moment(start), moment(end))))
    return len(slots), min(slots, default=start), max(slots, default=start)


def site_of(store: Store) -> Site:
    """The site that the stored days of the season in view were made with."""
    text = stored_site(store)
    return replace(msgspec.json.decode(text, type=Site) if text else Site(), field=store.field)


def known_zone(store: Store) -> tzinfo | None:
    """The zone in which to read a time that a user wrote."""
    site = observe_site(store)
    return site.zone if site.has_zone else None


def named_zone(name: str) -> tzinfo:
    try:
        return time_zone(name)
    except ValueError as error:
        raise PlotcamError(str(error)) from error


def set_timezone(store: Store, name: str) -> None:
    """Use this zone, whatever the cameras say."""
    named_zone(name)
    with store.writing():
        store.set_setting("timezone", name)
        read_written_times(store)


def read_written_times(store: Store) -> None:
    """Read what people typed again, in the zone that the field is now known to have."""
    for view in season_views(store):
        if zone := known_zone(view):
            read_written_times_in(view, zone)


def set_place(store: Store, place: Place) -> None:
    """Use this place for the season in view, whatever the cameras say."""
    set_season_place(store, *checked_place(place, known_zone(store)))


def checked_place(place: Place, zone: tzinfo | None) -> Place:
    """A longitude that has lost its minus sign would put midday in the night."""
    if not (abs(place.latitude) <= 90 and abs(place.longitude) <= 180):
        raise PlotcamError("a latitude is from -90 to 90, and a longitude from -180 to 180")
    if zone:
        noon = moment(round(Site(place=place).noon(date(2026, 1, 1)))).astimezone(zone)
        if not 9 <= noon.hour < 16:
            raise PlotcamError(
                f"at longitude {place.longitude:g} the sun is highest at {noon:%H:%M} in {zone}: "
                "check the zone, and that a longitude to the west is negative"
            )
    return place


def observe_site(store: Store) -> Site:
    """By all that is known now of the season in view; its days may have been made by another."""
    season, is_simulated = season_in_view(store), not has_real_frames(store)
    schedule = _schedule_of(store, season, is_simulated)
    place = Place(schedule.latitude, schedule.longitude) if schedule else None
    if season.latitude is not None and season.longitude is not None:
        place = Place(season.latitude, season.longitude)
    zone = store.setting("timezone")
    if not zone and (stated := schedule or usual_schedule(store, simulated=False)):
        zone = stated.timezone
    offset_s = None if zone else store.setting("utc_offset_s")
    return Site(
        field=store.field,
        timezone=zone,
        utc_offset_s=offset_s,
        place=place,
        schedule=schedule,
        is_simulated=is_simulated,
    )


def _schedule_of(store: Store, season: Season, is_simulated: bool) -> Schedule | None:
    """That of the cameras that shot in it. Simulated ones count only if nothing is real."""
    span = shooting_span(store, season)
    stated = usual_schedule(store, simulated=False, shot_within=span)
    if not stated and is_simulated:
        stated = usual_schedule(store, simulated=True, shot_within=span)
    # Once a season is over, its cameras may be set up for another field.
    is_over = span and min(span.stop + _QUIET_UNTIL_OVER_S, season.times.stop) < store.now_s()
    if stated and is_over and not (kept := site_of(store)).is_simulated:
        return kept.schedule or stated
    return stated
