"""The rules for keeping weather: what follows from what, and how two records of it combine."""

import math
from bisect import bisect_left
from collections.abc import Sequence

from msgspec.structs import asdict, replace

from plotcam.core.protocol.weather import POSSIBLE, Weather
from plotcam.hub.db.store import Store
from plotcam.hub.db.weather import WeatherRow, last_weather_at, put_weather, weather_between
from plotcam.hub.times import DAY_S, HOUR_S, epoch

_DECIMALS = 4
_LONGEST_LIVE_STEP_S = HOUR_S


def saturation_kpa(air_c: float) -> float:
    """The vapour pressure of saturated air: equation 11 of FAO-56."""
    return 0.6108 * math.exp(17.27 * air_c / (air_c + 237.3))


def record_weather(store: Store, rows: Sequence[WeatherRow]) -> None:
    """Where two records share an instant, the later one's values win, and its gaps are filled."""
    if not rows:
        return
    times = [row.at for row in rows]
    with store.writing():
        nearby = weather_between(store, min(times) - 2 * DAY_S, max(times) + 2 * DAY_S)
        held = {row.at: row for row in nearby}
        changed = {row.at: row for row in _without_rain_told_again(nearby, rows)}
        for row in rows:
            changed[row.at] = _merged(changed.get(row.at) or held.get(row.at), row)
        if news := [row for at, row in changed.items() if row != held.get(at)]:
            put_weather(store, news)


def record_station_message(store: Store, message: Weather) -> int:
    """Return how many of its values were impossible, and so dropped."""
    sent, at = message.values(), epoch(message.time)
    kept = {
        name: one for name, one in sent.items() if POSSIBLE[name][0] <= one <= POSSIBLE[name][1]
    }
    row = WeatherRow.of(message.time, kept)
    if row.rain_mm is not None:
        since = max(last_weather_at(store, at) or 0, at - _LONGEST_LIVE_STEP_S)
        row = replace(row, rain_from=at - (message.rain_period_s or at - since), rain_until=at)
    if kept:
        record_weather(store, [row])
    return len(sent) - len(kept)


def _without_rain_told_again(
    held: Sequence[WeatherRow], new: Sequence[WeatherRow]
) -> list[WeatherRow]:
    """The held rows whose rain the new ones tell at other instants, which would count it twice."""
    periods = sorted(
        (one.rain_until, one.rain_from) for one in new if one.rain_from and one.rain_until
    )
    cleared = []
    for row in held:
        if row.rain_from is not None and row.rain_until is not None:
            middle = (row.rain_from + row.rain_until) / 2
            index = bisect_left(periods, (middle,))
            if index < len(periods) and periods[index][1] < middle:
                cleared.append(replace(row, rain_mm=None, rain_from=None, rain_until=None))
    return cleared


def _merged(old: WeatherRow | None, new: WeatherRow) -> WeatherRow:
    row = new
    if old:
        given = {name: value for name, value in asdict(new).items() if value is not None}
        row = replace(old, **given | {"utc_offset_s": old.utc_offset_s})
    if row.air_c is None:
        return row
    # Humidity and VPD say the same thing, so whichever is new settles the other.
    saturated_kpa = saturation_kpa(row.air_c)
    if new.vpd_kpa is not None:
        if new.rh_pct is None and new.vpd_kpa <= saturated_kpa:
            return replace(row, rh_pct=round(100 * (1 - new.vpd_kpa / saturated_kpa), _DECIMALS))
    elif row.rh_pct is not None and (new.air_c, new.rh_pct) != (None, None):
        return replace(row, vpd_kpa=round(saturated_kpa * (1 - row.rh_pct / 100), _DECIMALS))
    return row
