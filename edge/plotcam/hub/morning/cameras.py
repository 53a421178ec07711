"""What the store knows of each of the field's cameras."""

from typing import NamedTuple

from plotcam.core.protocol.messages import Health, Status
from plotcam.hub.db.assignments import assignments
from plotcam.hub.db.cameras import cameras, every_camera_name
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import Activity, activity_by_camera


class KnownCamera(NamedTuple):
    name: str
    heard_at: int | None
    clock_error_s: int | None
    status: Status | None
    streams: list[Activity]  # the one that it writes now comes last

    @property
    def health(self) -> Health:
        return self.status.health if self.status else Health()

    @property
    def declared_plot(self) -> str | None:
        if self.streams:
            return self.streams[-1].declared_plot
        return self.status.plot if self.status else None

    @property
    def model(self) -> str | None:
        if self.status and self.status.model:
            return self.status.model
        return self.streams[-1].model if self.streams else None


def known_cameras(store: Store) -> list[KnownCamera]:
    """Also those that are assigned a plot, but have sent nothing."""
    streams = activity_by_camera(store)
    unheard = {one.camera for one in assignments(store)} - set(every_camera_name(store))
    return [
        KnownCamera(one.name, one.heard_at, one.clock_error_s, one.status, streams[one.name])
        for one in cameras(store)
    ] + [KnownCamera(name, None, None, None, []) for name in sorted(unheard)]
