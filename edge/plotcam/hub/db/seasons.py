"""Seasons: stretches of time that never overlap, each with a layout and assignments of its own.

A store has one season in view, by default the latest, and what it reads and writes of the
trial is that season's. Whatever has a time belongs to the season of that time.
"""

from dataclasses import dataclass
from datetime import date, timedelta

from plotcam.core.camera_folder import BETWEEN_SEASONS
from plotcam.hub.db.store import Store
from plotcam.hub.times import DAY_S, PLAUSIBLE_TIMES, moment

_END = PLAUSIBLE_TIMES.stop, moment(PLAUSIBLE_TIMES.stop).date().isoformat()
_DAYS_TO_RESUME = 7  # fewer, after a long pause, are a test on a bench

# A condition on `idc_ratings`, which takes `season_bounds`.
RATED_IN_SEASON = "coalesce(taken_at >= ?2 AND taken_at < ?3, idc_ratings.season_id = ?1)"


@dataclass(frozen=True)
class Season:
    id: int
    name: str | None  # None while it holds nothing
    is_named: bool  # by the user; otherwise after its year
    times: range  # Unix seconds
    first_day: date
    last_day: date
    whole_until: int  # no gap before this time divides it
    layout_at: int | None  # when its layout was first imported
    latitude: float | None  # as the user gave them
    longitude: float | None

    def period(self, since: date | None = None, until: date | None = None) -> tuple[date, date]:
        """The first and last of its days within a period; if there are none, out of order."""
        first, last = max(since or date.min, self.first_day), min(until or date.max, self.last_day)
        return (
            (first, last) if first <= last else (self.last_day + timedelta(days=1), self.last_day)
        )


class _SeasonView(Store):
    """Another store in all but the season: it shares that one's connections and transactions."""

    __slots__ = ("chosen_id",)

    def __init__(self, store: Store, chosen_id: int | None) -> None:
        self.__dict__ = store.__dict__
        self.chosen_id = chosen_id


def in_season(store: Store, id: int | None) -> Store:
    """The store, with that season in view; with None, whichever is the latest."""
    return _SeasonView(store, id)


def chosen_season_id(store: Store) -> int | None:
    return store.chosen_id if isinstance(store, _SeasonView) else None


def season_id(store: Store) -> int:
    """Of the season in view."""
    query = "SELECT id FROM seasons ORDER BY id IS ? DESC, start_at DESC LIMIT 1"
    return int(store.value(query, (chosen_season_id(store),)))


def seasons(store: Store) -> list[Season]:
    """The oldest first. There is always one."""
    return [
        Season(
            id,
            name,
            bool(is_named),
            range(start_at, end_at),
            date.fromisoformat(first_day),
            date.fromisoformat(end_day) - timedelta(days=1),
            *rest,
        )
        for id, name, is_named, start_at, end_at, first_day, end_day, *rest in store.rows(
            """SELECT id, name, is_named, start_at, lead(start_at, 1, ?) OVER by_time,
                   first_day, lead(first_day, 1, ?) OVER by_time,
                   whole_until, layout_at, latitude, longitude
               FROM seasons WINDOW by_time AS (ORDER BY start_at) ORDER BY start_at""",
            _END,
        )
    ]


def season_views(store: Store) -> list[Store]:
    """The store with each season in view, the oldest first."""
    return [in_season(store, season.id) for season in seasons(store)]


def season_in_view(store: Store) -> Season:
    id = season_id(store)
    return next(season for season in seasons(store) if season.id == id)


def season_bounds(store: Store) -> tuple[int, int, int]:
    """The id of the season in view, and the times at which it and the next start."""
    season = season_in_view(store)
    return season.id, season.times.start, season.times.stop


def in_season_of(store: Store, at: int) -> Store:
    """The store, with the season of that time in view."""
    query = "SELECT id FROM seasons WHERE start_at <= max(?, 0) ORDER BY start_at DESC LIMIT 1"
    return in_season(store, store.value(query, (at,)))


