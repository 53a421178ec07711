"""Frames that the hub holds, and those that it is waiting for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from plotcam.core.errors import PlotcamError
from plotcam.core.plot_views import Edges
from plotcam.hub.db.pictures import drop_picture, keep_picture
from plotcam.hub.db.store import Store
from plotcam.hub.db.tendings import record_aiming
from plotcam.hub.times import epoch, moment

PREVIEW = ""  # stands for the capture of a frame that is shot on request, and not logged
REQUEST_LIFE_S = 2 * 86_400

_EARLIER_PREVIEW = "earlier preview"
_WAITING = "file IS NULL AND error IS NULL"


@dataclass(frozen=True)
class FrameState:
    state: Literal["held", "waiting", "failed", "absent"]
    path: Path | None = None
    error: str | None = None
    at: datetime | None = None  # when it was asked for, or answered
    views: dict[str, Edges] = field(default_factory=dict)  # where each lies in a preview


class RequestedFrame(NamedTuple):
    camera: str
    capture: str
    plot: str
    at: int
    wilt: float


def frame_state(store: Store, camera: str, capture: str) -> FrameState:
    rows = store.rows(
        "SELECT file, error, at, views FROM frames WHERE camera = ? AND capture = ?",
        (camera, capture),
    )
    if not rows:
        return FrameState("absent")
    [(file, error, at, views)] = rows
    if file:
        edges = msgspec.json.decode(views or "{}", type=dict[str, Edges])
        return FrameState("held", store.data_dir / file, None, moment(at), edges)
    return FrameState("failed" if error else "waiting", None, error, moment(at))


def request_frames(store: Store, camera: str, captures: Iterable[str]) -> None:
    """Ask for those that are not held, and again for those that failed."""
    with store.writing():
        if not store.value("SELECT 1 FROM cameras WHERE name = ?", (camera,)):
            raise PlotcamError(f"this hub has never heard from a camera called {camera!r}")
        store.write_many(
            """INSERT INTO frames (camera, capture, at) VALUES (?, ?, ?)
               ON CONFLICT DO UPDATE SET error = NULL, at = excluded.at WHERE error IS NOT NULL""",
            [(camera, capture, store.now_s()) for capture in captures],
        )


def request_preview(store: Store, camera: str) -> None:
    """The last picture is kept, as the camera may never send another."""
    with store.writing():
        dropped = []
        if frame_state(store, camera, PREVIEW).state == "held":
            key = camera, _EARLIER_PREVIEW
            dropped = store.write(
                "DELETE FROM frames WHERE camera = ? AND capture = ? RETURNING file", key
            )
            store.write(
                "UPDATE frames SET capture = ?2 WHERE camera = ?1 AND capture = ?3", (*key, PREVIEW)
            )
        request_frames(store, camera, [PREVIEW])
    for (file,) in dropped:
        drop_picture(store, file)


def last_preview(store: Store, camera: str) -> FrameState:
    newest = frame_state(store, camera, PREVIEW)
    return newest if newest.state == "held" else frame_state(store, camera, _EARLIER_PREVIEW)


def cancel_request(store: Store, camera: str, capture: str) -> None:
    """A frame that is already on its way is still taken in."""
    fail_frame(store, camera, capture, "the request was cancelled")


def waiting_captures(store: Store) -> dict[str, list[str]]:
    """By camera, the latest request first: someone may be looking at a page that needs it."""
    waiting: dict[str, list[str]] = {}
    for camera, capture in store.rows(
        f"SELECT camera, capture FROM frames WHERE {_WAITING} ORDER BY camera DESC, at DESC"
    ):
        waiting.setdefault(camera, []).append(capture)
    return waiting


def lapse_requests(store: Store) -> None:
    """Give up on cameras that do not answer, or their requests would wait all season."""
    store.write(
        f"UPDATE frames SET error = 'the camera did not answer' WHERE {_WAITING} AND at < ?",
        (store.now_s() - REQUEST_LIFE_S,),
    )


def waiting_frames(store: Store, asked_after: int = 0) -> int:
    query = f"SELECT count(*) FROM frames WHERE {_WAITING} AND at > ?"
    return int(store.value(query, (asked_after,)))


def fetched_bytes(store: Store, since: datetime) -> int:
    """What frames have cost the radio. Those from cards and folders cost nothing."""
    query = "SELECT total(fetched_bytes) FROM frames WHERE at >= ?"
    return int(store.value(query, (epoch(since),)))


def largest_fetched_bytes(store: Store, among_last: int) -> int | None:
    largest: int | None = store.value(
        """SELECT max(fetched_bytes) FROM
           (SELECT fetched_bytes FROM frames WHERE fetched_bytes > 0 ORDER BY at DESC LIMIT ?)""",
        (among_last,),
    )
    return largest


def requested_frames(store: Store) -> list[RequestedFrame]:
    """The scored frames that cameras were asked for, whatever came of it."""
    rows = store.rows(
        """SELECT frames.camera, frames.capture, coalesce(plot, frames.camera), readings.at, wilt
           FROM frames
           CROSS JOIN streams ON streams.camera = frames.camera
           CROSS JOIN readings
               ON stream_id = streams.id AND readings.capture = frames.capture AND current
           WHERE (file IS NULL OR fetched_bytes > 0) AND wilt IS NOT NULL
           GROUP BY 1, 2"""
    )
    return list(map(RequestedFrame._make, rows))


def store_frame(
    store: Store,
    camera: str,
    capture: str,
    jpeg: bytes,
    *,
    fetched: bool = True,
    views: Mapping[str, Edges] | None = None,
) -> None:
    edges = msgspec.json.encode(views).decode() if views else None
    store.write(
        """REPLACE INTO frames (camera, capture, at, file, fetched_bytes, views)
           VALUES (?, ?, ?, ?, ?, ?)""",
        (camera, capture, store.now_s(), keep_picture(store, jpeg), len(jpeg) * fetched, edges),
    )
    if capture == PREVIEW:
        record_aiming(store, camera)


def fail_frame(store: Store, camera: str, capture: str, error: str) -> None:
    store.write(
        "UPDATE frames SET error = ?, at = ? WHERE camera = ? AND capture = ? AND file IS NULL",
        (error, store.now_s(), camera, capture),
    )
