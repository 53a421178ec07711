"""Which frame a rater sees next."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from plotcam.hub.rating.picking import Frame, pick
from plotcam.hub.rating.supply import Budget, budget, restock
from plotcam.hub.ratings import Rating, ratings
from plotcam.hub.shots import Shot, shots_with_frames
from plotcam.hub.store import Store

REPEAT_EVERY = 10
_FORGOTTEN_AFTER = 6  # ratings
_MAX_POOL = 1500


@dataclass(frozen=True)
class LastRating:
    id: int
    shot_id: int
    rating: int


@dataclass(frozen=True)
class Turn:
    """Holds nothing that could sway the rater: no score, no plot, no sign of a repeat."""

    shot_id: int | None  # None while there is nothing to show
    rated: int
    last: LastRating | None
    budget: Budget


def next_turn(store: Store, rater: str, skipped: Collection[int] = ()) -> Turn:
    """Also asks the cameras for more frames, if this rater is running short."""
    given = ratings(store, rater)
    here = [rating for rating in given if rating.source == "page"]
    seen = {(rating.camera, rating.capture) for rating in given}
    held = [shot for shot in shots_with_frames(store) if shot.id not in skipped]
    fresh = [shot for shot in held if (shot.camera, shot.capture) not in seen]
    restock(store, ready=len(fresh))
    shown = _repeat(here, held) or _most_telling(fresh, given)
    last = LastRating(here[-1].id, here[-1].shot_id, here[-1].rating) if here else None
    return Turn(shown.id if shown else None, len(here), last, budget(store))


def _repeat(given: Sequence[Rating], held: Sequence[Shot]) -> Shot | None:
    """Every tenth turn, the oldest frame that was rated only once, to measure consistency."""
    if (len(given) + 1) % REPEAT_EVERY:
        return None
    times_rated = Counter((rating.camera, rating.capture) for rating in given)
    shots = {(shot.camera, shot.capture): shot for shot in held}
    old = ((rating.camera, rating.capture) for rating in given[:-_FORGOTTEN_AFTER])
    return next((shots[key] for key in old if times_rated[key] == 1 and key in shots), None)


def _most_telling(fresh: Sequence[Shot], given: Sequence[Rating]) -> Shot | None:
    earlier = [
        Frame(rating.plot or rating.camera, rating.at.timestamp(), rating.wilt)
        for rating in given[-_MAX_POOL:]
        if rating.wilt is not None
    ]
    return next(iter(pick(fresh[:: len(fresh) // _MAX_POOL + 1], earlier, 1)), None)
