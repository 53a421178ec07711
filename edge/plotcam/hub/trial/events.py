"""The trial's diary: irrigation, rain, notes, and periods to leave out of every trait."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from plotcam.core.errors import PlotcamError
from plotcam.hub.analysis.staleness import forget_rankings, mark_period_stale
from plotcam.hub.store import Store, epoch, moment
from plotcam.hub.trial.assignments import PLAUSIBLE_TIMES, Placement

MAX_NOTE_CHARS = 500
MAX_AMOUNT_MM = 2000

_APPLIES_TO_PLOT = """(plot IS NULL OR plot = ?1)
    AND (treatment IS NULL OR treatment = (SELECT treatment FROM plots WHERE id = ?1)
        COLLATE NOCASE)"""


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


def events(store: Store, plot: str | None = None) -> list[Event]:
    return [
        Event(id, EventKind(kind), moment(start), moment(end), *rest)
        for id, kind, start, end, *rest in store.rows(
            f"SELECT * FROM events WHERE ?1 IS NULL OR {_APPLIES_TO_PLOT} ORDER BY start_at", plot
        )
    ]


def excluded_periods(store: Store, plot: str) -> list[range]:
    """An exclusion with no end lasts for ever, as for a plot that was lost."""
    return [
        range(start, end or PLAUSIBLE_TIMES.stop)
        for start, end in store.rows(
            f"SELECT start_at, end_at FROM events WHERE kind = 'exclude' AND {_APPLIES_TO_PLOT}",
            plot,
        )
    ]


def log_event(
    store: Store,
    kind: EventKind,
    start: datetime,
    end: datetime | None = None,
    *,
    plot: str | None = None,
    treatment: str | None = None,
    amount_mm: float | None = None,
    note: str = "",
) -> int:
    if any(epoch(at) not in PLAUSIBLE_TIMES for at in (start, end or start)):
        raise PlotcamError("an event's year is between 1971 and 2170")
    if end and end <= start:
        raise PlotcamError("an event must end after it starts")
    if amount_mm is not None and not 0 <= amount_mm <= MAX_AMOUNT_MM:
        raise PlotcamError(f"an amount is between 0 and {MAX_AMOUNT_MM} mm")
    if len(note) > MAX_NOTE_CHARS:
        raise PlotcamError(f"a note may have {MAX_NOTE_CHARS} characters at most")
    plot = plot and Placement(store).resolve(plot)
    _check_scope(store, plot, treatment)
    with store.writing():
        [(id,)] = store.write(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            *(EventKind(kind).value, epoch(start), epoch(end), plot, treatment, amount_mm, note),
        )
        outdate_excluded_days(store, "id = ?", id)
    return int(id)


def remove_event(store: Store, id: int) -> None:
    with store.writing():
        outdate_excluded_days(store, "id = ?", id)
        if not store.write("DELETE FROM events WHERE id = ? RETURNING id", id):
            raise PlotcamError(f"there is no event {id}")


def outdate_excluded_days(store: Store, condition: str, *parameters: object) -> None:
    for start, end, plot in store.rows(
        f"SELECT start_at, end_at, plot FROM events WHERE kind = 'exclude' AND {condition}",
        *parameters,
    ):
        mark_period_stale(store, start, end or PLAUSIBLE_TIMES.stop, plot)
        forget_rankings(store)


def _check_scope(store: Store, plot: str | None, treatment: str | None) -> None:
    """A misspelt name would exclude nothing, and nobody would notice."""
    if plot is not None and not store.value(
        """SELECT EXISTS (SELECT 1 FROM plots WHERE id = ?1)
               OR EXISTS (SELECT 1 FROM readings WHERE plot = ?1 AND current)""",
        plot,
    ):
        raise PlotcamError(f"there is no plot {plot!r}")
    if treatment is not None and not store.value(
        "SELECT 1 FROM plots WHERE treatment = ? COLLATE NOCASE LIMIT 1", treatment
    ):
        raise PlotcamError(f"no plot has the treatment {treatment!r}")
