"""The trial: its plots, where its cameras stand, and its diary."""

from fastapi import APIRouter
from pydantic import BaseModel

from plotcam.hub.db import assignments, events
from plotcam.hub.db.plots import Plot
from plotcam.hub.trial.assignments import assign
from plotcam.hub.trial.events import log_event
from plotcam.hub.trial.layout import plots
from plotcam.hub.web.parameters import Instant, RowId, TheStore

router = APIRouter(prefix="/api/v1", tags=["Trial"])


class Created(BaseModel):
    id: int


class NewAssignment(BaseModel):
    camera: str
    plot: str | None
    since: Instant | None = None
    board: str | None = None
    view: str | None = None


class NewEvent(BaseModel):
    kind: events.EventKind
    start: Instant
    end: Instant | None = None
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
    """Put a camera on a plot, or with a null plot take it down. Past readings follow."""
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
    """Log an event for a plot, a treatment or the whole field. An exclusion with no end lasts."""
    id = log_event(store, **dict(new))
    return Created(id=id)


@router.delete("/events/{id}", status_code=204)
def remove_event(store: TheStore, id: RowId) -> None:
    """Take an event back."""
    events.remove_event(store, id)
