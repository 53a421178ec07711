"""What the camera's log holds: its rows, and the daemon's progress."""

from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from plotcam.core.protocol.reading import Reading

BEFORE_ANY_ROW = -(2**62)  # salvaged rows have the ids from 0 downwards
AFTER_ANY_ROW = 2**62

Span = tuple[int, int]  # the row ids after the first, and up to the second


class Identity(NamedTuple):
    field: str
    camera: str
    board: str


class TimedFrame(NamedTuple):
    id: int  # of its row
    at: datetime


class RowKind(StrEnum):
    FRAME = "frame"
    MISS = "miss"
    CORRECTION = "correction"


class Row(Struct, frozen=True):
    """A reading, with what only this camera needs. `stream` and `seq` are set when it commits."""

    reading: Reading
    kind: RowKind
    boot: str | None = None  # these two are kept while the clock is in doubt, to repair the row
    uptime_s: float | None = None

    def changed(self, **changes: Any) -> "Row":
        return replace(self, reading=replace(self.reading, **changes))

    def corrected(self, **changes: Any) -> "Row":
        return replace(self.changed(**changes), kind=RowKind.CORRECTION)


class Progress(Struct):
    """How far each of the daemon's tasks has come."""

    accounted: datetime | None = None  # no slot up to here lacks a row
    shots: int = 0
    digests: dict[str, str] = {}  # of each view's last frame
    sent: dict[str, int] = {}  # per stream, the last seq that a broker took
    unheard_wakes: int = 0  # of `once` in a row, in which the broker stayed silent
    agreed: dict[str, int] = {}  # of the current stream, how far the hub's rows matched ours
    served_want: str | None = None
    answered_request: str | None = None
    model: str | None = None  # the last one that worked
    to_rescore: list[Span] = []  # the frames from before that model
    has_older_frames: bool = False  # of this season, which `to_rescore` has yet to take in
    rescoring_serial: int = 0  # of the hub's last request that it has taken in
    rescored: int = 0  # no other frame up to this row id lacks that model's score
    rescore_failures: int = 0  # on the next frame
    rescored_digests: dict[str, str] = {}  # of each view's last
    salvaged: list[str] = []  # the folders of damaged logs whose rows are in this one
    is_rebuild_due: bool = False  # of the rows that could not be salvaged
    damaged_at: datetime | None = None
