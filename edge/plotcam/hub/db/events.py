"""Irrigation, rain, notes, and periods to leave out of every trait."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.outdated import discard_rankings, mark_period
from plotcam.hub.db.seasons import Season, in_season_of, season_bounds, season_id
from plotcam.hub.db.store import Store
from plotcam.hub.times import PLAUSIBLE_TIMES, as_written, epoch, moment

if TYPE_CHECKING:
    from plotcam.hub.db.plots import Plot

# These take a plot and `season_bounds`. An event with no end is of the season of its start.
_IN_SEASON = "start_at < ?4 AND coalesce(end_at > ?3, start_at >= ?3)"
_APPLIES_TO_PLOT = """(plot IS NULL OR plot = ?1) AND (treatment IS NULL
    OR treatment = (SELECT treatment FROM plots WHERE id = ?1 AND season_id = ?2) COLLATE NOCASE)"""


class EventKind(StrEnum):
    IRRIGATION = "irrigation"
    RAIN = "rain"
    EXCLUDE = "exclude"
    NOTE = "note"


@dataclass(frozen=True)
class Event:
    """With neither a plot nor a treatment, it holds for the whole field."""

    id: int
    kind: EventKind
    start: datetime
    end: datetime | None
    plot: str | None
    treatment: str | None
    amount_mm: float | None
    note: str

    def applies_to(self, plot: "Plot") -> bool:
        treatments = {(name or "").lower() for name in (self.treatment, plot.treatment)}
        return self.plot in (None, plot.id) and (not self.treatment or len(treatments) == 1)


def events(store: Store, plot: str | None = None) -> list[Event]:
    condition = f"{_IN_SEASON} AND (?1 IS NULL OR {_APPLIES_TO_PLOT})"
    return _select(store, condition, plot, *season_bounds(store))


def find_event(store: Store, id: int) -> Event:
    if not (found := _select(store, "id = ?", id)):
        raise PlotcamError(f"there is no event {id}")
    return found[0]


def excluded_periods(store: Store, plot: str, season: Season) -> list[range]:
    """Release 0.1.0 stored exclusions with no end, which last all season."""
    return [
        range(start, end or PLAUSIBLE_TIMES.stop)
        for start, end in store.rows(
            f"""SELECT start_at, end_at FROM events
                WHERE kind = 'exclude' AND {_IN_SEASON} AND {_APPLIES_TO_PLOT}""",
            (plot, season.id, season.times.start, season.times.stop),
        )
    ]


def excludes_readings(store: Store, id: int) -> bool:
    """Whether an exclusion covers any reading."""
    [(start, end, plot, treatment)] = store.rows(
        "SELECT start_at, end_at, plot, treatment FROM events WHERE id = ?", (id,)
    )
    query = """SELECT 1 FROM readings WHERE current AND plot IN (
            SELECT plot FROM days WHERE ?3 IS NULL
            UNION SELECT plot FROM stale_days WHERE ?3 IS NULL UNION SELECT ?3
        ) AND at >= ?1 AND at < ?2 AND (?4 IS NULL OR plot IN (
            SELECT id FROM plots WHERE season_id = ?5 AND treatment = ?4 COLLATE NOCASE
        )) LIMIT 1"""
    season = season_id(in_season_of(store, start))
    return bool(store.value(query, (start, end, plot, treatment, season)))


def add_event(
    store: Store,
    kind: EventKind,
    start: datetime,
    end: datetime | None,
    *,
    plot: str | None,
    treatment: str | None,
    amount_mm: float | None,
    note: str,
) -> int:
    """The very same event, logged again, is the one that is there."""
    values = EventKind(kind).value, epoch(start), epoch(end), plot, treatment, amount_mm, note
    with store.writing():
        if same := store.value(
            """SELECT id FROM events
               WHERE (kind, start_at, end_at, plot, treatment, amount_mm, note)
               IS (?, ?, ?, ?, ?, ?, ?)""",
            values,
        ):
            return int(same)
        [(id,)] = store.write(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            (*values, as_written(start), end and as_written(end)),
        )
        _outdate_exclusions(store, "id = ?", id)
        discard_rankings(store)  # water bears on the season's traits
    return int(id)


def remove_event(store: Store, id: int) -> None:
    with store.writing():
        _outdate_exclusions(store, "id = ?", find_event(store, id).id)
        store.write("DELETE FROM events WHERE id = ?", (id,))
        discard_rankings(store)


def outdate_treatment_exclusions(store: Store) -> None:
    """For when the layout changes, and with it the plots that a treatment has."""
    _outdate_exclusions(store, "treatment IS NOT NULL")


def outdate_season_bound_exclusions(store: Store) -> None:
    """For when seasons change. Each has its own treatments, and ends what has no end of its own."""
    _outdate_exclusions(store, "(treatment IS NOT NULL OR end_at IS NULL)")


def _select(store: Store, condition: str, *parameters: object) -> list[Event]:
    return [
        Event(id, EventKind(kind), moment(start), moment(end), *rest)
        for id, kind, start, end, *rest in store.rows(
            f"""SELECT id, kind, start_at, end_at, plot, treatment, amount_mm, note FROM events
                WHERE {condition} ORDER BY start_at""",
            parameters,
        )
    ]


def _outdate_exclusions(store: Store, condition: str, *parameters: object) -> None:
    for start, end, plot in store.rows(
        f"SELECT start_at, end_at, plot FROM events WHERE kind = 'exclude' AND {condition}",
        parameters,
    ):
        mark_period(store, start, end or PLAUSIBLE_TIMES.stop, plot)
        discard_rankings(store)
