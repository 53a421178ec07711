"""Frames that the hub holds, and those that it is waiting for."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from plotcam.core.errors import PlotcamError
from plotcam.hub.store import Store, epoch, moment

PREVIEW = ""  # stands for the capture of a frame that is shot on request, and not logged
REQUEST_LIFE_S = 2 * 86_400

_WAITING = "file IS NULL AND error IS NULL"


@dataclass(frozen=True)
class FrameState:
    state: Literal["held", "waiting", "failed", "absent"]
    path: Path | None = None
    error: str | None = None
    at: datetime | None = None  # when it was asked for, or answered


def frame_state(store: Store, camera: str, capture: str) -> FrameState:
    rows = store.rows(
        "SELECT file, error, at FROM frames WHERE camera = ? AND capture = ?", camera, capture
    )
    if not rows:
        return FrameState("absent")
    [(file, error, at)] = rows
    if file:
        return FrameState("held", store.data_dir / file, None, moment(at))
    return FrameState("failed" if error else "waiting", None, error, moment(at))


def request_frames(store: Store, camera: str, captures: Iterable[str]) -> None:
    """Ask for those that are not held, and again for those that failed."""
    with store.writing() as database:
        if not store.value("SELECT 1 FROM cameras WHERE name = ?", camera):
            raise PlotcamError(f"this hub has never heard from a camera called {camera!r}")
        database.executemany(
            """INSERT INTO frames (camera, capture, at) VALUES (?, ?, ?)
               ON CONFLICT DO UPDATE SET error = NULL, at = excluded.at WHERE error IS NOT NULL""",
            [(camera, capture, store.now_s()) for capture in captures],
        )


def request_preview(store: Store, camera: str) -> None:
    with store.writing():
        dropped = store.write(
            "DELETE FROM frames WHERE camera = ? AND capture = ? RETURNING file", camera, PREVIEW
        )
        request_frames(store, camera, [PREVIEW])
    for (file,) in dropped:
        drop_picture(store, file)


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
        store.now_s() - REQUEST_LIFE_S,
    )


def waiting_frames(store: Store) -> int:
    return int(store.value(f"SELECT count(*) FROM frames WHERE {_WAITING}"))


def fetched_bytes(store: Store, since: datetime) -> int:
    """What frames have cost the radio. Those from cards and folders cost nothing."""
    return int(store.value("SELECT total(fetched_bytes) FROM frames WHERE at >= ?", epoch(since)))


def store_frame(
    store: Store, camera: str, capture: str, jpeg: bytes, *, fetched: bool = True
) -> None:
    store.write(
        "REPLACE INTO frames VALUES (?, ?, ?, ?, ?, NULL)",
        *(camera, capture, store.now_s(), store.keep_picture(jpeg), len(jpeg) * fetched),
    )


def fail_frame(store: Store, camera: str, capture: str, error: str) -> None:
    store.write(
        "UPDATE frames SET error = ?, at = ? WHERE camera = ? AND capture = ? AND file IS NULL",
        *(error, store.now_s(), camera, capture),
    )


def drop_picture(store: Store, file: str | None) -> None:
    """Delete the file unless something else shows the same picture."""
    with store.writing():
        if file and not store.value(
            "SELECT 1 FROM frames WHERE file = ?1 UNION SELECT 1 FROM idc_ratings WHERE photo = ?1",
            file,
        ):
            (store.data_dir / file).unlink(missing_ok=True)
