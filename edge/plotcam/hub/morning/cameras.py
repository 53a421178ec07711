"""What the store knows of each of the field's cameras."""

from collections import defaultdict
from typing import NamedTuple

from plotcam.core.protocol.messages import Health, Status
from plotcam.hub.db.assignments import assignments
from plotcam.hub.db.cameras import Camera, cameras, every_camera_name
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import Activity, activity_by_camera, last_views


class KnownCamera(NamedTuple):
    name: str
    heard_at: int | None
    clock_error_s: int | None
    status: Status | None
    streams: list[Activity]  # the one that it writes now comes last
    views: list[str]  # by the plots that its config gives them

    @property
    def health(self) -> Health:
        return self.status.health if self.status else Health()

    @property
    def declared_plot(self) -> str | None:
        if self.streams:
            return self.streams[-1].declared_plot
        return self.status.plot if self.status else None

    @property
    def moved_at(self) -> int | None:
        return max(filter(None, (stream.moved_at for stream in self.streams)), default=None)

    @property
    def model(self) -> str | None:
        if self.status and self.status.model:
            return self.status.model
        return self.streams[-1].model if self.streams else None


def known_cameras(store: Store) -> list[KnownCamera]:
    """Also those that are assigned a plot, but have sent nothing."""
    streams, heard = activity_by_camera(store), set(every_camera_name(store))
    known = []
    for one in cameras(store):
        own = streams[one.name]
        views = _views(store, one, own)
        known.append(KnownCamera(one.name, one.heard_at, one.clock_error_s, one.status, own, views))
    unheard = defaultdict(list)
    for assignment in assignments(store):
        if assignment.camera not in heard:
            unheard[assignment.camera].append(assignment.view)
    for name, assigned in unheard.items():
        views = list(dict.fromkeys(filter(None, assigned)))
        known.append(KnownCamera(name, None, None, None, [], views))
    return known


def _views(store: Store, camera: Camera, streams: list[Activity]) -> list[str]:
    """A camera that is known only from its card has no status, and a crowded one omits them."""
    if camera.status and camera.status.views:
        return camera.status.views
    return last_views(store, streams[-1].id) if streams and streams[-1].is_view else []
