"""What the store knows of each of the field's cameras."""

from collections import defaultdict
from typing import NamedTuple

from plotcam.core.protocol.messages import Health, Status
from plotcam.hub.ingest.statuses import stored_status
from plotcam.hub.site import HOUR_S, Site
from plotcam.hub.store import Store


class Stream(NamedTuple):
    id: int
    board: str
    first_at: int | None
    last_at: int | None
    moved_at: int | None
    # Of its last row:
    received_at: int
    at: int
    timed: bool
    model: str | None
    declared_plot: str | None


class Camera(NamedTuple):
    name: str
    heard_at: int | None
    clock_error_s: int | None
    status: Status | None
    streams: list[Stream]  # the one that it writes now comes last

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


def known_cameras(store: Store, site: Site) -> list[Camera]:
    """Also those that are assigned a plot, but have sent nothing."""
    streams: dict[str, list[Stream]] = defaultdict(list)
    for camera, *stream in store.rows(
        """SELECT camera, streams.id, coalesce(board, name), first_at, last_at, moved_at,
               received_at, at, timed, model, declared_plot
           FROM streams CROSS JOIN readings ON stream_id = streams.id AND seq = last_seq
           WHERE field = ? ORDER BY received_at / ?, last_at, readings.id""",
        *(site.field, HOUR_S),
    ):
        streams[camera].append(Stream(*stream))
    return [
        Camera(name, heard_at, error_s, stored_status(status) if status else None, streams[name])
        for name, heard_at, error_s, status in store.rows(
            """SELECT name, heard_at, clock_error_s, status FROM cameras
               WHERE field = coalesce(?, field)
               UNION ALL SELECT DISTINCT camera, NULL, NULL, NULL FROM assignments
               WHERE camera NOT IN (SELECT name FROM cameras)""",
            site.field,
        )
    ]
