"""The trial: its plots, where its cameras stand, and its diary."""

from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, PlainValidator, TypeAdapter

from plotcam.hub.db import assignments, events
from plotcam.hub.db.plots import Plot
from plotcam.hub.trial.assignments import assign
from plotcam.hub.trial.events import log_event
from plotcam.hub.trial.layout import plots
from plotcam.hub.trial.names import check_names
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


class NewAssignment(Body):
    camera: str
    plot: str | None
    since: Instant | None = None
    board: str | None = None
    view: str | None = None
    is_new: bool = False  # the names are meant, though the hub does not know them


class NewEvent(Body):
    kind: events.EventKind
    start: DayOrInstant
    end: DayOrInstant | None = None
    plot: str | None = None
    treatment: str | None = None
    amount_mm: float | None = None
    note: str = ""


@router.get("/plots")
def get_plots(store: TheStore) -> list[Plot]:
    """Every plot, in walking order."""
    return plots(store)


@router.get("/assignments")
def get_assignments(store: TheStore) -> list[assignments.Assignment]:
    """Which camera has stood on which plot since when."""
    return assignments.assignments(store)


@router.post("/assignments", status_code=201)
def add_assignment(store: TheStore, new: NewAssignment) -> Created:
    """Put a camera on a plot, past readings included; or on null, by default from now."""
    if not new.is_new:
        check_names(store, new.camera, new.plot, new.since, new.board)
    id = assign(store, new.camera, new.plot, new.since, new.board, new.view)
    return Created(id=id)


@router.delete("/assignments/{id}", status_code=204)
def remove_assignment(store: TheStore, id: RowId) -> None:
    """Take an assignment back."""
    assignments.remove_assignment(store, id)


@router.get("/events")
def get_events(store: TheStore) -> list[events.Event]:
    """Irrigation, rain, notes and excluded periods."""
    return events.events(store)


@router.post("/events", status_code=201)
def add_event(store: TheStore, new: NewEvent) -> Created:
    """Log an event for a plot, a treatment or the whole field. With no end, it excludes a day."""
    id = log_event(store, **dict(new))
    return Created(id=id)


@router.delete("/events/{id}", status_code=204)
def remove_event(store: TheStore, id: RowId) -> None:
    """Take an event back."""
    events.remove_event(store, id)
