"""The two ways to correct a model: by an offset, or by that and a refitted last layer."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from plotcam.core.scales import WORST_WILT
from plotcam.train.wilt.last_layer import Array, HeadFunction, Layer, Restraint, Statistics, refit

# What the old model knows weighs as much as this many new ratings.
_OLD_MODEL_WORTH = 40
_ONLY_THE_BIAS_MOVES = Restraint(weights=1e9)
_DAYS_ERROR = 0.3  # how far a model may be off, all day on one plot, with no rater to blame
_OFFSET_COST = 0.02  # per squared rating


class Fit(NamedTuple):
    """All that adapting can change in a model."""

    layer: Layer
    offset: float | None  # added to a score that is already within the scale; format 1 has none


@dataclass(frozen=True)
class Corrector:
    """Corrects the fit `old` to ratings. `views` are as `last_layer.refit` takes them."""

    head: HeadFunction
    old: Fit
    statistics: Statistics

    def scores(self, fit: Fit, views: Array) -> Array:
        plain = self.head.scores(fit.layer, views[:, 0]).clip(0, WORST_WILT)
        return np.asarray((plain + (fit.offset or 0)).clip(0, WORST_WILT), float)

    def shifted(self, views: Array, ratings: Array) -> Fit:
        """Every score moves the same way, so frames keep their order."""
        plain, offset = self._plain_scores_and_offset(views, ratings)
        if self.old.offset is not None:
            return Fit(self.old.layer, offset)
        targets = (plain + offset).clip(0, WORST_WILT)
        return Fit(self._layer_for(views[:, :1], targets, _ONLY_THE_BIAS_MOVES), None)

    def refitted(self, views: Array, ratings: Array) -> Fit:
        """The layer moves too, but is held close to its old weights and to its old scores."""
        worth = _OLD_MODEL_WORTH / len(ratings)
        restraint = Restraint(weights=worth, scores=worth)
        if self.old.offset is None:  # the layer's bias is free to move, and stands in for it
            return Fit(self._layer_for(views, ratings, restraint), None)
        plain, offset = self._plain_scores_and_offset(views, ratings)
        targets = (ratings - offset).clip(0, WORST_WILT)
        # A rating at an end of the scale says only "this far, or further".
        targets = np.where(ratings == 0, np.minimum(targets, plain), targets)
        targets = np.where(ratings == WORST_WILT, np.maximum(targets, plain), targets)
        return Fit(self._layer_for(views, targets, replace(restraint, level=worth)), offset)

    def _plain_scores_and_offset(self, views: Array, ratings: Array) -> tuple[Array, float]:
        plain = self.scores(Fit(self.old.layer, 0), views)
        return plain, _best_offset(plain, ratings)

    def _layer_for(self, views: Array, targets: Array, restraint: Restraint) -> Layer:
        return refit(self.head, self.old.layer, views, targets, self.statistics, restraint)


def _best_offset(scores: Array, ratings: Array) -> float:
    """The constant that brings the scores closest to the ratings, if it is worth its cost.

    A small offset may be only the model's error on these days. A large one must not come free
    where the ratings are all at an end of the scale, which any larger one would fit as well.
    """
    offsets = np.arange(-100 * WORST_WILT, 100 * WORST_WILT + 1) / 100
    costs = _DAYS_ERROR * np.minimum(abs(offsets), _DAYS_ERROR) + _OFFSET_COST * offsets**2
    misses = (scores + offsets[:, None]).clip(0, WORST_WILT) - ratings
    return float(offsets[(np.square(misses).mean(1) + costs).argmin()])
