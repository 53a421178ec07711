"""One plot: its day, its season, and a frame from its camera."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Response

from plotcam.hub import views
from plotcam.hub.analysis.conditions import Conditions
from plotcam.hub.db import frames
from plotcam.hub.db.assignments import assignments
from plotcam.hub.db.cameras import find_camera
from plotcam.hub.db.events import events
from plotcam.hub.db.outdated import are_days_outdated
from plotcam.hub.db.plots import Plot, aliases, find_plot
from plotcam.hub.db.seasons import chosen_season_id, in_season_of, season_in_view, season_views
from plotcam.hub.db.shots import Shot, latest_shot
from plotcam.hub.db.shots import shot as find_shot
from plotcam.hub.db.store import Store
from plotcam.hub.times import epoch
from plotcam.hub.trial.location import Site, site_of
from plotcam.hub.web import curves
from plotcam.hub.web.api.pictures import existing_shot, fetch_frame
from plotcam.hub.web.fetching import fetching
from plotcam.hub.web.forms import done, our_page
from plotcam.hub.web.parameters import Day, RowId, Second, Text, TheDaysSeason, TheLink, TheStore
from plotcam.hub.web.rendering import link, render
from plotcam.hub.web.timeline import Calendar, opening_second, second_of_day

router = APIRouter()


@router.get("/plot")
def plot_page(
    store: TheDaysSeason,
    broker_link: TheLink,
    id: str,
    day: Day = None,
    second: Second = None,
    model: Text = None,
    shot: RowId | None = None,
) -> Response:
    # The reading may have gone to another plot since the link was made. Its time still holds.
    if named := shot and find_shot(store, shot):
        store = in_season_of(store, epoch(named.at))
    seasons = [one for one in season_views(store) if _plot_called(one, id)]
    if seasons and not chosen_season_id(store):
        store = seasons[-1]
    if not (plot := _plot_called(store, id)):
        where = f" in season {season_in_view(store).name}" if seasons else ""
        raise HTTPException(404, f"There is no plot {id!r}{where}.")
    site, is_outdated = site_of(store), are_days_outdated(store, plot.id)
    if named:
        day, second = site.day_of(epoch(named.at)), second_of_day(named.at, site)
    season = views.plot_season(store, plot.id, model)
    calendar = Calendar.among([one.day for one in season], day) if season else None
    day = calendar.day if calendar else None
    shots = views.plot_day(store, plot.id, day, model) if day else []
    tally = views.tally_of(store, shots)
    pictured = next((one for one in shots if one.id == shot), None)
    if day and shots and not pictured:
        wanted = opening_second(store, site, day) if second is None else second
        pictured = _shot_at(shots, wanted, site)
    left_out = {
        one.id: reason
        for one in shots
        if one.wilt is not None and (reason := tally.left_out.get((epoch(one.at), one.camera)))
    }
    diary, conditions = events(store, plot.id), Conditions(store)
    return render(
        "plot",
        store,
        plot=plot,
        seasons=[season_in_view(one).name for one in seasons],
        season_name=season_in_view(store).name,
        cameras=_cameras(store, plot, shots),
        model=model,
        models=views.overview(store).models,
        day=day,
        calendar=calendar,
        is_outdated=is_outdated,
        traits=next((traits for traits in season if traits.day == day), None),
        midday_vpd_kpa=day and conditions.midday_vpd_kpa(day),
        days_since_water=day and conditions.days_since_water(plot, day),
        shots=shots,
        left_out=left_out,
        uncounted=[one for one in shots if one.id in left_out],
        hour_of=partial(curves.hour_of, site=site),
        link_at=partial(_link_at, plot, model, site),
        targets=curves.slot_targets(shots, site),
        day_curve=day and curves.day_curve(shots, tally, diary, day, site),
        season=season,
        season_curve=season and curves.season_curve(season, diary, site),
        worst_points=curves.season_points(season, "p90"),
        pictured=pictured,
        slot_cameras=pictured and tally.wilts.get(epoch(pictured.at), {}),
        slot_wilt=pictured and tally.wilt(epoch(pictured.at)),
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


def _plot_called(store: Store, id: str) -> Plot | None:
    """People type the number on a plot's stake, which may stand for a longer id."""
    return find_plot(store, id) or find_plot(store, aliases(store).get(id.strip(), id.strip()))


def _cameras(store: Store, plot: Plot, shots: Sequence[Shot]) -> list[str]:
    """The day's, or else the last to report or be assigned. Imported frames have none."""
    names = {shot.camera for shot in shots or filter(None, [latest_shot(store, plot.id)])}
    heard = sorted(name for name in names if find_camera(store, name))
    return heard or sorted({one.camera for one in assignments(store) if one.plot == plot.id})


def _shot_at(shots: Sequence[Shot], second: int, site: Site) -> Shot:
    """The one that the map shows at that time; if it shows none, the nearest."""

    def distance(shot: Shot) -> tuple[bool, int, bool]:
        age_s = second - second_of_day(shot.at, site)
        return not 0 <= age_s < views.MAP_MEMORY_S, abs(age_s), shot.wilt is None

    return min(shots, key=distance)


def _link_at(
    plot: Plot, model: str | None, site: Site, at: datetime, shot: int | None = None
) -> str:
    day, second = site.day_of(epoch(at)), second_of_day(at, site)
    return link("/plot", id=plot.id, day=day, second=second, model=model, shot=shot)
