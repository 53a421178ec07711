"""The trial: its plots, where its cameras stand, and its diary."""

from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, PlainValidator, TypeAdapter

from plotcam.hub.db import assignments, events
from plotcam.hub.db.plots import Plot
from plotcam.hub.trial.entries import enter_assignment, enter_event, telling_how_to_insist
from plotcam.hub.trial.layout import plots
from plotcam.hub.web.parameters import Body, GivenDay, Instant, RowId, TheStore

router = APIRouter(prefix="/api/v1", tags=["Trial"])


def _day_or_instant(value: object) -> object:
    """By its length, since either type would take midnight for one of its own."""
    is_day = isinstance(value, str) and len(value) <= len("2026-08-13")
    return (_DAY if is_day else _INSTANT).validate_python(value)


_DAY, _INSTANT = TypeAdapter[date](GivenDay), TypeAdapter[datetime](Instant)
DayOrInstant = Annotated[
    datetime | date, PlainValidator(_day_or_instant, json_schema_input_type=datetime | date)
]


class Created(BaseModel):
    id: int


class Stored(Created):
    warning: str | None  # what it does that may not have been meant


class NewAssignment(Body):
    camera: str
    plot: str | None
    since: Instant | None = None
    board: str | None = None
    view: str | None = None
    is_new: bool = False  # the names are meant, though the hub does not know them
    is_date_meant: bool = False  # though it is far from the season


class NewEvent(Body):
    kind: events.EventKind
    start: DayOrInstant
    end: DayOrInstant | None = None
    plot: str | None = None
    treatment: str | None = None
    amount_mm: float | None = None
    note: str = ""
    is_date_meant: bool = False


@router.get("/plots")
def get_plots(store: TheStore) -> list[Plot]:
    """Every plot, in walking order."""
    return plots(store)


@router.get("/assignments")
def get_assignments(store: TheStore) -> list[assignments.Assignment]:
    """Which camera has stood on which plot since when."""
    return assignments.assignments(store)


@router.post("/assignments", status_code=201)
def add_assignment(store: TheStore, new: NewAssignment) -> Stored:
    """Put a camera on a plot, past readings included; or on null, by default from now."""
    with telling_how_to_insist(on_name="set is_new", on_date="set is_date_meant"):
        id, _, warning = enter_assignment(store, **dict(new))
    return Stored(id=id, warning=warning)


@router.delete("/assignments/{id}", status_code=204)
def remove_assignment(store: TheStore, id: RowId) -> None:
    """Take an assignment back."""
    assignments.remove_assignment(store, id)


@router.get("/events")
def get_events(store: TheStore) -> list[events.Event]:
    """Irrigation, rain, notes and excluded periods."""
    return events.events(store)


@router.post("/events", status_code=201)
def add_event(store: TheStore, new: NewEvent) -> Stored:
    """Log an event for a plot, a treatment or the whole field. With no end, it excludes a day."""
    with telling_how_to_insist(on_date="set is_date_meant"):
        id, _, warning = enter_event(store, **dict(new))
    return Stored(id=id, warning=warning)


@router.delete("/events/{id}", status_code=204)
def remove_event(store: TheStore, id: RowId) -> None:
    """Take an event back."""
    events.remove_event(store, id)
