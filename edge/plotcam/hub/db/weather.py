"""The field's weather: one row for each instant, whichever file or station it came from."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple, Self

from plotcam.hub.db.outdated import outdate_rankings
from plotcam.hub.db.store import Store
from plotcam.hub.times import epoch


class WeatherRow(NamedTuple):
    at: int
    utc_offset_s: int  # of the time as it was stamped
    air_c: float | None = None
    rh_pct: float | None = None
    vpd_kpa: float | None = None
    wind_m_s: float | None = None
    gust_m_s: float | None = None
    rain_mm: float | None = None
    solar_w_m2: float | None = None
    soil_water_m3_m3: float | None = None
    rain_from: int | None = None  # the period in which `rain_mm` fell
    rain_until: int | None = None

    @classmethod
    def of(cls, stamp: datetime, values: Mapping[str, Any]) -> Self:
        offset = stamp.utcoffset() or timedelta()
        return cls(epoch(stamp), round(offset.total_seconds()), **values)

    @property
    def stamp(self) -> datetime:
        return datetime.fromtimestamp(self.at, timezone(timedelta(seconds=self.utc_offset_s)))


_BETWEEN = (
    f"SELECT {', '.join(WeatherRow._fields)} FROM weather WHERE at >= ? AND at < ? ORDER BY at"
)


def weather_between(store: Store, start: float, end: float) -> list[WeatherRow]:
    return list(map(WeatherRow._make, store.rows(_BETWEEN, (start, end))))


def stream_weather(store: Store, start: int, end: int) -> Iterator[WeatherRow]:
    """`weather_between`, in constant memory."""
    return map(WeatherRow._make, store.stream(_BETWEEN, (start, end)))


def last_weather_at(store: Store, before: int) -> int | None:
    at: int | None = store.value("SELECT max(at) FROM weather WHERE at < ?", (before,))
    return at


def put_weather(store: Store, rows: Iterable[WeatherRow]) -> None:
    """Each replaces any row of its instant."""
    marks = ", ".join("?" * len(WeatherRow._fields))
    with store.writing():
        store.write_many(f"REPLACE INTO weather VALUES ({marks})", rows)
        outdate_rankings(store)
