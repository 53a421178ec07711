"""Each plot's traits, day by day, and which of those days are due to be made again.

Days are read within the season in view.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from plotcam.hub.db.outdated import mark_every_day, outdate_rankings
from plotcam.hub.db.seasons import in_season, season_id, season_in_view, seasons
from plotcam.hub.db.store import Store

_SELECT = """
    SELECT plot, day, nullif(model, ''), simulated, midday_mean, p90, hours_wilted, onset,
        morning_mean,
        round((
            SELECT midday_mean FROM days AS before
            WHERE (plot, day, model, simulated)
                = (days.plot, date(days.day, '-1 day'), days.model, days.simulated)
        ) - morning_mean, 3),
        usable, expected, note, stormy, cover_pct
    FROM days"""

_TRAIT_COLUMNS = ("midday_mean", "p90", "hours_wilted", "morning_mean")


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
    stormy: int  # frames that were left out for wind or rain
    cover_pct: float | None


class NewDay(NamedTuple):
    """A Day as it is stored."""

    model: str  # empty if no reading names one
    simulated: bool
    midday_mean: float | None
    p90: float | None
    hours_wilted: float | None
    onset: int | None
    morning_mean: float | None
    usable: int
    expected: int
    note: str | None
    midday_coverage: float  # the share of those hours that lie near a usable frame
    stormy: int
    cover_pct: float | None
    hourly: bytes  # see `analysis.traits.hourly_means`
    last_at: int | None  # of the last slot that counts
    last_wilt: float | None


_INSERT = f"""INSERT INTO days (plot, day, {", ".join(NewDay._fields)})
    VALUES (?, ?{", ?" * len(NewDay._fields)})"""


class UnrankedDay(NamedTuple):
    """A Day of a plot-day that has no value of a trait by the scores that are ranked."""

    plot: str
    day: str  # ISO
    model: str
    simulated: bool
    value: float | None
    note: str | None


class CourseDay(msgspec.Struct, gc=False):
    """What the season's traits need of a Day. Too many for the garbage collector to track."""

    midday_mean: float | None
    morning_mean: float | None
    hours_wilted: float | None
    onset: int | None
    cover_pct: float | None
    hourly: bytes
    usable: int
    expected: int
    stormy: int


class LatestScore(NamedTuple):
    at: datetime
    wilt: float
    day: Day
    day_before: Day | None


class ScoreSet(NamedTuple):
    """Scores that may be pooled: one model's, and either all real or all simulated."""

    model: str
    simulated: bool
    days: int  # plot-days with a midday mean


class StaleDay(NamedTuple):
    plot: str
    utc_day: int  # since 1970


def plot_days(store: Store, plot: str, zone: tzinfo) -> list[Day]:
    """By every model."""
    query = f"{_SELECT} WHERE plot = ? AND day BETWEEN ? AND ? ORDER BY day"
    rows = store.rows(query, (plot, *_period(store)))
    return [_day(row, zone) for row in rows]


def latest_score(store: Store, plot: str, scores: ScoreSet, zone: tzinfo) -> LatestScore | None:
    """The last that counts, by whichever model gave it; if several did, by that of `scores`."""
    rows = store.rows(
        """SELECT day, model, last_at, last_wilt FROM days
           WHERE plot = ? AND day BETWEEN ? AND ? AND +simulated = ? AND last_at NOT NULL
           ORDER BY day DESC, last_at DESC, model = ? DESC LIMIT 1""",
        (plot, *_period(store), scores.simulated, scores.model),
    )
    for day, model, at, wilt in rows:
        query = f"""{_SELECT} WHERE plot = ?1 AND day IN (?2, date(?2, '-1 day'))
            AND +model = ?3 AND +simulated = ?4 ORDER BY day DESC"""
        last, *before = (
            _day(row, zone) for row in store.rows(query, (plot, day, model, scores.simulated))
        )
        return LatestScore(datetime.fromtimestamp(at, zone), wilt, last, next(iter(before), None))
    return None


