"""The table of plot-days, remade wherever readings or the trial have changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

import msgspec

from plotcam.core.protocol.messages import Alert
from plotcam.hub.analysis.alerts import raise_alert
from plotcam.hub.analysis.series import all_series, count_series
from plotcam.hub.analysis.staleness import outdate_rankings
from plotcam.hub.analysis.traits import Score, Traits, day_traits, usual_interval_s, wilted_spells
from plotcam.hub.site import DAY_S, Site, observe_site, site_of
from plotcam.hub.store import Store, moment
from plotcam.hub.trial.events import excluded_periods

CLONED = "two boards sent this camera's readings"

_MARKS_PER_COMMIT = 200
_DEFAULT_INTERVAL_S = 900


@dataclass(frozen=True)
class Day:
    """One plot's local day by one model. A value that the frames cannot support is None."""

    plot: str
    day: date
    model: str | None
    simulated: bool
    midday_mean: float | None
    p90: float | None
    hours_wilted: float | None
    onset: datetime | None
    morning_mean: float | None
    recovery: float | None  # yesterday's midday mean less this morning's
    usable: int
    expected: int
    note: str | None


SELECT_DAYS = """
    SELECT plot, day, nullif(model, ''), simulated, midday_mean, p90, hours_wilted, onset,
        morning_mean,
        round((
            SELECT midday_mean FROM days AS before
            WHERE (plot, day, model, simulated)
                = (days.plot, date(days.day, '-1 day'), days.model, days.simulated)
        ) - morning_mean, 3),
        usable, expected, note
    FROM days"""


def day_from(row: Sequence[Any], site: Site) -> Day:
    plot, day, model, simulated, midday, p90, hours, onset, *rest = row
    onset = onset and site.local(onset)
    return Day(
        plot, date.fromisoformat(day), model, bool(simulated), midday, p90, hours, onset, *rest
    )


class _Row(NamedTuple):
    at: int
    stream_id: int
    model: str | None
    simulated: bool
    wilt: float | None
    timed: bool
    disputed: bool
    missed: bool


def refresh_days(store: Store) -> bool:
    """Bring every day up to date. Return whether any was not."""
    changed = False
    while refresh_some_days(store):
        changed = True
    return changed


def refresh_some_days(store: Store) -> bool:
    """Do one short commit's worth. Return whether there was anything to do."""
    if observe_site(store) == site_of(store) and not _stale_marks(store):
        return False
    with store.writing() as database:
        maker = _DayMaker(store, _settled_site(store))
        marks = _stale_marks(store)
        days = {
            (plot, maker.site.day_of(utc_day * DAY_S + second))
            for plot, utc_day in marks
            for second in (0, DAY_S - 1)
        }
        for plot, day in sorted(days):
            database.execute("DELETE FROM days WHERE plot = ? AND day = ?", (plot, str(day)))
            database.executemany(
                "INSERT INTO days VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                list(maker.rows(plot, day)),
            )
        database.executemany("DELETE FROM stale_days WHERE plot = ? AND utc_day = ?", marks)
        if not _stale_marks(store) or not all_series(store):
            count_series(store)
        outdate_rankings(store)
    return True


def _stale_marks(store: Store) -> list[tuple[str, int]]:
    return store.rows("SELECT plot, utc_day FROM stale_days LIMIT ?", _MARKS_PER_COMMIT)


def _settled_site(store: Store) -> Site:
    """Take up what is now known of the site. If that is new, every day must be made again."""
    site = observe_site(store)
    if site != site_of(store):
        store.set_setting("site", msgspec.to_builtins(site))
        store.write(
            f"""INSERT OR IGNORE INTO stale_days
                SELECT plot, unixepoch(day) / {DAY_S} + shift.value
                FROM days, json_each('[-1, 0, 1]') AS shift"""
        )
    return site


