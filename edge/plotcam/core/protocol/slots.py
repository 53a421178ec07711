"""When a field shoots: at UTC multiples of the interval at which the sun is up.

Asking for the sun's height at each slot, rather than for the day's sunrise, leaves no special case
for polar days, the date line or daylight saving.
"""

import math
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from astral import Observer
from astral.sun import elevation
from msgspec import Meta, Struct

from plotcam.core.protocol.reading import Interval

Latitude = Annotated[float, Meta(ge=-90, le=90)]
Longitude = Annotated[float, Meta(ge=-180, le=180)]

SUNRISE_ELEVATION_DEG = -0.83  # the upper limb on the horizon, refraction included
_FASTEST_CLIMB_DEG_PER_S = 361 / 86_400
_SEARCH_SPAN = timedelta(days=370)  # outlasts any polar night


class Schedule(Struct, frozen=True, kw_only=True):
    latitude: Latitude
    longitude: Longitude
    timezone: str
    interval_s: Interval = 900
    daylight_only: bool = True

    def __post_init__(self) -> None:
        time_zone(self.timezone)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def sun_elevation_deg(self, at: datetime) -> float:
        observer = Observer(self.latitude, self.longitude)
        return elevation(observer, at.astimezone(UTC), with_refraction=False)

    def between(self, start: datetime, end: datetime) -> Iterator[datetime]:
        """The slots from `start` up to but not including `end`, in UTC."""
        index = math.ceil(start.timestamp() / self.interval_s)
        while (slot := datetime.fromtimestamp(index * self.interval_s, UTC)) < end:
            below_deg = (
                SUNRISE_ELEVATION_DEG - self.sun_elevation_deg(slot) if self.daylight_only else -1
            )
            if below_deg < 0:
                yield slot
            # At night, leap as far as the sun cannot have risen.
            index += max(1, int(below_deg / _FASTEST_CLIMB_DEG_PER_S / self.interval_s))

    def after(self, moment: datetime) -> datetime | None:
        """The first slot later than `moment`; None if the sun is down at every one for a year."""
        start = moment.astimezone(UTC).replace(microsecond=0) + timedelta(seconds=1)
        return next(self.between(start, start + _SEARCH_SPAN), None)

    def on(self, day: date) -> Iterator[datetime]:
        """The slots of one local calendar day."""
        start = datetime.combine(day, time(), self.zone)
        return self.between(start, start + timedelta(days=1))


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ValueError(f"{name!r} is not an IANA time zone, such as America/New_York") from error
