"""Telling the hub about the trial: its layout, where cameras stand, and what happened when."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from fastapi import APIRouter, File, Form, Response, UploadFile
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, NaiveDatetime

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.read import Upload
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db import assignments, events
from plotcam.hub.db.cameras import every_camera_name
from plotcam.hub.db.plots import layout
from plotcam.hub.db.store import Store
from plotcam.hub.imports.plots import import_layout
from plotcam.hub.times import PLAUSIBLE_TIMES, epoch
from plotcam.hub.trial.assignments import assign
from plotcam.hub.trial.events import log_event
from plotcam.hub.trial.location import known_zone, set_timezone
from plotcam.hub.web.parameters import MayBeBlank, RowId, Text, TheStore
from plotcam.hub.web.rendering import render, sentence

router = APIRouter(prefix="/setup")

MAX_LAYOUT_BYTES = 20_000_000
UPLOAD_LIMITS_BYTES = {f"{router.prefix}/layout": MAX_LAYOUT_BYTES}

LocalTime = Annotated[NaiveDatetime | None, MayBeBlank]


class LayoutForm(BaseModel):
    file: UploadFile
    replace: bool = False
    sheet: Text = None
    # The headers of columns that are not recognised:
    plot: Text = None
    genotype: Text = None
    treatment: Text = None
    rep: Text = None
    block: Text = None
    row: Text = None
    column: Text = None


class AssignmentForm(BaseModel):
    camera: str
    plot: Text = None
    since: LocalTime = None
    board: Text = None
    view: Text = None


class EventForm(BaseModel):
    kind: events.EventKind
    start: NaiveDatetime
    end: LocalTime = None
    plot: Text = None
    treatment: Text = None
    amount_mm: Annotated[float | None, MayBeBlank] = None
    note: str = ""


@router.get("")
def setup_page(store: TheStore, saved: Text = None) -> Response:
    return _page(store, saved=saved)


@router.post("/layout")
def upload_layout(store: TheStore, form: Annotated[LayoutForm, File()]) -> Response:
    return _change(store, "layout", lambda: _import_layout(store, form), dict(form))


@router.post("/cameras")
def assign_camera(store: TheStore, form: Annotated[AssignmentForm, Form()]) -> Response:
    def change() -> None:
        since = form.since and _in_field(store, form.since)
        assign(store, form.camera.strip(), form.plot, since, form.board, form.view)

    return _change(store, "cameras", change, form.model_dump(mode="json"))


@router.post("/cameras/{id}/remove")
def remove_assignment(store: TheStore, id: RowId) -> Response:
    return _change(store, "cameras", lambda: assignments.remove_assignment(store, id), {})


@router.post("/diary")
def add_event(store: TheStore, form: Annotated[EventForm, Form()]) -> Response:
    def log() -> None:
        start, end = _in_field(store, form.start), form.end and _in_field(store, form.end)
        details = form.model_dump(exclude={"kind", "start", "end"})
        log_event(store, form.kind, start, end, **details)

    return _change(store, "diary", log, form.model_dump(mode="json"))


@router.post("/diary/{id}/remove")
def remove_event(store: TheStore, id: RowId) -> Response:
    return _change(store, "diary", lambda: events.remove_event(store, id), {})


@router.post("/zone")
def change_zone(store: TheStore, zone: Annotated[str, Form()]) -> Response:
    def change() -> None:
        set_timezone(store, zone.strip())
        refresh_days(store)  # the very next form is read in this zone

    return _change(store, "zone", change, {"zone": zone})


def _change(
    store: Store, form: str, change: Callable[[], list[str] | None], entered: dict[str, object]
) -> Response:
    """Make a change, and show its notes; or show why not, and keep what was entered."""
    try:
        notes = change()
    except PlotcamError as error:
        return _page(
            store, status=400, errors={form: sentence(str(error))}, entered={form: entered}
        )
    if notes:
        return _page(store, saved=form, notes=notes)
    return RedirectResponse(f"{router.prefix}?saved={form}#{form}", 303)


def _page(store: Store, status: int = 200, **outcome: object) -> Response:
    plots = layout(store)
    return render(
        "setup",
        store,
        status=status,
        plots=plots,
        treatments=sorted({plot.treatment for plot in plots if plot.treatment}),
        cameras=every_camera_name(store),
        assignments=assignments.assignments(store),
        events=events.events(store)[::-1],
        zones=_zones(),
        **({"saved": None, "notes": [], "errors": {}, "entered": {}} | outcome),
    )


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())


def _import_layout(store: Store, form: LayoutForm) -> list[str]:
    headers = form.model_dump(exclude={"file", "replace", "sheet"}, exclude_none=True)
    file = Upload(form.file.filename or "the file", form.file.file.read())
    receipt = import_layout(store, file, headers, form.sheet, replace=form.replace)
    return [f"{label}: {text}." for label, text in receipt.lines()]


def _in_field(store: Store, at: datetime) -> datetime:
    if (zone := known_zone(store)) is None:
        raise PlotcamError("no camera has told the hub its time zone yet: set it below")
    if epoch(at.replace(tzinfo=zone)) not in PLAUSIBLE_TIMES:
        raise PlotcamError(f"the year {at.year} must be a slip")
    return at.replace(tzinfo=zone)
