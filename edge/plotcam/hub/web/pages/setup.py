"""Telling the hub about the trial: its layout, where cameras stand, and what happened when."""

from datetime import datetime, time
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, NaiveDatetime, StringConstraints

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.headers import LAYOUT_COLUMNS
from plotcam.hub.analysis.refresh import refresh_some_days
from plotcam.hub.db import assignments, events
from plotcam.hub.db.cameras import every_camera_name
from plotcam.hub.db.plots import layout, remembered_columns
from plotcam.hub.db.store import Store
from plotcam.hub.db.weather import last_weather_at
from plotcam.hub.imports.receipt import receipts
from plotcam.hub.times import PLAUSIBLE_TIMES, epoch, moment
from plotcam.hub.trial.entries import (
    Entered,
    enter_assignment,
    enter_event,
    forget_assignment,
    forget_event,
    telling_how_to_insist,
)
from plotcam.hub.trial.location import known_zone, set_timezone
from plotcam.hub.trial.names import UnknownNameError, check_names, is_known_camera
from plotcam.hub.trial.seasons import season_names
from plotcam.hub.web.forms import done
from plotcam.hub.web.pages.imports import waiting_imports
from plotcam.hub.web.parameters import Day, GivenDay, MayBeBlank, RowId, Text, TheStore
from plotcam.hub.web.rendering import render

router = APIRouter(prefix="/setup")

_RECEIPTS_SHOWN = 10
_TICK_DATE = "tick “This date is meant”"

TimeOfDay = Annotated[time | None, MayBeBlank]


class AssignmentForm(BaseModel):
    camera: Annotated[str, StringConstraints(strip_whitespace=True)]
    plot: Text = None
    since: Annotated[NaiveDatetime | None, MayBeBlank] = None
    board: Text = None
    view: Text = None
    is_new: bool = False
    is_date_meant: bool = False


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
    is_date_meant: bool = False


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
    with telling_how_to_insist(on_name="tick “This name is new”", on_date=_TICK_DATE):
        if not (form.is_new or is_known_camera(store, form.camera)):
            check_names(store, form.camera, form.plot, since, form.board)  # which may name a twin
            raise UnknownNameError(f"the hub has never heard of a camera {form.camera!r}")
        entered = enter_assignment(store, since=since, **form.model_dump(exclude={"since"}))
    return _saved("/setup#cameras", entered)


@router.post("/cameras/{id}/remove")
def remove_assignment(store: TheStore, id: RowId) -> Response:
    return done("/setup#cameras", f"Removed. It said: {forget_assignment(store, id)}.")


@router.post("/diary")
def add_event(store: TheStore, form: Annotated[EventForm, Form()]) -> Response:
    start = _in_field(store, datetime.combine(form.start, form.start_time or time()))
    end = form.end
    if form.end_time is not None:
        end = _in_field(store, datetime.combine(end or form.start, form.end_time))
    details = form.model_dump(exclude={"start", "start_time", "end", "end_time"})
    with telling_how_to_insist(on_date=_TICK_DATE):
        return _saved("/setup#diary", enter_event(store, start=start, end=end, **details))


@router.post("/diary/{id}/remove")
def remove_event(store: TheStore, id: RowId) -> Response:
    return done("/setup#diary", f"Removed. It said: {forget_event(store, id)}.")


@router.post("/zone")
def change_zone(store: TheStore, zone: Annotated[str, Form()]) -> Response:
    set_timezone(store, zone.strip())
    refresh_some_days(store)  # which takes up the zone. A running hub makes the days again
    return done("/setup#zone", "Saved.")


def _saved(url: str, entered: Entered) -> Response:
    saved = f"Saved. {entered.text}"
    if entered.warning:
        return done(url, f"{saved}, but {entered.warning}.", "warn")
    return done(url, f"{saved}.")


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())


def _in_field(store: Store, at: datetime) -> datetime:
    if (zone := known_zone(store)) is None:
        raise PlotcamError("no camera has told the hub its time zone yet: set it below")
    if epoch(at.replace(tzinfo=zone)) not in PLAUSIBLE_TIMES:
        raise PlotcamError(f"the year {at.year} must be a slip")
    return at.replace(tzinfo=zone)
