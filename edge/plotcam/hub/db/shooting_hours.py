"""How many frames were taken in each hour of the day: a clue to an unstated time zone."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from plotcam.hub.db.store import Store
from plotcam.hub.times import DAY_S, HOUR_S, epoch


class ShootingHour(NamedTuple):
    utc_offset_s: int  # as the readings spell their times
    utc_hour: int
    frames: int


def shooting_hours(store: Store) -> list[ShootingHour]:
    return list(map(ShootingHour._make, store.rows("SELECT * FROM shooting_hours")))


def note_shooting_times(store: Store, times: Iterable[datetime]) -> None:
    counts = Counter((at.utcoffset() or timedelta(), epoch(at) % DAY_S // HOUR_S) for at in times)
    store.write_many(
        """INSERT INTO shooting_hours VALUES (?, ?, ?)
           ON CONFLICT DO UPDATE SET frames = frames + excluded.frames""",
        [(int(offset.total_seconds()), hour, n) for (offset, hour), n in counts.items()],
    )