class _DayMaker:
    def __init__(self, store: Store, site: Site) -> None:
        self._store = store
        self.site = site
        self._streams: dict[int, tuple[str, str, str | None]] = {}

    def rows(self, plot: str, day: date) -> Iterator[tuple[object, ...]]:
        rows = list(
            map(
                _Row._make,
                self._store.rows(
                    f"""SELECT {", ".join(_Row._fields)} FROM readings
                        WHERE current AND plot = ? AND at >= ? AND at < ?
                        ORDER BY at, stream_id, seq""",
                    *(plot, *self.site.bounds(day)),
                ),
            )
        )
        if not rows:
            return
        interval_s = self._interval_s(rows)
        expected = self.site.expected_slots(day, interval_s)
        excluded = excluded_periods(self._store, plot)
        series = {(row.model, row.simulated) for row in rows if row.wilt is not None}
        for model, simulated in series or {(None, min(row.simulated for row in rows))}:
            scored = [
                row
                for row in rows
                if row.wilt is not None and row.model == model and row.simulated == simulated
            ]
            usable, reason = self._usable(scored, excluded)
            scores = self._one_per_slot(usable)
            traits = day_traits(scores, interval_s, self.site.noon(day), self.site.daylight(day))
            note, counts = _note(traits, reason), (len(scores), max(len(scores), expected))
            yield plot, str(day), model or "", simulated, *traits, *counts, note
            if spells := list(wilted_spells(scores, interval_s)):
                raise_alert(self._store, day, self._alert(plot, spells[-1], usable[-1]))

    def _interval_s(self, rows: list[_Row]) -> int:
        """As the day shows it, if it has rows enough: an interval may be changed in mid-season."""
        times = list(dict.fromkeys(row.at for row in rows if row.stream_id == rows[-1].stream_id))
        schedule = self.site.schedule
        if len(times) >= (12 if schedule else 4):
            return usual_interval_s(times)
        return schedule.interval_s if schedule else _DEFAULT_INTERVAL_S

    def _usable(self, scored: list[_Row], excluded: list[range]) -> tuple[list[_Row], str | None]:
        """The rows that may enter a trait, and the chief reason that others may not."""
        timed = [row for row in scored if row.timed]
        if self._is_cloned(timed):
            return [], CLONED
        trusted = [row for row in timed if not row.disputed]
        usable = [row for row in trusted if not any(row.at in period for period in excluded)]
        losses = {
            "the clock was not synced": len(scored) - len(timed),
            CLONED: len(timed) - len(trusted),
            "excluded": len(trusted) - len(usable),
        }
        return usable, max(losses, key=losses.__getitem__) if len(usable) < len(scored) else None

    def _is_cloned(self, rows: list[_Row]) -> bool:
        """Whether two boards shot side by side under one name, rather than one after the other."""
        streams = {row.stream_id for row in rows}
        if len(streams) < 2:
            return False
        times: dict[tuple[str, str], list[int]] = defaultdict(list)
        for row in rows:
            _, camera, board = self._stream(row.stream_id)
            if board is not None:
                times[camera, board].append(row.at)
        return any(
            one[0] == other[0]
            and max(times[one][0], times[other][0]) < min(times[one][-1], times[other][-1])
            for one, other in combinations(times, 2)
        )

    def _one_per_slot(self, rows: list[_Row]) -> list[Score]:
        """Of one camera's frames in a slot the last counts. Cameras on one plot are averaged."""
        slots: dict[int, dict[str, Any]] = defaultdict(dict)
        for row in rows:
            slots[row.at][self._stream(row.stream_id)[1]] = row.wilt
        return [(at, sum(wilts.values()) / len(wilts)) for at, wilts in slots.items()]

    def _stream(self, id: int) -> tuple[str, str, str | None]:
        """Its field, its camera, and what stands for its board."""
        if id not in self._streams:
            [self._streams[id]] = self._store.rows(
                """SELECT field, camera, iif(from_folder, NULL, coalesce(board, name))
                   FROM streams WHERE id = ?""",
                id,
            )
        return self._streams[id]

    def _alert(self, plot: str, spell: list[Score], last: _Row) -> Alert:
        field, camera, _ = self._stream(last.stream_id)
        return Alert(
            field=field,
            camera=camera,
            plot=plot,
            since=moment(spell[0][0]),
            at=moment(spell[-1][0]),
            wilt=round(fmean([wilt for _, wilt in spell]), 2),
            frames=len(spell),
            model=last.model,
            simulated=bool(last.simulated),
        )


def _note(traits: Traits, reason: str | None) -> str | None:
    if traits.midday_mean is None:
        return reason or "too few frames at midday"
    if traits.p90 is None:
        return reason or "too few frames over the day"
    return None
