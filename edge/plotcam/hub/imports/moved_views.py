"""Noticing, in imported frames, that a plot's camera was re-aimed."""

from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from plotcam.core.images import RGB, UnreadablePictureError, read_frame
from plotcam.core.wording import some_of
from plotcam.hub.db.frames import frame_state
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.shots import shots_between
from plotcam.hub.db.store import Store
from plotcam.hub.times import DAY_S, epoch
from plotcam.wilt.view import follow_view

_LONGEST_GAP_S = 7 * DAY_S  # after which a canopy has grown out of all likeness
_FRAMES_RECALLED = 16


class _View(NamedTuple):
    state: bytes
    at: int


class ViewWatch:
    """Follows each plot's view as a camera does. Give it a plot's sound frames in time order."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._views: dict[str, _View] = {}
        self._moves: list[str] = []

    def has_moved(self, plot: str, taken_at: datetime, frame: RGB) -> bool:
        at, last = epoch(taken_at), self._views.get(plot)
        state = last.state if last and at - last.at <= _LONGEST_GAP_S else self._recall(plot, at)
        state, moved = follow_view(state, frame)
        self._views[plot] = _View(state, at)
        if moved:
            self._moves.append(f"plot {plot} at {taken_at:%F %R}")
        return moved

    def notes(self) -> list[str]:
        if not self._moves:
            return []
        return [
            f"The view had moved, so check that it is the same plot: {some_of(self._moves, 10)}."
        ]

    def _recall(self, plot: str, at: int) -> bytes | None:
        """The view in the frames that earlier imports left with the hub."""
        id = Placement(self._store).resolve(plot, at)
        shots = shots_between(self._store, id, at - _LONGEST_GAP_S, at)
        frames = dict.fromkeys((one.camera, one.capture) for one in shots if one.wilt is not None)
        state = None
        for camera, capture in list(frames)[-_FRAMES_RECALLED:]:
            if path := frame_state(self._store, camera, capture).path:
                with suppress(UnreadablePictureError, OSError):
                    state, _ = follow_view(state, read_frame(path))
        return state
