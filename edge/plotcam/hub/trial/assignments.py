"""Putting a camera on a plot. An assignment wins over the camera's own config."""

from datetime import datetime

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.topics import checked_name
from plotcam.hub.db.assignments import add_assignment, views_since
from plotcam.hub.db.cameras import statuses
from plotcam.hub.db.plots import checked_plot
from plotcam.hub.db.seasons import chosen_season_id, in_season_of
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
    """Put a camera on a plot, or on none, past readings included. Saying it again corrects it.

    With `view`, only the view that its config gives that plot.
    """
    checked_name(camera, "camera")
    if plot is not None:
        checked_plot(plot)
    if view is not None:
        checked_plot(view)
    if since and not chosen_season_id(store):
        store = in_season_of(store, epoch(since))
    if plot or view:
        _refuse_idle_assignment(store, camera, since, view)
    return add_assignment(store, camera, plot, since, board, view)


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
