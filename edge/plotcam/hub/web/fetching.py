"""Where a request for a picture stands, and whether its camera can be expected to answer."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from plotcam.core.protocol.messages import State
from plotcam.hub.db.cameras import Camera, find_camera
from plotcam.hub.db.frames import REQUEST_LIFE_S, FrameState, frame_state
from plotcam.hub.db.store import Store
from plotcam.hub.live import LinkState
from plotcam.hub.times import moment

Prospect = Literal["awake", "asleep", "overdue", "stopped", "lost", "unheard", "no camera"]

_WAKING_S = 600  # to boot, score and connect


@dataclass(frozen=True)
class Fetching:
    camera: str
    frame: FrameState
    is_linked: bool  # the hub has a broker to ask through
    prospect: Prospect
    heard_at: datetime | None = None
    next_wake: datetime | None = None

    @property
    def lapses_at(self) -> datetime | None:
        return self.frame.at and self.frame.at + timedelta(seconds=REQUEST_LIFE_S)


def fetching(store: Store, link: LinkState, name: str, capture: str) -> Fetching:
    frame = frame_state(store, name, capture)
    if (camera := find_camera(store, name)) is None:
        return Fetching(name, frame, link.is_up, "no camera")
    prospect = _prospect(camera, store.now_s())
    return Fetching(
        name, frame, link.is_up, prospect, moment(camera.heard_at), moment(camera.wakes_at)
    )


def _prospect(camera: Camera, now_s: int) -> Prospect:
    if camera.status is None:
        return "awake" if camera.heard_at else "unheard"
    if camera.status.state != State.ASLEEP:
        return "lost" if camera.status.state == State.LOST else "awake"
    if camera.wakes_at is None:
        return "stopped"
    return "asleep" if now_s < camera.wakes_at + _WAKING_S else "overdue"
