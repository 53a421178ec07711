"""Solving for a head's last layer on fixed embeddings, in seconds and without torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from plotcam.core.metrics import to_ratings
from plotcam.core.scales import WORST_WILT
from plotcam.train.wilt.dataset import balancing_weights

if TYPE_CHECKING:
    from torch import Tensor

Array = NDArray[Any]
Layer = NDArray[np.float64]  # a weight for each feature, and then the bias
Values = TypeVar("Values", Array, "Tensor")

_HUBER_RATINGS = 0.5
_ITERATIONS = 50
_FIRST_BIAS = 0.5
_SMALLEST_VARIANCE = 1e-6  # of a feature that never varies, such as a dead unit's
_FEWEST_PLOTS_TO_SPREAD, _MOST_FOLDS = 4, 10
_MOST_SPREAD = 1.3


class HeadFunction(Protocol):
    """A head as a function of its last layer. `bags` are frames x patches x features."""

    def condensed(self, bag: Array) -> Array:
        """The smallest bag that gets the same score, whatever the layer."""

    def scores(self, layer: Layer, bags: Array) -> Array: ...

    def error(
        self, layer: Layer, bags: Array, ratings: Array, shares: Array
    ) -> tuple[float, Layer]:
        """The mean of the frames' losses by `shares`, and its gradient."""


class LinearHead:
    """A head whose score is the layer's, on the mean of the patches. The bundled model has one."""

    def condensed(self, bag: Array) -> Array:
        return np.asarray(bag.mean(0, keepdims=True))

    def scores(self, layer: Layer, bags: Array) -> Array:
        return np.asarray(bags[:, 0] @ layer[:-1].astype(bags.dtype) + layer[-1])

    def error(
        self, layer: Layer, bags: Array, ratings: Array, shares: Array
    ) -> tuple[float, Layer]:
        misses = open_ended_misses(self.scores(layer, bags), ratings)
        slopes = shares * (misses / _HUBER_RATINGS).clip(-1, 1)
        gradient = np.append(slopes.astype(bags.dtype) @ bags[:, 0], slopes.sum())
        return float(shares @ huber_losses(misses)), gradient


def open_ended_misses(scores: Values, ratings: Values) -> Values:
    """Scores less ratings, except that to overshoot an end of the scale is no miss."""
    beyond = ((ratings == 0) & (scores < 0)) | ((ratings == WORST_WILT) & (scores > WORST_WILT))
    misses: Values = (scores - ratings) * ~beyond
    return misses


def huber_losses(misses: Values) -> Values:
    """Squared while a miss is small, and then linear, so that a wrong rating pulls less."""
    small = abs(misses).clip(max=_HUBER_RATINGS)
    losses: Values = small * (abs(misses) - small / 2) / _HUBER_RATINGS
    return losses


def layer_of(head_arrays: Mapping[str, ArrayLike]) -> Layer:
    return np.append(head_arrays["linear.weight"], head_arrays["linear.bias"]).astype(float)


def head_arrays_of(layer: Layer) -> dict[str, NDArray[np.float32]]:
    """As torch and the model file name them."""
    values = layer.astype(np.float32)
    return {"linear.weight": values[None, :-1], "linear.bias": values[-1:]}


@dataclass(frozen=True)
class Statistics:
    """Of frames' mean embeddings. They tell what a change of weights does to those frames."""

    mean: NDArray[np.float32]
    covariance: NDArray[np.float32]

    @classmethod
    def of(cls, embeddings: Array) -> Self:
        """From any number of bags, whose last two axes are patches and features."""
        bags = embeddings.mean(-2).reshape(-1, embeddings.shape[-1])
        covariance = np.atleast_2d(np.cov(bags, rowvar=False, bias=True))
        return cls(bags.mean(0, float).astype(np.float32), covariance.astype(np.float32))


@dataclass(frozen=True)
class Restraint:
    """What a change to the layer costs, against a mean loss in squared ratings."""

    weights: float  # per squared change of a weight, with features in standard deviations
    scores: float = 0  # per squared change in the scores of the frames behind the statistics
    level: float = 0  # per squared change in the mean of those scores


def solve(head: HeadFunction, views: Array, ratings: Array, restraint: Restraint) -> Layer:
    """The last layer, fitted from nothing. See `refit` for `views`."""
    start = np.append(np.zeros(views.shape[-1]), _FIRST_BIAS)
    return refit(head, start, views, ratings, Statistics.of(views), restraint)


def refit(
    head: HeadFunction,
    layer: Layer,
    views: Array,
    ratings: Array,
    statistics: Statistics,
    restraint: Restraint,
) -> Layer:
    """`layer`, moved towards `ratings` as far as is worth the cost.

    `views` are condensed embeddings, as frames x views of each x patches x features.
    """
    bags, targets = views.reshape(-1, *views.shape[2:]), np.repeat(ratings, views.shape[1])
    shares, mean = balancing_weights(to_ratings(targets)), statistics.mean
    covariance = statistics.covariance.astype(float)
    variances = np.diag(covariance.diagonal().clip(min=_SMALLEST_VARIANCE))
    cost = restraint.scores * covariance + restraint.weights * variances
    # Features are strongly correlated, and L-BFGS would need thousands of steps on the weights
    # themselves. It steps along uncorrelated mixes of them instead, which `to_weights` maps back.
    root = cholesky(cost + Statistics.of(bags).covariance, lower=True)
    to_weights = solve_triangular(root, np.eye(len(root)), lower=True)

    def moved(step: Array) -> Layer:
        """`step` has one number for each mix, and then the change in the mean score."""
        change = step[:-1] @ to_weights
        return np.asarray(layer + np.append(change, step[-1] - change @ mean))

    def objective(step: Array) -> tuple[float, Array]:
        change, shift = step[:-1] @ to_weights, step[-1]
        error, gradient = head.error(moved(step), bags, targets, shares)
        by_change = gradient[:-1] - gradient[-1] * mean + 2 * cost @ change
        by_shift = gradient[-1] + 2 * restraint.level * shift
        total = error + change @ cost @ change + restraint.level * shift**2
        return total, np.append(to_weights @ by_change, by_shift)

    options = {"maxiter": _ITERATIONS, "ftol": 1e-7}
    found = minimize(objective, np.zeros_like(layer), jac=True, method="L-BFGS-B", options=options)
    return moved(found.x)


def spread_for_new_plots(
    head: HeadFunction,
    views: Array,
    ratings: Array,
    plots: Sequence[str | None],
    restraint: Restraint,
) -> float:
    """The factor by which the scores of a solved layer should be stretched.

    On a plot that it has not seen, a head keeps nearer the middle of the scale than it should. How
    much is measured on the training plots, each scored by a layer that was solved without it.
    """
    _, numbers = np.unique(np.array(plots, str), return_inverse=True)
    if numbers.max() + 1 < _FEWEST_PLOTS_TO_SPREAD:
        return 1.0
    folds, scores = numbers % _MOST_FOLDS, np.empty(len(views))
    for fold in np.unique(folds):
        layer = solve(head, views[folds != fold], ratings[folds != fold], restraint)
        scores[folds == fold] = head.scores(layer, views[folds == fold, 0])
    if not (scores_sd := scores.clip(0, WORST_WILT).std()):
        return 1.0
    return float(np.clip(ratings.std() / scores_sd, 1, _MOST_SPREAD))


def stretched(layer: Layer, spread: float, centre: float) -> Layer:
    """The layer whose scores lie `spread` times as far from `centre`."""
    return np.append(layer[:-1] * spread, (layer[-1] - centre) * spread + centre)