def stream_days(
    store: Store,
    zone: tzinfo,
    since: date | None = None,
    until: date | None = None,
    *,
    plot: str | None = None,
    model: str | None = None,
) -> Iterator[Day]:
    """By plot and day, in constant memory."""
    # Not `?4 IS NULL OR ...`, which would read every plot's days to find one's.
    of_plot = "?4 IS NULL" if plot is None else "plot = ?4"
    rows = store.stream(
        f"""{_SELECT} WHERE +day BETWEEN ?1 AND ?2 AND (?3 IS NULL OR model = ?3) AND {of_plot}
            ORDER BY plot, day""",
        (*_period(store, since, until), model, plot),
    )
    return (_day(row, zone) for row in rows)


def trait_values(
    store: Store, trait: str, scores: ScoreSet, since: date | None, until: date | None
) -> list[tuple[str, str, float, float, float]]:
    """Plot, ISO day, value, midday mean or 0, and the share of the trait's hours with frames."""
    coverage = "midday_coverage" if trait == "midday_mean" else "1.0 * usable / expected"
    return store.rows(
        f"""SELECT plot, day, {_trait_column(trait)}, coalesce(midday_mean, 0), {coverage} FROM days
            WHERE +day BETWEEN ?1 AND ?2 AND {_has_value(trait)}  -- a scan beats any index""",
        (*_period(store, since, until), scores.model, scores.simulated),
    )


def unranked_days(
    store: Store, trait: str, scores: ScoreSet | None, since: date | None, until: date | None
) -> list[UnrankedDay]:
    """By every model, and in order, those of each plot-day that `trait_values` lacks."""
    rows = store.rows(
        f"""SELECT plot, day, model, simulated, {_trait_column(trait)}, note FROM days AS other
            WHERE +day BETWEEN ?1 AND ?2 AND ({_has_value(trait)}) IS NOT TRUE AND NOT EXISTS (
                SELECT 1 FROM days
                WHERE plot = other.plot AND day = other.day AND {_has_value(trait)}
            ) ORDER BY plot, day""",
        (*_period(store, since, until), scores and scores.model, scores and scores.simulated),
    )
    return list(map(UnrankedDay._make, rows))


def season_courses(
    store: Store, scores: ScoreSet, since: date | None, until: date | None
) -> dict[str, dict[date, CourseDay]]:
    """By plot, and in order of day: those with a frame that was scored in time."""
    rows = store.rows(
        f"""SELECT plot, day, {", ".join(CourseDay.__struct_fields__)} FROM days
            WHERE +day BETWEEN ? AND ? AND +model = ? AND +simulated = ? AND usable + stormy > 0
            ORDER BY plot, day""",
        (*_period(store, since, until), scores.model, scores.simulated),
    )
    return {
        plot: {date.fromisoformat(row[1]): CourseDay(*row[2:]) for row in own}
        for plot, own in groupby(rows, itemgetter(0))
    }


def stormy_frames(
    store: Store, scores: ScoreSet, since: date | None, until: date | None
) -> dict[str, int]:
    """How many were left out for wind or rain, by ISO day."""
    query = """SELECT day, sum(stormy) FROM days WHERE stormy > 0
        AND day BETWEEN ? AND ? AND +model = ? AND +simulated = ? GROUP BY day"""
    return dict(store.rows(query, (*_period(store, since, until), scores.model, scores.simulated)))


def values_of_day(
    store: Store, day: date, trait: str, scores: ScoreSet | None
) -> dict[str, tuple[float | None, str | None, str | None]]:
    """Each plot's value, note and model. A plot with no usable frame is there for its note."""
    rows = store.rows(
        f"""SELECT plot, {_trait_column(trait)}, note, nullif(model, '') FROM days
            WHERE day = ? AND simulated = ? AND (model = ? OR usable = 0) ORDER BY usable""",
        (str(day), bool(scores and scores.simulated), scores and scores.model),
    )
    return {plot: (value, note, model) for plot, value, note, model in rows}


def scored_period(store: Store) -> tuple[date | None, date | None]:
    """The first and last day with a usable frame."""
    query = "SELECT day FROM days WHERE day BETWEEN ? AND ? AND usable > 0 ORDER BY day {} LIMIT 1"
    first, last = (store.value(query.format(order), _period(store)) for order in ("ASC", "DESC"))
    return first and date.fromisoformat(first), last and date.fromisoformat(last)


