"""Which frame a rater sees next."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from plotcam.hub.db.ratings import FROM_PAGE, Rating, usual_spelling
from plotcam.hub.db.shots import Shot, shots_with_frames
from plotcam.hub.db.store import Store
from plotcam.hub.rating.fetching import Budget, admits_simulated, budget, restock
from plotcam.hub.rating.given import ratings
from plotcam.hub.rating.picking import Frame, pick

REPEAT_EVERY = 10
_FORGOTTEN_AFTER = 6  # later ratings, after which a frame can be shown again unnoticed
_MAX_POOL = 3000


@dataclass(frozen=True)
class LastRating:
    id: int
    shot_id: int
    rating: int
    was_repeat: bool


@dataclass(frozen=True)
class Turn:
    """Holds nothing that could sway the rater: no score, no plot, no sign of a repeat to come."""

    shot_id: int | None  # None while there is nothing to show
    rated: int  # frames, so a repeat adds none
    last: LastRating | None
    budget: Budget


def next_turn(store: Store, rater: str, skipped: Collection[int] = ()) -> Turn:
    """Also asks the cameras for more frames, if this rater is running short."""
    everyones, rater = ratings(store), usual_spelling(store, rater)
    given = [rating for rating in everyones if rating.rater == rater]
    here = [rating for rating in given if rating.source == FROM_PAGE]
    seen = {rating.frame for rating in given}
    fresh = [
        shot
        for shot in shots_with_frames(store, _MAX_POOL, simulated=admits_simulated(store))
        if shot.id not in skipped and (shot.camera, shot.capture) not in seen
    ]
    restock(store, ready=len(fresh))
    shown = (
        _repeat(here, skipped) or _rated_by_others(fresh, everyones) or _most_useful(fresh, given)
    )
    times_rated, last = Counter(rating.frame for rating in here), None
    if here:
        last = LastRating(
            here[-1].id, here[-1].shot_id, here[-1].grade, times_rated[here[-1].frame] > 1
        )
    return Turn(shown, len(times_rated), last, budget(store))


def _repeat(given: Sequence[Rating], skipped: Collection[int]) -> int | None:
    """Every tenth turn, the oldest frame that was rated only once, to measure consistency."""
    if (len(given) + 1) % REPEAT_EVERY:
        return None
    times_rated = Counter(rating.shot_id for rating in given)
    old = (rating.shot_id for rating in given[:-_FORGOTTEN_AFTER])
    return next((id for id in old if times_rated[id] == 1 and id not in skipped), None)


def _rated_by_others(fresh: Sequence[Shot], everyones: Sequence[Rating]) -> int | None:
    """Raters can be compared only on the frames that they share."""
    ids = {(shot.camera, shot.capture): shot.id for shot in fresh}
    blind = (rating.frame for rating in everyones if rating.source == FROM_PAGE)
    return next((ids[frame] for frame in blind if frame in ids), None)


def _most_useful(fresh: Sequence[Shot], given: Sequence[Rating]) -> int | None:
    earlier = [
        Frame(rating.plot or rating.camera, rating.at.timestamp(), rating.wilt)
        for rating in given
        if rating.wilt is not None
    ]
    return next((shot.id for shot in pick(fresh, earlier, 1)), None)
