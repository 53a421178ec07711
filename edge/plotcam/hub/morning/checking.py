"""Ticking a camera off the morning list."""

from collections.abc import Sequence

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.store import Store
from plotcam.hub.db.tendings import record_checked, remove_checked
from plotcam.hub.morning.symptoms import CHECKED_S
from plotcam.hub.morning.walk import camera_check


def mark_checked(store: Store, camera: str, kinds: Sequence[str] | None = None) -> None:
    """`kinds` are the problems that the user saw, so that a newer one stays on the list."""
    if (check := camera_check(store, camera)) is None:
        raise PlotcamError(f"there is no camera {camera!r}")
    present = [problem.kind for problem in check.problems]
    record_checked(store, camera, [kind for kind in present if kinds is None or kind in kinds])


def unmark_checked(store: Store, camera: str) -> None:
    remove_checked(store, camera, since=store.now_s() - CHECKED_S)
