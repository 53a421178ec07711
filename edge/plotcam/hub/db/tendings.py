"""When someone tended a camera: aimed it, or marked its problems as checked."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from plotcam.hub.db.store import Store


class Tending(NamedTuple):
    at: int
    checked: list[str] | None  # the kinds of problem that it had; None if it was aimed


def tendings_by_camera(store: Store, since: int) -> defaultdict[str, list[Tending]]:
    """The oldest first."""
    found = defaultdict(list)
    for camera, at, checked in store.rows(
        "SELECT camera, at, checked FROM tendings WHERE at >= ? ORDER BY rowid", (since,)
    ):
        found[camera].append(Tending(at, json.loads(checked or "null")))
    return found


def record_aiming(store: Store, camera: str) -> None:
    store.write("INSERT INTO tendings VALUES (?, ?, NULL)", (camera, store.now_s()))


def record_checked(store: Store, camera: str, kinds: Sequence[str]) -> None:
    store.write("INSERT INTO tendings VALUES (?, ?, ?)", (camera, store.now_s(), json.dumps(kinds)))


def remove_checked(store: Store, camera: str, since: int) -> None:
    store.write(
        "DELETE FROM tendings WHERE camera = ? AND at >= ? AND checked NOT NULL", (camera, since)
    )
