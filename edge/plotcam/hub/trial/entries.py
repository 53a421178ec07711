"""Assignments and events as people type them, on the command line, the page or the API.

Each is checked for slips, and whatever is stored, replaced or forgotten is said back in full.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from typing import Any, NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.assignments import Assignment, assignments, find_assignment, remove_assignment
from plotcam.hub.db.events import Event, EventKind, find_event, remove_event
from plotcam.hub.db.store import Store
from plotcam.hub.trial.assignments import assign, assignment_warning, in_season_since, local_time
from plotcam.hub.trial.dates import (
    DoubtfulDateError,
    check_date,
    check_period,
    check_takedown,
    date_warning,
)
from plotcam.hub.trial.events import exclusion_warning, log_event
from plotcam.hub.trial.names import UnknownNameError, check_names


class Entered(NamedTuple):
    id: int
    text: str
    warning: str | None


def enter_assignment(
    store: Store,
    camera: str,
    plot: str | None,
    since: datetime | None,
    board: str | None,
    view: str | None,
    *,
    is_new: bool,
    is_date_meant: bool,
) -> Entered:
    if since and not is_date_meant:
        (check_date if plot else check_takedown)(store, since)
    if not is_new:
        check_names(store, camera, plot, since, board)
    season = in_season_since(store, since)
    with store.writing():
        earlier = assignments(season, camera)
        made = find_assignment(store, assign(store, camera, plot, since, board, view))
        replaced = set(earlier) - set(assignments(season, camera))
    text = _assignment_text(store, made) + "".join(
        f", and no longer {_where(one)}" for one in replaced if one.plot != plot
    )
    return Entered(made.id, text, assignment_warning(store, made))


def enter_event(
    store: Store,
    kind: EventKind,
    start: date,
    end: date | None,
    *,
    is_date_meant: bool,
    **details: Any,
) -> Entered:
    if not is_date_meant:
        check_period(store, start, end)
    id = log_event(store, kind, start, end, **details)
    warning = exclusion_warning(store, id) if kind == EventKind.EXCLUDE else None
    if not (warning or is_date_meant):
        warning = date_warning(store, start)
    return Entered(id, _event_text(store, find_event(store, id)), warning)


def forget_assignment(store: Store, id: int) -> str:
    """Return all that it said, by which it can be given again."""
    text = _assignment_text(store, find_assignment(store, id))
    remove_assignment(store, id)
    return text


def forget_event(store: Store, id: int) -> str:
    """Return all that it said, by which it can be logged again."""
    text = _event_text(store, find_event(store, id))
    remove_event(store, id)
    return text


@contextmanager
def telling_how_to_insist(*, on_name: str = "", on_date: str) -> Iterator[None]:
    """Each interface has its own way."""
    try:
        yield
    except (UnknownNameError, DoubtfulDateError) as error:
        way = on_name if isinstance(error, UnknownNameError) else on_date
        raise PlotcamError(f"{error}. If you mean it, {way}") from error


def _assignment_text(store: Store, one: Assignment) -> str:
    who = f"The view {one.view} of {one.camera}" if one.view else one.camera
    board = f" (board {one.board})" if one.board else ""
    when = local_time(store, one.since) if one.since else "the season's start"
    return f"{who}{board} is {_where(one)} from {when}"


def _where(one: Assignment) -> str:
    return f"on plot {one.plot}" if one.plot else "taken down"


def _event_text(store: Store, one: Event) -> str:
    parts = (
        one.kind.capitalize(),
        " to ".join(local_time(store, at) for at in (one.start, one.end) if at),
        one.plot and f"plot {one.plot}",
        one.treatment and f"treatment {one.treatment}",
        None if one.amount_mm is None else f"{one.amount_mm:g} mm",
        one.note and f"“{one.note}”",
    )
    return ", ".join(filter(None, parts))