def days_with_readings(store: Store, *, simulated: bool) -> list[date]:
    """In order. Those that have only simulated readings count if `simulated`."""
    rows = store.rows(
        """WITH RECURSIVE seen (day) AS (  -- hops along the index from each day to the next
               SELECT date(?1, '-1 day') UNION ALL
               SELECT (
                   SELECT day FROM days WHERE day > seen.day AND day <= ?2 AND +simulated <= ?3
                   ORDER BY day LIMIT 1
               ) FROM seen WHERE day NOT NULL
           ) SELECT day FROM seen WHERE day >= ?1""",
        (*_period(store), simulated),
    )
    return [date.fromisoformat(day) for (day,) in rows]


def counted_score_sets(
    store: Store, since: date | None = None, until: date | None = None
) -> list[ScoreSet]:
    """Real ones first, then the fullest, then the one whose last day was scored last."""
    if since or until:
        return _score_sets(store, since, until)
    by_season = store.setting("score_sets") or {}
    kept = by_season.get(str(season_id(store)))
    return _score_sets(store) if kept is None else [ScoreSet(*row) for row in kept]


def stale_days(store: Store, limit: int) -> list[StaleDay]:
    rows = store.rows("SELECT plot, utc_day FROM stale_days LIMIT ?", (limit,))
    return list(map(StaleDay._make, rows))


def replace_days(
    store: Store, days: Mapping[tuple[str, date], Iterable[NewDay]], done: Iterable[StaleDay]
) -> None:
    """Store all that each plot and day now has, and clear the marks that called for it."""
    with store.writing():
        keys = [(plot, str(day)) for plot, day in days]
        store.write_many("DELETE FROM days WHERE plot = ? AND day = ?", keys)
        store.write_many(
            _INSERT,
            [(plot, str(day), *row) for (plot, day), rows in days.items() for row in rows],
        )
        store.write_many("DELETE FROM stale_days WHERE plot = ? AND utc_day = ?", done)
        # Counting reads every day, so it waits until the last stale one is made.
        if not stale_days(store, 1) or not counted_score_sets(store):
            count_score_sets(store)
        outdate_rankings(store)


def change_site(store: Store, site: msgspec.Struct) -> None:
    """Note the zone and place by which the season's days are made now, which outdates them."""
    with store.writing():
        season, text = season_in_view(store), msgspec.json.encode(site).decode()
        store.write("UPDATE seasons SET site = ? WHERE id = ?", (text, season.id))
        mark_every_day(store, season.first_day, season.last_day)
        outdate_rankings(store)


def count_score_sets(store: Store) -> None:
    """Keep each season's, since every page asks for them."""
    by_season = {one.id: _score_sets(in_season(store, one.id)) for one in seasons(store)}
    store.set_setting("score_sets", by_season)


def _score_sets(
    store: Store, since: date | None = None, until: date | None = None
) -> list[ScoreSet]:
    # Beside `max`, SQLite takes `plot` and `last_at` from the row that has it.
    rows = store.rows(
        """SELECT model, simulated, count FROM (
               SELECT model, simulated, count(midday_mean) AS count, plot, last_at, max(day)
               FROM days WHERE usable > 0 AND +day BETWEEN ? AND ? GROUP BY simulated, model
           ) AS sets ORDER BY simulated, count DESC, (
               SELECT max(id) FROM readings
               WHERE current AND plot = sets.plot AND at = last_at AND model = sets.model
           ) DESC""",
        _period(store, since, until),
    )
    return [ScoreSet(model, bool(simulated), count) for model, simulated, count in rows]


def _has_value(trait: str) -> str:
    """By the model ?3, where `simulated` is ?4."""
    return f"{_trait_column(trait)} NOT NULL AND +model = ?3 AND +simulated = ?4"


def _trait_column(trait: str) -> str:
    if trait not in _TRAIT_COLUMNS:
        raise ValueError(f"days have no trait {trait!r}")
    return trait


def _period(store: Store, since: date | None = None, until: date | None = None) -> tuple[str, str]:
    first, last = season_in_view(store).period(since, until)
    return str(first), str(last)


def _day(row: Sequence[Any], zone: tzinfo) -> Day:
    plot, day, model, simulated, midday, p90, hours, onset, *rest = row
    onset = onset and datetime.fromtimestamp(onset, zone)
    return Day(
        plot, date.fromisoformat(day), model, bool(simulated), midday, p90, hours, onset, *rest
    )
