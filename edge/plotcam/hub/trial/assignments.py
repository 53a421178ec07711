"""Putting a camera on a plot. An assignment wins over the camera's own config."""

from datetime import datetime

from plotcam.core.protocol.topics import checked_name
from plotcam.hub.db.assignments import add_assignment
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
) -> int:
    """Put a camera on a plot, or on none, past readings included. Saying it again corrects it."""
    checked_name(camera, "camera")
    if plot is not None:
        checked_plot(plot)
    if since and not chosen_season_id(store):
        store = in_season_of(store, epoch(since))
    return add_assignment(store, camera, plot, since, board)
