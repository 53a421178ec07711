"""Solving for a head's last layer on fixed embeddings, in seconds."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.func import functional_call

from plotcam.core.metrics import to_ratings
from plotcam.train.wilt.dataset import balancing_weights
from plotcam.train.wilt.heads import Head, OpenEndedHead

_ITERATIONS = 50
_SMALLEST_VARIANCE = 1e-6  # of a feature that never varies, such as a dead unit's
_FEWEST_PLOTS_TO_SPREAD, _MOST_FOLDS = 4, 10
_MOST_SPREAD = 1.3


@dataclass(frozen=True)
class Statistics:
    """Of frames' mean embeddings. They tell what a change of weights does to those frames."""

    mean: Tensor
    covariance: Tensor

    @classmethod
    def of(cls, embeddings: Tensor) -> Self:
        """From any number of bags, whose last two axes are patches and features."""
        bags = embeddings.mean(-2).flatten(0, -2)
        return cls(bags.mean(0), bags.T.cov(correction=0).reshape(bags.shape[1], -1))


@dataclass(frozen=True)
class Restraint:
    """What a change to the layer costs, against a mean loss in squared ratings."""

    weights: float  # per squared change of a weight, with features in standard deviations
    scores: float = 0  # per squared change in the scores of the frames behind the statistics
    level: float = 0  # per squared change in the mean of those scores


def solve(head: Head, views: Tensor, ratings: NDArray[np.int64], restraint: Restraint) -> None:
    """Fit the head's last layer from nothing. See `refit` for `views`."""
    nn.init.zeros_(head.linear.weight)
    nn.init.constant_(head.linear.bias, 0.5)
    refit(head, views, ratings, Statistics.of(views), restraint)


def undo_hedging(
    head: OpenEndedHead,
    views: Tensor,
    ratings: NDArray[np.int64],
    plots: Sequence[str | None],
    restraint: Restraint,
) -> float:
    """Spread a solved head's scores as far as new plots need, and return the factor.

    On a plot that it has not seen, a head keeps nearer the middle of the scale than it should. How
    much is measured on the training plots, each scored by a head that was solved without it.
    """
    _, numbers = np.unique(np.array(plots, str), return_inverse=True)
    if numbers.max() + 1 < _FEWEST_PLOTS_TO_SPREAD:
        return 1.0
    folds, trial = torch.from_numpy(numbers % _MOST_FOLDS), copy.deepcopy(head)
    scores = views.new_empty(len(views))
    for fold in folds.unique():  # type: ignore[no-untyped-call]
        solve(trial, views[folds != fold], ratings[folds != fold], restraint)
        scores[folds == fold] = trial(views[folds == fold, 0]).detach()
    scores, truth = scores.cpu(), torch.from_numpy(ratings)
    spread = float((truth.float().std() / scores.clamp(0, head.top).std()).nan_to_num(1))
    spread, centre = min(max(spread, 1), _MOST_SPREAD), float(ratings.mean())
    with torch.no_grad():
        head.linear.weight *= spread
        head.linear.bias.sub_(centre).mul_(spread).add_(centre)
    return spread


def refit(
    head: Head,
    views: Tensor,
    ratings: NDArray[np.int64] | NDArray[np.float64],
    statistics: Statistics,
    restraint: Restraint,
) -> None:
    """Move the head's last layer towards `ratings`, as far as is worth the cost.

    `views` are embeddings on the head's device, as frames x views of each x patches x features.
    """
    embeddings, repeated = views.flatten(0, 1), np.repeat(ratings, views.shape[1]).astype(float)
    variances = statistics.covariance.diag().clamp(min=_SMALLEST_VARIANCE)
    cost = restraint.scores * statistics.covariance + restraint.weights * variances.diag()
    # Features are strongly correlated, and L-BFGS would need thousands of steps on the weights
    # themselves. It steps along uncorrelated mixes of them instead, which `to_weights` maps back.
    curvature = (cost + Statistics.of(embeddings).covariance).double()
    to_weights = torch.linalg.inv(torch.linalg.cholesky(curvature)).float()
    step, shift = (views.new_zeros(size, requires_grad=True) for size in (len(cost), 1))
    targets, shares = map(views.new_tensor, (repeated, balancing_weights(to_ratings(repeated))))
    start = head.state_dict()
    optimizer = torch.optim.LBFGS(
        [step, shift], max_iter=_ITERATIONS, tolerance_change=1e-6, line_search_fn="strong_wolfe"
    )

    def moved() -> dict[str, Tensor]:
        change = step @ to_weights
        return start | {
            "linear.weight": start["linear.weight"] + change,
            "linear.bias": start["linear.bias"] + shift - change @ statistics.mean,
        }

    def objective() -> Tensor:
        optimizer.zero_grad()
        change = step @ to_weights
        error = shares @ head.losses(functional_call(head, moved(), embeddings), targets)
        total: Tensor = error + change @ cost @ change + restraint.level * shift.square().sum()
        total.backward()  # type: ignore[no-untyped-call]
        return total

    optimizer.step(objective)  # type: ignore[no-untyped-call]
    head.load_state_dict(moved())
