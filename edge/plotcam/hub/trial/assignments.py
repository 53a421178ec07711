"""Putting a camera on a plot. An assignment wins over the camera's own config."""

from datetime import datetime

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.topics import checked_name
from plotcam.hub.db.assignments import add_assignment, assignments, remove_assignment, views_since
from plotcam.hub.db.cameras import cameras_called, statuses
from plotcam.hub.db.plots import checked_plot
from plotcam.hub.db.seasons import chosen_season_id, in_season_of, season_in_view
from plotcam.hub.db.store import Store
from plotcam.hub.times import epoch


def assign(
    store: Store,
    camera: str,
    plot: str | None,
    since: datetime | None = None,
    board: str | None = None,
    view: str | None = None,
) -> int:
    """Put a camera on a plot, past readings included. Saying it again corrects it.

    With no plot it is taken down, by default from now: what it saw until then still counts.
    With `view`, only the view that its config gives that plot.
    """
    checked_name(camera, "camera")
    if plot is not None:
        checked_plot(plot)
    elif since is None:
        if store.now_s() not in season_in_view(store).times:
            raise PlotcamError("say since when it was taken down, as that season is not under way")
        since = store.now()
    if view is not None:
        checked_plot(view)
    store = in_season_since(store, since)
    if plot or view:
        _refuse_idle_assignment(store, camera, since, view)
    return add_assignment(store, camera, plot, since, board, view)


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