def active_days(store: Store) -> list[int]:
    """The UTC days, since 1970 and up to now, on which a frame was scored or a plot rated for IDC.

    Simulated frames count only while there is nothing else.
    """
    query = f"""
        SELECT utc_day FROM active_days WHERE field IN ('', ?1) AND simulated = ?2
        UNION SELECT taken_at / {DAY_S} FROM idc_ratings WHERE taken_at NOT NULL ORDER BY 1"""
    rows = store.rows(query, (store.field, False)) or store.rows(query, (store.field, True))
    tomorrow = store.now_s() // DAY_S + 1
    return [day for (day,) in rows if day <= tomorrow and day * DAY_S in PLAUSIBLE_TIMES]


def shooting_span(store: Store, season: Season) -> range | None:
    """The Unix seconds from the first to the last day on which one of its frames was scored."""
    days = list(_shooting_days(store, season))
    return range(days[0] * DAY_S, (days[-1] + 1) * DAY_S) if days else None


def finishes_at(store: Store) -> int:
    """When the season in view has long had no scored frame, or else when the next starts.

    Whoever has just brought an old season to the hub is still at work on it, and gets as long.
    """
    season, tomorrow = season_in_view(store), store.now_s() // DAY_S + 1
    heard = _shooting_days(store, season)
    days = [day for day in heard if day <= tomorrow]
    for count in range(len(days) - 1, 0, -1):
        is_after_pause = days[count] - days[count - 1] > BETWEEN_SEASONS.days
        if is_after_pause and len(days) - count < min(_DAYS_TO_RESUME, count):
            del days[count:]
    if not days:
        return season.times.stop
    quiet_since = max((days[-1] + 1) * DAY_S, min(heard.values()))
    return min(quiet_since + BETWEEN_SEASONS.days * DAY_S, season.times.stop)


def is_finished(store: Store) -> bool:
    """Of the season in view."""
    return finishes_at(store) <= store.now_s()


def seasons_under_way(store: Store) -> list[Store]:
    """With any that has yet to start."""
    return [season for season in season_views(store) if not is_finished(season)]


def _shooting_days(store: Store, season: Season) -> dict[int, int]:
    """The UTC days with a scored frame, in order, and when the hub first heard of each."""
    rows = store.rows(
        f"""SELECT utc_day, min(first_heard_at) FROM active_days
            WHERE field IN ('', ?) AND simulated = ?
            AND (utc_day + 1) * {DAY_S} > ? AND utc_day * {DAY_S} < ? GROUP BY 1 ORDER BY 1""",
        (store.field, not has_real_frames(store), season.times.start, season.times.stop),
    )
    return dict(rows)


def has_real_frames(store: Store) -> bool:
    """Whether one has been scored, in any season."""
    query = "SELECT 1 FROM active_days WHERE field IN ('', ?) AND NOT simulated LIMIT 1"
    return bool(store.value(query, (store.field,)))


def stored_site(store: Store) -> str | None:
    """The JSON of the zone and place that the days of the season in view were made with."""
    site: str | None = store.value("SELECT site FROM seasons WHERE id = ?", (season_id(store),))
    return site


def seasons_with_entries(store: Store) -> set[int]:
    """The ids of those that have a layout, an assignment, or a rating with no date."""
    query = """SELECT id FROM seasons
        WHERE EXISTS (SELECT 1 FROM plots WHERE season_id = seasons.id)
        UNION SELECT season_id FROM assignments
        UNION SELECT season_id FROM idc_ratings WHERE taken_at IS NULL"""
    return {id for (id,) in store.rows(query)}


def set_season_place(store: Store, latitude: float, longitude: float) -> None:
    store.write(
        "UPDATE seasons SET latitude = ?, longitude = ? WHERE id = ?",
        (latitude, longitude, season_id(store)),
    )
