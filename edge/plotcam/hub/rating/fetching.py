"""Fetching frames for raters, within a daily budget of bytes: field links are often metered."""

from dataclasses import dataclass

from plotcam.core.errors import PlotcamError
from plotcam.hub.analysis.model_choice import ranked_scores
from plotcam.hub.db import frames
from plotcam.hub.db.cameras import reachable_cameras
from plotcam.hub.db.shots import sample_shots
from plotcam.hub.db.store import Store
from plotcam.hub.rating.picking import Frame, pick
from plotcam.hub.times import HOUR_S, moment
from plotcam.hub.trial.location import site_of

DEFAULT_BUDGET_BYTES = 10_000_000
MAX_BUDGET_BYTES = 10_000_000_000
STOCK = 12  # frames kept ready or on their way

_BUDGET_SETTING = "rating_budget_bytes"
_ASSUMED_FRAME_BYTES = 250_000  # until one has come
_SAMPLE_SIZE = 500  # each is a read from anywhere in the store
_PATIENCE_S = HOUR_S  # after this, ask other cameras too


@dataclass(frozen=True)
class Budget:
    daily_bytes: int
    spent_bytes: int  # since local midnight, on any frame that a camera was asked for
    waiting: int  # frames on their way
    frames_left: int  # that can still be asked for today


def set_budget(store: Store, daily_bytes: int) -> None:
    if not 0 <= daily_bytes <= MAX_BUDGET_BYTES:
        raise PlotcamError(f"a day's budget is between 0 and {MAX_BUDGET_BYTES // 10**6:,} MB")
    store.set_setting(_BUDGET_SETTING, daily_bytes)


def budget(store: Store) -> Budget:
    """A frame's size is unknown until it comes, so each is reckoned as the largest of late."""
    site = site_of(store)
    midnight, _ = site.bounds(site.day_of(store.now_s()))
    daily_bytes = store.setting(_BUDGET_SETTING)
    daily_bytes = DEFAULT_BUDGET_BYTES if daily_bytes is None else daily_bytes
    spent_bytes = frames.fetched_bytes(store, moment(midnight))
    waiting = frames.waiting_frames(store)
    frame_bytes = frames.largest_fetched_bytes(store, among_last=50)
    affordable = (daily_bytes - spent_bytes) // (frame_bytes or _ASSUMED_FRAME_BYTES)
    return Budget(daily_bytes, spent_bytes, waiting, max(affordable - waiting, 0))


def admits_simulated(store: Store) -> bool:
    """Simulated frames are worth a rater's time only in a field that has no others."""
    scores = ranked_scores(store)
    return scores is None or scores.simulated


def restock(store: Store, ready: int) -> None:
    """Once half the stock is used, ask cameras for the frames that would teach most."""
    expected = frames.waiting_frames(store, asked_after=store.now_s() - _PATIENCE_S)
    wanted = STOCK - ready - expected
    if wanted < STOCK / 2 or not budget(store).frames_left:
        return
    asked = {
        (one.camera, one.capture): Frame(one.plot, one.at, one.wilt)
        for one in frames.requested_frames(store)
    }
    reachable = reachable_cameras(store)
    may_be_simulated = admits_simulated(store)
    pool = [
        shot
        for shot in sample_shots(store, _SAMPLE_SIZE, seed=len(asked))
        if shot.camera in reachable
        and (may_be_simulated or not shot.simulated)
        and not shot.has_frame
        and (shot.camera, shot.capture) not in asked
    ]
    picked = pick(pool, list(asked.values()), wanted)
    with store.writing():  # so that two raters cannot both spend the same bytes
        for shot in picked[: budget(store).frames_left]:
            frames.request_frames(store, shot.camera, [shot.capture])
