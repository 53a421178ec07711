"""A canopy's rating, with the range that it could be if its colours are off."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plotcam.idc.casts import LIKELY_CAST, casts_of, warming
from plotcam.idc.leaves import Leaves
from plotcam.idc.model import IdcModel, LoneStarts
from plotcam.idc.shares import Shares

_MIN_DYING_BROWN_PCT = 5


class Rating(NamedTuple):
    value: int
    score: float  # from 1 to 5; it rounds to `value`
    low: int
    high: int


def rate_canopy(
    model: IdcModel, shares: Shares, leaves: Leaves, *, doubt: float, is_lone: bool
) -> Rating:
    """`doubt` is the largest cast that may be left. A lone photo has had none taken out."""
    score = model.score(shares)
    possible = [model.rate(shares)]
    if doubt:
        possible += [model.rate(leaves.shares_under(1 / cast)) for cast in casts_of(doubt)]
    if is_lone and model.lone_starts:
        score = float(lone_score(plain_and_warmed(model, shares, leaves), model.lone_starts))
    value = int(nearest_rating(score))
    shown = min(max(round(score, 2), value - 0.49), value + 0.49)
    return Rating(value, shown, min(value, *possible), max(value, *possible))


def plain_and_warmed(model: IdcModel, shares: Shares, leaves: Leaves) -> tuple[float, float]:
    """The canopy's score, and its score at the hue that it has with a cool cast taken out.

    Brown is held as it is: a little warmth turns a whole yellow leaf brown, which would make
    every mottled canopy a 5. With hardly any brown, no leaf is dying, and nothing is warmed.
    """
    if shares.brown_pct < _MIN_DYING_BROWN_PCT:
        return (model.score(shares),) * 2
    warmed = leaves.shares_under(1 / warming(-LIKELY_CAST))._replace(brown_pct=shares.brown_pct)
    return model.score(shares), model.score(warmed)


def lone_score(scores: ArrayLike, starts: LoneStarts) -> NDArray[np.float64]:
    """A score that a likely cast seldom moves by two. The last axis is `plain_and_warmed`.

    Ratings 3 and 4 each span less hue than such a cast shifts, so `starts` widens them. Dying
    leaves are pale, and their hue shifts further still: so a 3 that may be a 5 becomes a 4.
    """
    rescaled = np.interp(np.asarray(scores), [1, 1.5, *starts, 5], [1, 1.5, 2.5, 3.5, 4.5, 5])
    plain, warmed = rescaled[..., 0], rescaled[..., 1]
    return np.asarray(np.where(warmed >= 4.5, np.clip(warmed - 1, plain, plain + 1), plain))


def nearest_rating(score: float | NDArray[np.float64]) -> NDArray[np.int64]:
    return np.asarray(np.floor(np.add(score, 0.5)), np.int64)
