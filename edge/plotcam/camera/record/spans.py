"""Which stretches of the log to score again. An earlier season's only if the hub asks for it.

Both go by the scored frames whose time is known, so frames that were refused, or shot while the
clock was unset, count with the season that follows them.
"""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from plotcam.camera.record.rows import BEFORE_ANY_ROW, Span, TimedFrame
from plotcam.core.camera_folder import BETWEEN_SEASONS


def span_of_this_season(frames: Sequence[TimedFrame], last_id: int, now: datetime) -> Span:
    """Since the last long pause, which may still be going on."""
    before_pauses = (
        earlier.id
        for earlier, later in pairwise([*frames, TimedFrame(last_id, now)])
        if later.at - earlier.at > BETWEEN_SEASONS
    )
    return max(before_pauses, default=BEFORE_ANY_ROW), last_id


def span_of_period(
    frames: Sequence[TimedFrame], last_id: int, start: datetime, end: datetime
) -> Span | None:
    if not (within := [frame.id for frame in frames if start <= frame.at < end]):
        return None
    first = max((frame.id for frame in frames if frame.id < within[0]), default=BEFORE_ANY_ROW)
    return first, last_id if within[-1] == frames[-1].id else within[-1]
