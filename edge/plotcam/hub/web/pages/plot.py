"""One plot: its day, its season, and a frame from its camera."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import pairwise
from statistics import median
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Form, HTTPException, Response

from plotcam.hub import views
from plotcam.hub.db import frames
from plotcam.hub.db.days import Day as PlotDay
from plotcam.hub.db.events import Event, EventKind, events
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.plots import Plot, find_plot
from plotcam.hub.db.shots import Shot, latest_shot
from plotcam.hub.db.store import Store
from plotcam.hub.times import HOUR_S
from plotcam.hub.trial.location import Site, site_of
from plotcam.hub.web.api.pictures import existing_shot, fetch_frame
from plotcam.hub.web.charts import WILT_AXIS, Chart, Point, day_axis, hour_axis
from plotcam.hub.web.fetching import fetching
from plotcam.hub.web.forms import done, our_page
from plotcam.hub.web.parameters import Day, RowId, Text, TheLink, TheStore
from plotcam.hub.web.rendering import link, render
from plotcam.hub.web.timeline import Calendar, second_of_day

router = APIRouter()

_GAP_IN_STEPS = 2.5  # a curve breaks where its points are further apart than this


class Curve(NamedTuple):
    chart: Chart
    points: list[Point]
    spans: list[tuple[float, float, EventKind]]


@router.get("/plot")
def plot_page(
    store: TheStore,
    broker_link: TheLink,
    id: str,
    day: Day = None,
    model: Text = None,
    shot: RowId | None = None,
) -> Response:
    plot = _existing_plot(store, id)
    site = site_of(store)
    season = views.plot_season(store, plot.id, model)
    calendar = Calendar(season[0].day, season[-1].day, day or season[-1].day) if season else None
    day = calendar.day if calendar else None
    shots = views.plot_day(store, plot.id, day, model) if day else []
    diary = events(store, plot.id)
    pictured = existing_shot(store, shot) if shot else latest_shot(store, plot.id)
    return render(
        "plot",
        store,
        plot=plot,
        model=model,
        models=views.overview(store).models,
        day=day,
        calendar=calendar,
        traits=next((traits for traits in season if traits.day == day), None),
        shots=shots,
        hour_of=lambda at: _hour(at, site),
        day_curve=day and _day_curve(shots, diary, day, site),
        season=season,
        season_curve=season and _season_curve(season, diary, site),
        worst_points=_broken([Point(traits.day.toordinal(), traits.p90) for traits in season], 1),
        pictured=pictured,
        is_latest=shot is None,
        fetching=pictured and fetching(store, broker_link, pictured.camera, pictured.capture),
    )


@router.post("/plot/fetch")
def fetch(
    store: TheStore,
    shot: Annotated[RowId, Form()],
    then: Annotated[Text, Form()] = None,
    cancel: Annotated[bool, Form()] = False,
) -> Response:
    wanted = existing_shot(store, shot)
    if cancel:
        frames.cancel_request(store, wanted.camera, wanted.capture)
    else:
        fetch_frame(store, shot)
    return done(our_page(then or link("/plot", id=wanted.plot, shot=shot)) + "#frame")


def _existing_plot(store: Store, id: str) -> Plot:
    """People type the number on a plot's stake, which may stand for a longer id."""
    if plot := find_plot(store, id) or find_plot(store, Placement(store).resolve(id.strip())):
        return plot
    raise HTTPException(404, f"There is no plot {id!r}.")


def _day_curve(shots: Sequence[Shot], diary: list[Event], day: date, site: Site) -> Curve:
    points = [Point(_hour(shot.at, site), shot.wilt, shot.low, shot.high) for shot in shots]
    hours = [point.x for point in points]
    step_h = median([late - early for early, late in pairwise(hours)] or [1])
    chart = Chart(hour_axis(hours), WILT_AXIS)
    spans = [
        ((start - day.toordinal()) * 24, (end - day.toordinal()) * 24, kind)
        for start, end, kind in _spans(diary, site, least_days=1 / 48)
    ]
    return Curve(chart, _broken(points, step_h * _GAP_IN_STEPS), _within(chart, spans))


def _season_curve(season: Sequence[PlotDay], diary: list[Event], site: Site) -> Curve:
    points = [Point(traits.day.toordinal(), traits.midday_mean) for traits in season]
    chart = Chart(day_axis(season[0].day, season[-1].day), WILT_AXIS)
    least_days = (chart.x.high - chart.x.low) / 100
    # A day's point stands at its middle.
    spans = [(start - 0.5, end - 0.5, kind) for start, end, kind in _spans(diary, site, least_days)]
    return Curve(chart, _broken(points, 1), _within(chart, spans))


def _spans(
    diary: list[Event], site: Site, least_days: float
) -> Iterator[tuple[float, float, EventKind]]:
    """Events in fractional ordinal days, widened until they can be seen."""

    def ordinal(at: datetime) -> float:
        return at.astimezone(site.zone).toordinal() + _hour(at, site) / 24

    for event in diary:
        if event.kind is not EventKind.NOTE:
            start = ordinal(event.start)
            open_end = date.max.toordinal() if event.kind is EventKind.EXCLUDE else start
            end = ordinal(event.end) if event.end else open_end
            yield start, max(end, start + least_days), event.kind


def _within(
    chart: Chart, spans: list[tuple[float, float, EventKind]]
) -> list[tuple[float, float, EventKind]]:
    return [span for span in spans if span[1] > chart.x.low and span[0] < chart.x.high]


def _broken(points: list[Point], longest_step: float) -> list[Point]:
    curve = points[:1]
    for before, point in pairwise(points):
        curve += [Point(point.x, None), point] if point.x - before.x > longest_step else [point]
    return curve


def _hour(at: datetime, site: Site) -> float:
    return second_of_day(at, site) / HOUR_S
