"""New rows for the frames whose own were lost with a damaged log.

A frame's name tells when it was taken, but not whether the clock was right, nor its plot and
region. The surviving rows on either side of it tell that. The frame of a view names its own plot.
"""

import logging
from bisect import bisect
from datetime import timedelta

from msgspec.structs import replace

from plotcam.camera.record.frames import Frames, start_of_season
from plotcam.camera.record.ledger import Ledger
from plotcam.camera.record.rows import Row, RowKind
from plotcam.camera.record.scorer import Scorer
from plotcam.camera.record.store import Store
from plotcam.core.camera_folder import BETWEEN_SEASONS, capture_time
from plotcam.core.plot_views import View
from plotcam.core.protocol.reading import NOTHING_LEFT_OUT, ClockState, Reading
from plotcam.core.quality import Reason

log = logging.getLogger(__name__)

_ON_TIME = timedelta(seconds=90)  # an unsynced camera shoots at any time, a synced one at its slot
_TRUSTED = (ClockState.SYNCED, ClockState.RTC)
_DETAIL = "rebuilt from its frame, as its row was lost"


def rebuild_rows(ledger: Ledger, store: Store, frames: Frames, scorer: Scorer) -> None:
    """Add them as unscored, for the scorer to take up."""
    waiting = [row.reading for row in store.waiting if not row.reading.missed]
    survivors = {reading.capture: reading for reading in store.frame_readings() + waiting}
    known, taken = sorted(survivors), {(one.slot, one.view_name) for one in survivors.values()}
    held = frames.captures()
    # With no row to go by, an earlier season may have been on any plot.
    first = min([*known[:1], *held[start_of_season(held) :][:1]], default="")
    for capture in held:
        place = bisect(known, capture)
        beside = [survivors[one] for one in known[max(place - 1, 0) : place + 1]]
        if capture >= first and capture not in survivors and all(map(store.is_own, beside)):
            reading = _rebuilt(capture, frames.view_of(capture), beside, ledger, scorer)
            if reading.slot is None or (reading.slot, reading.view_name) in taken:
                reading = replace(reading, slot=None, clock=ClockState.UNSYNCED)
            taken.add((reading.slot, reading.view_name))
            store.add(Row(reading, RowKind.FRAME))
            log.warning("%s: %s", capture, _DETAIL)


def _rebuilt(
    capture: str, view: View | None, beside: list[Reading], ledger: Ledger, scorer: Scorer
) -> Reading:
    """It has a slot only if its time, plot and region are beyond doubt."""
    taken_at = capture_time(capture)
    slot = ledger.slot_near(taken_at)
    blank = scorer.with_region(ledger.new_miss(slot, taken_at, Reason.UNSCORED)).reading
    witnesses = [one for one in beside if abs(one.taken_at - taken_at) < BETWEEN_SEASONS]
    if not witnesses or witnesses[-1].capture < capture:  # then the config speaks for what followed
        witnesses.append(replace(blank, clock=ClockState.RTC))
    like = witnesses[0]
    is_plot_known = view or all(one.plot == like.plot and not one.view for one in witnesses)
    # A view's frame is already cut out. The rows of release 0.1.0 name no region.
    regions = [NOTHING_LEFT_OUT] if view else [one.region for one in witnesses if one.region]
    is_aim_known = is_plot_known and len(set(regions)) <= 1
    is_sure = is_aim_known and all(one.clock in _TRUSTED for one in witnesses)
    return replace(
        blank,
        capture=capture,
        plot=view.plot if view else like.plot,
        view=view.region if view else None,
        region=regions[0] if regions else None,
        slot=slot if is_sure and slot and abs(taken_at - slot) <= _ON_TIME else None,
        clock=like.clock,
        simulated=like.simulated,
        missed=False,
        detail=_DETAIL,
    )
