"""The field's weather: one row for each instant, whichever file or station it came from."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any, Self

from msgspec import convert
from msgspec.structs import astuple

from plotcam.core.protocol.weather import Measurements
from plotcam.hub.db.outdated import mark_storm_days, outdate_rankings
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import newest_shot_s
from plotcam.hub.times import DAY_S, epoch


class WeatherRow(Measurements, frozen=True, array_like=True):
    at: int
    utc_offset_s: int  # of the time as it was stamped
    rain_from: int | None = None  # the period in which `rain_mm` fell
    rain_until: int | None = None

    @classmethod
    def of(cls, stamp: datetime, values: Mapping[str, Any]) -> Self:
        offset = stamp.utcoffset() or timedelta()
        return cls(epoch(stamp), round(offset.total_seconds()), **values)

    @property
    def stamp(self) -> datetime:
        return datetime.fromtimestamp(self.at, timezone(timedelta(seconds=self.utc_offset_s)))


_COLUMNS = ", ".join(WeatherRow.__struct_fields__)
_BETWEEN = f"SELECT {_COLUMNS} FROM weather WHERE at >= ? AND at < ? ORDER BY at"


def weather_between(store: Store, start: float, end: float) -> list[WeatherRow]:
    return convert(store.rows(_BETWEEN, (start, end)), list[WeatherRow])


def stream_weather(store: Store, start: int, end: int) -> Iterator[WeatherRow]:
    """`weather_between`, in constant memory."""
    return (convert(row, WeatherRow) for row in store.stream(_BETWEEN, (start, end)))


def vpd_between(store: Store, start: float, end: float) -> list[tuple[int, float]]:
    query = "SELECT at, vpd_kpa FROM weather WHERE at >= ? AND at < ? AND vpd_kpa NOT NULL"
    return store.rows(f"{query} ORDER BY at", (start, end))


def rainfalls(store: Store, times: range) -> list[tuple[int, float]]:
    """The end of each period in which it rained, and the millimetres."""
    query = "SELECT rain_until, rain_mm FROM weather WHERE at >= ? AND at < ? AND rain_mm > 0"
    return store.rows(f"{query} ORDER BY rain_until", (times.start, times.stop))


def last_weather_at(store: Store, before: int) -> int | None:
    at: int | None = store.value("SELECT max(at) FROM weather WHERE at < ?", (before,))
    return at


def put_weather(store: Store, rows: Sequence[WeatherRow]) -> None:
    """Each replaces any row of its instant."""
    marks = ", ".join("?" * len(WeatherRow.__struct_fields__))
    with store.writing():
        store.write_many(f"REPLACE INTO weather ({_COLUMNS}) VALUES ({marks})", map(astuple, rows))
        mark_storm_days(store, {row.at // DAY_S for row in rows})
        # A station may report every minute. Air that no frame has reached yet changes no result.
        if any(row.rain_mm for row in rows) or min(row.at for row in rows) <= (
            newest_shot_s(store) or 0
        ):
            outdate_rankings(store)
