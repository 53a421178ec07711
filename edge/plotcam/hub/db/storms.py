"""Periods of wind or rain, and the UTC days on which they must be looked for again."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from plotcam.hub.db.outdated import mark_period
from plotcam.hub.db.store import Store
from plotcam.hub.times import DAY_S


class Cause(StrEnum):
    WIND = "wind"
    RAIN = "rain"
    GUST = "gust"  # seen in the frames, and not by a station


class Storm(NamedTuple):
    start: int
    end: int  # not included
    cause: Cause
    simulated: bool | None = None  # of the frames that showed it; None if a station did

    def spoils(self, at: int, simulated: bool) -> bool:
        return self.start <= at < self.end and self.simulated in (None, simulated)


def storms_between(store: Store, start: int, end: int) -> list[Storm]:
    """Those that overlap the period, in order."""
    rows = store.rows(
        f"""SELECT start_at, end_at, cause, simulated FROM storms
            WHERE start_at > ?1 - {DAY_S} AND start_at < ?2 AND end_at > ?1 ORDER BY start_at""",
        (start, end),
    )
    return [Storm(since, until, Cause(cause), simulated) for since, until, cause, simulated in rows]


def stale_storm_days(store: Store, limit: int) -> list[int]:
    return [day for (day,) in store.rows("SELECT utc_day FROM stale_storm_days LIMIT ?", (limit,))]


def replace_storms(store: Store, utc_day: int, storms: Collection[Storm]) -> None:
    """Store all that the day has, and outdate every plot's day if that is news."""
    start, end = utc_day * DAY_S, (utc_day + 1) * DAY_S
    with store.writing():
        if set(storms) != set(storms_between(store, start, end)):
            store.write("DELETE FROM storms WHERE start_at >= ? AND start_at < ?", (start, end))
            store.write_many("INSERT INTO storms VALUES (?, ?, ?, ?)", storms)
            mark_period(store, start, end)
        store.write("DELETE FROM stale_storm_days WHERE utc_day = ?", (utc_day,))
