"""Finding wind and rain, which bend leaves in a way that models and raters take for wilt.

A station says so outright. Without one, the frames do: drought comes on over hours and plot by
plot, but a gust lifts most of the field's scores in one slot, and they fall again as it passes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import median
from zlib import crc32

from plotcam.hub.db.readings import plots_with_readings, slot_rows
from plotcam.hub.db.store import Store
from plotcam.hub.db.storms import Cause, Storm, replace_storms
from plotcam.hub.db.weather import WeatherRow, weather_between
from plotcam.hub.times import DAY_S, HOUR_S

STRONG_WIND_M_S = 8.0  # from Beaufort 5, at which small trees sway
STRONG_GUST_M_S = 12.0
CALM_M_S = 4.0  # below this a station overrules the frames. Above, it may be missing a local storm
RAIN_MM_H = 0.5
JUMP = 0.8  # of wilt, from one slot to the next

_LONGEST_STEP_S = HOUR_S  # a coarser record cannot say when it blew or rained
_SLOT_S = 900
_SLOT_SLACK_S = 120  # imported frames are timed a little either side of their slot
_BASELINE_SLOTS = 2
_HIGHEST_BASELINE = 2.5  # a plot that is wilted already has no room to jump
_MIN_JUMPERS = 3
_PASSED_SHARE = 0.4  # of the jump at its height
_LONGEST_GUST_SLOTS = 12  # a rise that outlasts three hours is wilt
_MARGIN_S = (_LONGEST_GUST_SLOTS + _BASELINE_SLOTS + 2) * _SLOT_S
_SAMPLED_PLOTS = 40  # enough to speak for a field of any size

Slots = Mapping[int, float]  # a plot's wilt, by the number of the slot


def find_storms(store: Store, utc_days: Iterable[int]) -> None:
    # A hash spreads the sample over the field, and keeps it the same from one time to the next.
    plots = sorted(plots_with_readings(store), key=lambda plot: crc32(plot.encode()))
    for utc_day in utc_days:
        start, end = utc_day * DAY_S, (utc_day + 1) * DAY_S
        weather = weather_between(store, start - _MARGIN_S, end + _MARGIN_S)
        storms = station_storms(weather)
        for simulated, field in _sample(store, plots, start - _MARGIN_S, end + _MARGIN_S).items():
            storms += (
                Storm(since, until, Cause.GUST, simulated)
                for since, until in gusts(field)
                if not _was_calm(weather, since)
            )
        within = (
            one._replace(start=max(one.start, start), end=min(one.end, end)) for one in storms
        )
        replace_storms(store, utc_day, [one for one in within if one.start < one.end])


def station_storms(weather: Sequence[WeatherRow]) -> list[Storm]:
    rains = [
        (row.rain_from + 1, row.rain_until + 1)
        for row in weather
        if row.rain_mm and row.rain_from and row.rain_until
        if (period_s := row.rain_until - row.rain_from) <= _LONGEST_STEP_S
        if row.rain_mm * HOUR_S / period_s >= RAIN_MM_H
    ]
    return [*_joined(_winds(weather), Cause.WIND), *_joined(rains, Cause.RAIN)]


def gusts(field: Sequence[Slots]) -> Iterator[tuple[int, int]]:
    """The start and end of each. One that the frames end in is a gust until they show otherwise."""
    slots, resume_at = sorted({slot for plot in field for slot in plot}), 0
    for slot in slots:
        if slot >= resume_at and (jumpers := _jumpers(field, slot)):
            end = _passing(jumpers, range(slot, slot + _LONGEST_GUST_SLOTS + 1))
            if end is not None:
                yield slot * _SLOT_S - _SLOT_SLACK_S, end * _SLOT_S - _SLOT_SLACK_S
                resume_at = end


def _winds(weather: Sequence[WeatherRow]) -> Iterator[tuple[int, int]]:
    """A row may be an instant, or the mean since the row before: it is taken to be both."""
    rows = [row for row in weather if (row.wind_m_s, row.gust_m_s) != (None, None)]
    times = [0, *(row.at for row in rows), 2**62]
    for before, row, after in zip(times, rows, times[2:], strict=False):
        if (row.wind_m_s or 0) >= STRONG_WIND_M_S or (row.gust_m_s or 0) >= STRONG_GUST_M_S:
            start = max(before, row.at - _LONGEST_STEP_S) + 1
            yield start, row.at + min(after - row.at, _LONGEST_STEP_S) // 2 + 1


def _joined(periods: Iterable[tuple[int, int]], cause: Cause) -> list[Storm]:
    storms: list[Storm] = []
    for start, end in sorted(periods):
        if storms and start <= storms[-1].end:
            storms[-1] = storms[-1]._replace(end=max(end, storms[-1].end))
        else:
            storms.append(Storm(start, end, cause))
    return storms


def _was_calm(weather: Sequence[WeatherRow], at: int) -> bool:
    near = [row for row in weather if -_LONGEST_STEP_S / 2 <= row.at - at <= _LONGEST_STEP_S]
    winds = [row.wind_m_s for row in near if row.wind_m_s is not None]
    return bool(winds) and max(winds) < CALM_M_S


def _sample(store: Store, plots: Sequence[str], start: int, end: int) -> dict[bool, list[Slots]]:
    """Some plots' scores, the real apart from the simulated. Each plot's are of one model."""
    fields: dict[bool, list[Slots]] = defaultdict(list)
    for plot in plots:
        rows = slot_rows(store, plot, start, end)
        scored = [row for row in rows if row.wilt is not None and row.timed and not row.disputed]
        if scored:
            sets = Counter((row.simulated, row.model) for row in scored)
            simulated, model = max(sets, key=lambda one: (not one[0], sets[one]))
            slots = defaultdict(list)
            for row in scored:
                if row.model == model and row.simulated == simulated:
                    slots[(row.at + _SLOT_SLACK_S) // _SLOT_S].append(row.wilt or 0)
            fields[simulated].append({slot: sum(own) / len(own) for slot, own in slots.items()})
            if len(fields[simulated]) == _SAMPLED_PLOTS:
                break
    return fields


def _jumpers(field: Sequence[Slots], slot: int) -> list[tuple[Slots, float]]:
    """The plots that jump in this slot, each with its wilt before; none, unless most do."""
    able = []
    for plot in field:
        before = [plot[one] for one in range(slot - _BASELINE_SLOTS, slot) if one in plot]
        if slot in plot and before and (baseline := sum(before) / len(before)) <= _HIGHEST_BASELINE:
            able.append((plot, baseline))
    jumpers = [(plot, baseline) for plot, baseline in able if plot[slot] - baseline >= JUMP]
    return jumpers if len(jumpers) >= _MIN_JUMPERS and 2 * len(jumpers) > len(able) else []


def _passing(jumpers: Sequence[tuple[Slots, float]], slots: range) -> int | None:
    """The first slot after the gust, or None if the scores stay up for too long to be one."""
    height, last_seen = 0.0, slots.start
    for slot in slots:
        if rises := [plot[slot] - baseline for plot, baseline in jumpers if slot in plot]:
            height, last_seen = max(height, rise := median(rises)), slot
            if rise < _PASSED_SHARE * height:
                return slot
    return None if last_seen in slots[-_BASELINE_SLOTS:] else last_seen + 1
