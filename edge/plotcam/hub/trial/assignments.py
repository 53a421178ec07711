"""Putting a camera on a plot. An assignment wins over the camera's own config."""

from datetime import datetime

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.topics import checked_name
from plotcam.hub.db.assignments import (
    Assignment,
    add_assignment,
    assignments,
    remove_assignment,
    views_since,
)
from plotcam.hub.db.cameras import cameras_called, statuses
from plotcam.hub.db.plots import checked_plot
from plotcam.hub.db.seasons import chosen_season_id, in_season_of, season_in_view
from plotcam.hub.db.store import Store
from plotcam.hub.times import epoch
from plotcam.hub.trial.location import observe_site
from plotcam.hub.trial.seasons import data_span


def assign(
    store: Store,
    camera: str,
    plot: str | None,
    since: datetime | None = None,
    board: str | None = None,
    view: str | None = None,
    *,
    is_from_start: bool = False,
) -> int:
    """Put a camera on a plot, past readings included. Saying it again corrects it.

    With no plot it is taken down, by default from now: what it saw until then still counts.
    With `view`, only the view that its config gives that plot.
    A camera that is down needs `since`, or `is_from_start` to say that it is not being put back.
    """
    checked_name(camera, "camera")
    if plot is not None:
        checked_plot(plot)
        if since is None and not is_from_start:
            _refuse_undated_return(store, camera, board, view)
    elif since is None:
        if store.now_s() not in season_in_view(store).times:
            raise PlotcamError("say since when it was taken down, as that season is not under way")
        since = store.now()
    if view is not None:
        checked_plot(view)
    store = in_season_since(store, since)
    if since and epoch(since) not in (season := season_in_view(store)).times:
        raise PlotcamError(f"{local_time(store, since)} is not in season {season.name}")
    if plot or view:
        _refuse_idle_assignment(store, camera, since, view)
    return add_assignment(store, camera, plot, since, board, view)


def assignment_warning(store: Store, made: Assignment) -> str | None:
    """What whoever has just made it would not expect of it."""
    store = in_season_since(store, made.since)
    for at, _ in _dated_changes(store, made.camera, made.board, made.view):
        if made.since is None or at > made.since:
            return f"a later assignment takes over on {local_time(store, at)}"
    span = data_span(store, season_in_view(store))
    if made.plot is None and made.since and span and made.since.date() < span[0]:
        return f"the season's data start on {span[0]}, so none of this camera's will count"
    return None


def local_time(store: Store, at: datetime) -> str:
    """With its year, so that a slip in that shows."""
    return f"{at.astimezone(observe_site(store).zone):%Y-%m-%d %H:%M}"


def assign_new_card(store: Store, camera: str, plots: list[str], *, as_views: bool) -> None:
    """Give a camera the plots of its new config. What it saw under an older one stays as it was."""
    since = store.now() if cameras_called(store, camera) else None
    store = in_season_since(store, since)
    with store.writing():
        if since is None and plots:  # those of an earlier config, which never ran
            for earlier in assignments(store, camera):
                remove_assignment(store, earlier.id)
        for plot in plots:
            add_assignment(store, camera, plot, since, None, plot if as_views else None)


def in_season_since(store: Store, since: datetime | None) -> Store:
    """The store, with the season in view that an assignment from that time belongs to."""
    return in_season_of(store, epoch(since)) if since and not chosen_season_id(store) else store


def _dated_changes(
    store: Store, camera: str, board: str | None, view: str | None
) -> list[tuple[datetime, str | None]]:
    """Each time and plot, the earliest first. A view is also taken down with its camera."""
    return [
        (one.since, one.plot)
        for one in assignments(store, camera)
        if one.since and one.board in (None, board)
        if one.view == view or (one.view is None and one.plot is None)
    ]


def _refuse_undated_return(store: Store, camera: str, board: str | None, view: str | None) -> None:
    """It would stay down, and what it saw before would go to the new plot."""
    changes = _dated_changes(store, camera, board, view)
    match [(at, plot) for at, plot in changes if at <= store.now()]:
        case [*_, (down_at, None)]:
            raise PlotcamError(
                f"{camera} was taken down on {local_time(store, down_at)}, so say since when it is "
                "on this plot: when it was put back, or its first day to correct where it stood"
            )


def _refuse_idle_assignment(
    store: Store, camera: str, since: datetime | None, view: str | None
) -> None:
    """One that none of the camera's readings would follow, past or to come."""
    known = views_since(store, camera, since)
    if status := next((one for one in statuses(store) if one.camera == camera), None):
        known.update(status.views or [None])
    if view in known or not (names := ", ".join(sorted(filter(None, known)))):
        return
    if view:
        raise PlotcamError(f"{camera} has no view {view}: its views are {names}")
    raise PlotcamError(f"{camera} has a view for each of {names}: say which view to assign")
