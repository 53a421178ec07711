"""Catching a mistyped camera or plot before it is stored, and haunts the map and morning list."""

import re
from collections.abc import Iterable
from datetime import datetime

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.assignments import assignments
from plotcam.hub.db.cameras import every_camera_name, provisioned_cameras, statuses
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.plots import layout
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import streams
from plotcam.hub.trial.assignments import in_season_since
from plotcam.hub.trial.layout import plots


class UnknownNameError(PlotcamError):
    """Most likely a slip, though the user may insist that the name is new."""


def check_names(
    store: Store, camera: str, plot: str | None, since: datetime | None, board: str | None
) -> None:
    """For an assignment that someone typed. Cameras may be assigned before they are set up."""
    store = in_season_since(store, since)
    if not is_known_camera(store, camera):
        if twin := _twin(camera, _known_cameras(store)):
            raise UnknownNameError(f"there is no camera {camera!r}, but there is {twin!r}")
        if plot is None:
            raise UnknownNameError(f"there is no camera {camera!r} to take down")
    boards = sorted({stream.board for stream in streams(store, camera) if stream.board})
    if board and boards and board not in boards:
        raise UnknownNameError(f"{camera} has no board {board!r}, only {', '.join(boards)}")
    known = [one.id for one in plots(store)]
    if plot is not None and Placement(store).resolve(plot) not in known:
        if twin := _twin(plot, known):
            raise UnknownNameError(f"there is no plot {plot!r}, but there is {twin!r}")
        if layout(store):
            raise UnknownNameError(f"the layout has no plot {plot!r}")


def is_known_camera(store: Store, camera: str) -> bool:
    return camera in _known_cameras(store)


def check_reachable(store: Store, cameras: Iterable[str]) -> None:
    """For a model or a setting, which would wait for ever under a misspelt name."""
    known = {status.camera for status in statuses(store)} | _expected_cameras(store)
    if unknown := sorted(set(cameras) - known):
        raise UnknownNameError(
            f"this hub has never heard from {', '.join(unknown)}, nor provisioned it or given it a "
            "plot: 'plotcam hub models' lists its cameras"
        )


def _known_cameras(store: Store) -> set[str]:
    """Those that have been heard or are expected, and the names that frames were imported under."""
    heard = {stream.camera for stream in streams(store)} | set(every_camera_name(store))
    return heard | _expected_cameras(store)


def _expected_cameras(store: Store) -> set[str]:
    return {one.camera for one in assignments(store)} | provisioned_cameras(store)


def _twin(name: str, known: Iterable[str]) -> str | None:
    """One that differs only in letter case, punctuation or leading zeros."""

    def bare(text: str) -> str:
        return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"[\W_]", "", text.casefold()))

    return next((other for other in sorted(known) if bare(other) == bare(name)), None)
