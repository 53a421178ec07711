"""Telling the hub about the trial: its layout, where cameras stand, and what happened when."""

from datetime import datetime, time
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, NaiveDatetime, StringConstraints

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.headers import LAYOUT_COLUMNS
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db import assignments, events
from plotcam.hub.db.cameras import every_camera_name
from plotcam.hub.db.plots import layout, remembered_columns
from plotcam.hub.db.store import Store
from plotcam.hub.db.weather import last_weather_at
from plotcam.hub.imports.receipt import receipts
from plotcam.hub.times import PLAUSIBLE_TIMES, epoch, moment
from plotcam.hub.trial.assignments import assign, local_time, takeover_warning
from plotcam.hub.trial.events import exclusion_warning, log_event
from plotcam.hub.trial.location import known_zone, set_timezone
from plotcam.hub.trial.names import UnknownNameError, check_names, is_known_camera
from plotcam.hub.trial.seasons import season_names
from plotcam.hub.web.forms import done
from plotcam.hub.web.pages.imports import waiting_imports
from plotcam.hub.web.parameters import Day, GivenDay, MayBeBlank, RowId, Text, TheStore
from plotcam.hub.web.rendering import render

router = APIRouter(prefix="/setup")

_RECEIPTS_SHOWN = 10

TimeOfDay = Annotated[time | None, MayBeBlank]


class AssignmentForm(BaseModel):
    camera: Annotated[str, StringConstraints(strip_whitespace=True)]
    plot: Text = None
    since: Annotated[NaiveDatetime | None, MayBeBlank] = None
    board: Text = None
    view: Text = None
    is_new: bool = False


class EventForm(BaseModel):
    kind: events.EventKind
    start: GivenDay
    start_time: TimeOfDay = None
    end: Day = None
    end_time: TimeOfDay = None
    plot: Text = None
    treatment: Text = None
    amount_mm: Annotated[float | None, MayBeBlank] = None
    note: str = ""


@router.get("")
def setup_page(store: TheStore, waiting: Text = None) -> Response:
    plots = layout(store)
    return render(
        "setup",
        store,
        plots=plots,
        treatments=sorted({plot.treatment for plot in plots if plot.treatment}),
        cameras=every_camera_name(store),
        assignments=assignments.assignments(store),
        events=events.events(store)[::-1],
        zones=_zones(),
        last_weather=moment(last_weather_at(store, PLAUSIBLE_TIMES.stop)),
        seasons=season_names(store),
        layout_columns=[name for name in LAYOUT_COLUMNS if name != "range"],
        remembered=remembered_columns(store),
        receipts=receipts(store, _RECEIPTS_SHOWN),
        waiting=waiting_imports().get(waiting or ""),
    )


@router.post("/cameras")
def assign_camera(store: TheStore, form: Annotated[AssignmentForm, Form()]) -> Response:
    since = form.since and _in_field(store, form.since)
    try:
        if not form.is_new:
            check_names(store, form.camera, form.plot, since, form.board)
            if not is_known_camera(store, form.camera):
                raise UnknownNameError(f"the hub has never heard of a camera {form.camera!r}")
    except UnknownNameError as error:
        raise PlotcamError(f"{error}. If you mean it, tick “This name is new”") from error
    id = assign(store, form.camera, form.plot, since, form.board, form.view)
    what = f"The view {form.view} of {form.camera}" if form.view else form.camera
    where = f"on plot {form.plot}" if form.plot else "taken down"
    when = local_time(store, since) if since else "the season's start" if form.plot else "now"
    saved = f"Saved. {what} is {where} from {when}"
    if warning := takeover_warning(store, id):
        return done("/setup#cameras", f"{saved}, but {warning}.", "warn")
    return done("/setup#cameras", f"{saved}.")


@router.post("/cameras/{id}/remove")
def remove_assignment(store: TheStore, id: RowId) -> Response:
    assignments.remove_assignment(store, id)
    return done("/setup#cameras", "Removed.")


@router.post("/diary")
def add_event(store: TheStore, form: Annotated[EventForm, Form()]) -> Response:
    start = _in_field(store, datetime.combine(form.start, form.start_time or time()))
    end = form.end
    if form.end_time is not None:
        end = _in_field(store, datetime.combine(end or form.start, form.end_time))
    details = form.model_dump(include={"plot", "treatment", "amount_mm", "note"})
    id = log_event(store, form.kind, start, end, **details)
    if form.kind is events.EventKind.EXCLUDE and (warning := exclusion_warning(store, id)):
        return done("/setup#diary", f"Logged, but {warning}.", "warn")
    return done("/setup#diary", "Saved.")


@router.post("/diary/{id}/remove")
def remove_event(store: TheStore, id: RowId) -> Response:
    events.remove_event(store, id)
    return done("/setup#diary", "Removed.")


@router.post("/zone")
def change_zone(store: TheStore, zone: Annotated[str, Form()]) -> Response:
    set_timezone(store, zone.strip())
    refresh_days(store)  # the very next form is read in this zone
    return done("/setup#zone", "Saved.")


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())


def _in_field(store: Store, at: datetime) -> datetime:
    if (zone := known_zone(store)) is None:
        raise PlotcamError("no camera has told the hub its time zone yet: set it below")
    if epoch(at.replace(tzinfo=zone)) not in PLAUSIBLE_TIMES:
        raise PlotcamError(f"the year {at.year} must be a slip")
    return at.replace(tzinfo=zone)
