"""Finding the gaps in each camera's log, and deciding when to ask for them."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from plotcam.core.protocol.messages import StreamWant, Want, encode
from plotcam.core.protocol.ranges import Range, merged, without
from plotcam.hub.db.cameras import CameraKey
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import capture_at, holdings, streams

MAX_WANT_BYTES = 960  # leaves room for an id within 1 KB
MAX_RANGES_PER_STREAM = 20

QUIET_S = 0.3  # what seems a gap while a camera is sending may still be on its way
_LONGEST_WAIT_S = 30
_FIRST_REPEAT_S = 5
_LAST_REPEAT_S = 900


def coarsened(ranges: list[Range], limit: int) -> list[Range]:
    """At most `limit` ranges that cover these. Repeats cost less than another round trip."""
    if len(ranges) <= limit:
        return ranges
    bridges = [(a[1], b[0]) for a, b in pairwise(ranges)]
    bridges.sort(key=lambda bridge: bridge[1] - bridge[0])
    return merged([*ranges, *bridges[: len(ranges) - limit]])


def want_of(store: Store, camera: CameraKey) -> Want:
    """The newest stream and those with gaps come first, then as many others as fit."""
    wants = []
    for name, last_seq, claimed_seq, gaps, gone in holdings(store, *camera):
        missing = list(without([*gaps, (last_seq + 1, claimed_seq)], gone))
        wanted = StreamWant(have=last_seq, missing=coarsened(missing, MAX_RANGES_PER_STREAM))
        wants.append((name, wanted))
    wants[1:] = sorted(wants[1:], key=lambda stream: not stream[1].missing)
    want = Want()
    for name, wanted in wants:
        larger = replace(want, streams={**want.streams, name: wanted})
        # Past a gap, its rows may be from after a restore, and would match the card's.
        seq = wanted.missing[0][0] - 1 if wanted.missing else wanted.have
        if (wanted.missing or not want.streams) and (
            capture := capture_at(store, *camera, name, seq)
        ):
            larger = replace(larger, known={**want.known, name: (seq, capture)})
        if len(encode(larger)) > MAX_WANT_BYTES:
            break
        want = larger
    return want


def _own_field(store: Store) -> str | None:
    """Until the hub has a field, the one that it has heard, if there is no other."""
    if field := store.field:
        return field
    heard = {stream.field for stream in streams(store)}
    return heard.pop() if len(heard) == 1 else None


class _Asked(NamedTuple):
    want: Want | None = None
    at_s: float = 0
    pause_s: float = 0  # before it is repeated


@dataclass
class _Check:
    """When next to work out a camera's want."""

    due_s: float
    latest_s: float  # however busy the camera is


class WantTimer:
    """Gives each camera's want when it has changed, and again, ever less often, while unmet.

    Only in the hub's own field: a want is retained, so it would replace that of a camera's own hub.
    Times are monotonic seconds.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._checks: dict[CameraKey, _Check] = {}
        self._asked: dict[CameraKey, _Asked] = {}

    def connected(self, now_s: float) -> None:
        """The broker may have lost every retained want."""
        self._asked.clear()
        for stream in streams(self._store):
            self.heard((stream.field, stream.camera), now_s)

    def heard(self, camera: CameraKey, now_s: float) -> None:
        check = self._checks.setdefault(camera, _Check(0, float("inf")))
        check.latest_s = min(check.latest_s, now_s + _LONGEST_WAIT_S)
        check.due_s = min(now_s + QUIET_S, check.latest_s)

    def due(self, now_s: float) -> Iterator[tuple[CameraKey, Want]]:
        cameras = [camera for camera, check in self._checks.items() if check.due_s <= now_s]
        own_field = _own_field(self._store) if cameras else None
        for camera in [(field, name) for field, name in cameras if field == own_field]:
            want = want_of(self._store, camera)
            is_unmet = any(stream.missing for stream in want.streams.values())
            asked, asked_s, pause_s = self._asked.get(camera, _Asked())
            if want.streams and (want != asked or (is_unmet and now_s >= asked_s + pause_s)):
                pause_s = min(2 * pause_s, _LAST_REPEAT_S) if want == asked else _FIRST_REPEAT_S
                asked_s = now_s
                self._asked[camera] = _Asked(want, asked_s, pause_s)
                yield camera, replace(want, id=secrets.token_hex(4))
            del self._checks[camera]
            if is_unmet:
                self._checks[camera] = _Check(asked_s + pause_s, float("inf"))
