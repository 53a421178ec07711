"""What a model needs for photos whose colours are in doubt. It takes the canopies' pixels."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from plotcam.idc import IdcModel
from plotcam.idc.casts import LIKELY_CAST, casts_of
from plotcam.idc.leaves import Leaves
from plotcam.idc.model import LoneStarts
from plotcam.idc.rating import lone_score, nearest_rating, plain_and_warmed
from plotcam.train.idc.dataset import Canopy

# From no widening outwards, so that the first of equals is the least change.
_STARTS: list[LoneStarts] = [
    (three / 100, four / 100, five / 100)
    for three, four, five in product(range(250, 200, -4), range(350, 300, -5), range(450, 490, 3))
]
_MIN_HEALTHY = 5
_NO_CAST = np.ones(3)


def fit_lone_starts(model: IdcModel, canopies: Sequence[Canopy]) -> LoneStarts | None:
    """Widen ratings 3 and 4 for `lone_score`, on warm, cool, green and magenta copies.

    The merit is mean per-class accuracy, less the share of canopies that a copy moves by two.
    """
    pictured = [(canopy.rating, canopy.leaves) for canopy in canopies if canopy.leaves]
    if not pictured:
        return None
    truth = np.array([rating for rating, _ in pictured])
    weights = compute_sample_weight("balanced", truth)
    scores = np.array([_scores_of_copies(model, leaves) for _, leaves in pictured])

    def merit(starts: LoneStarts) -> float:
        ratings = nearest_rating(lone_score(scores, starts))  # canopy x copy
        jumps = abs(ratings - ratings[:, :1]).max(axis=1) > 1
        return float(np.average(ratings[:, 0] == truth, weights=weights) - jumps.mean())

    return max(_STARTS, key=merit)


def _scores_of_copies(model: IdcModel, leaves: Leaves) -> list[tuple[float, float]]:
    copies = (leaves.lit(cast) for cast in (_NO_CAST, *casts_of(LIKELY_CAST)))
    return [plain_and_warmed(model, copy.shares_under(_NO_CAST), copy) for copy in copies]


def healthy_leaf_deg(canopies: Sequence[Canopy]) -> tuple[float, float] | None:
    """The hues between which a plot that is named as healthy will be brought."""
    healthy = (canopy.leaves for canopy in canopies if canopy.rating == 1 and canopy.leaves)
    hues_deg = [leaves.mean_hue_deg() for leaves in healthy]
    if len(hues_deg) < _MIN_HEALTHY:
        return None
    palest, greenest = np.percentile(hues_deg, (5, 95)).round(1).tolist()
    return palest, greenest
