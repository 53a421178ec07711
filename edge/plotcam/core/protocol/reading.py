"""The reading: one row of a camera's append-only log, as stored and as sent."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, Struct

from plotcam.core.plot_views import Edges
from plotcam.core.protocol.topics import Name
from plotcam.core.quality import OK
from plotcam.core.scales import WORST_WILT

MAX_SEQ = 2**31 - 1
MAX_DETAIL_CHARS = 120
PATCH_ROWS, PATCH_COLUMNS = 7, 6
NOTHING_LEFT_OUT: Edges = (0.0, 0.0, 1.0, 1.0)  # the `region` of a frame that is scored whole

Instant = Annotated[datetime, Meta(tz=True)]
Seq = Annotated[int, Meta(ge=1, le=MAX_SEQ)]
Wilt = Annotated[float, Meta(ge=0, le=WORST_WILT)]
Percent = Annotated[float, Meta(ge=0, le=100)]
Label = Annotated[str, Meta(min_length=1, max_length=64)]
Interval = Annotated[int, Meta(ge=1, le=86_400)]


class ClockState(StrEnum):
    SYNCED = "synced"
    RTC = "rtc"
    UNSYNCED = "unsynced"
    REPAIRED = "repaired"


class Reading(Struct, frozen=True, kw_only=True):
    """What became of one slot: scored, rejected or missed. Unknown is None, never 0.

    A correction is a new row with the same `capture`. Per capture and model the highest `seq`
    counts, and a real frame beats a miss.
    """

    v: Literal[1] = 1
    field: Name
    camera: Name
    plot: Label | None
    stream: Label
    seq: Seq
    capture: Label
    slot: Instant | None  # None while the clock cannot be trusted
    taken_at: Instant  # of a miss: when the frame was due
    clock: ClockState
    quality: Label  # OK, or why there is no score
    wilt: Wilt | None = None
    rating: Annotated[int, Meta(ge=0, le=WORST_WILT)] | None = None
    patches: list[list[Wilt]] | None = None  # PATCH_ROWS lists of PATCH_COLUMNS, to 2 decimals
    model: Label | None = None
    simulated: bool = False

    board: Label | None = None  # tells apart two Pis that run from one cloned card
    missed: bool = False  # no frame was taken
    until: Instant | None = None  # the last slot, when one row spans a stretch of misses
    detail: Annotated[str, Meta(max_length=MAX_DETAIL_CHARS)] | None = None
    wilt_low: Wilt | None = None
    wilt_high: Wilt | None = None
    cover_pct: Percent | None = None
    gcc: Annotated[float, Meta(ge=0, le=1)] | None = None
    yellow_pct: Percent | None = None
    brown_pct: Percent | None = None
    moved: bool = False  # set once, on the frame that confirms a new view
    view: Edges | None = None  # the region of the still, if the camera has a view for each plot
    region: Edges | None = None  # the part of the frame to score; release 0.1.0 did not say

    def __post_init__(self) -> None:
        if (self.quality == OK) != (self.wilt is not None):
            raise ValueError("a reading has a wilt score if, and only if, its quality is 'ok'")

    @property
    def view_name(self) -> str:
        """Which of its camera's views it is of. Empty if the camera has none."""
        return (self.view and self.plot) or ""
