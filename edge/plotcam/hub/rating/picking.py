"""Choosing the frames whose ratings would teach the model most."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from plotcam.core.metrics import to_ratings
from plotcam.hub.db.shots import Shot
from plotcam.hub.times import DAY_S, HOUR_S

NEAR_COPY_S = HOUR_S  # frames of one plot that are closer than this mostly share a rating

_NEAR_COPY_COST = 1000
_BAND_S = 2 * HOUR_S


class Frame(NamedTuple):
    plot: str
    at_s: float
    wilt: float
    doubt: float = 0  # the width of the model's interval

    @classmethod
    def of(cls, shot: Shot) -> Self:
        doubt = (shot.high or 0) - (shot.low or 0)
        return cls(shot.plot or shot.camera, shot.at.timestamp(), shot.wilt or 0, doubt)


def pick(pool: Sequence[Shot], earlier: Sequence[Frame], count: int) -> list[Shot]:
    """Up to `count` shots of `pool`, best first, that add most to the `earlier` picks.

    A frame is worth more the less sure the model is of it, and less the more frames of its plot,
    its time of day and its score have been taken. Near copies come last.
    """
    if not pool:
        return []
    frames = [*map(Frame.of, pool), *earlier]
    plot_names, times_s, wilts, doubts = map(np.array, zip(*frames, strict=True))
    plots = np.unique(plot_names, return_inverse=True)[1]
    groupings = plots, (times_s % DAY_S // _BAND_S).astype(np.intp), to_ratings(wilts)
    worth = 1 + _ranks(doubts, among=doubts[: len(pool)])
    is_taken = np.zeros(len(frames), bool)
    near_copies = np.zeros(len(frames))

    def take(index: int) -> None:
        is_taken[index] = True
        of_plot = np.flatnonzero(plots == plots[index])
        near_copies[of_plot] += abs(times_s[of_plot] - times_s[index]) < NEAR_COPY_S

    for index in range(len(pool), len(frames)):
        take(index)
    picked = []
    for _ in range(min(count, len(pool))):
        cost = np.prod([_crowding(groups, is_taken) for groups in groupings], axis=0)
        cost *= 1 + _NEAR_COPY_COST * near_copies
        best = int(np.argmax(np.where(is_taken, 0, worth / cost)))
        take(best)
        picked.append(pool[best])
    return picked


def _ranks(values: NDArray[np.float64], among: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each value, the share of `among` that lies below it."""
    return np.searchsorted(np.sort(among), values) / len(among)


def _crowding(groups: NDArray[np.intp], is_taken: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each frame, 1 plus the number of fair shares that its group has had."""
    taken = np.bincount(groups, weights=is_taken)
    fair_share = max(taken.sum(), 1) / np.count_nonzero(np.bincount(groups))
    return np.asarray(1 + taken[groups] / fair_share)
