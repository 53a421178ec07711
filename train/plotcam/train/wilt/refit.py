"""Solving for a head's last layer on fixed embeddings, in seconds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.func import functional_call

from plotcam.train.wilt.dataset import balancing_weights
from plotcam.train.wilt.heads import Head

_ITERATIONS = 100
_SMALLEST_VARIANCE = 1e-6  # of a feature that never varies, such as a dead unit's


@dataclass(frozen=True)
class Statistics:
    """Of frames' mean embeddings. They tell what a change of weights does to those frames."""

    mean: Tensor
    covariance: Tensor

    @classmethod
    def of(cls, embeddings: Tensor) -> Self:
        frames = embeddings.mean(1)
        return cls(frames.mean(0), frames.T.cov(correction=0))


@dataclass(frozen=True)
class Restraint:
    """What a change to the layer costs, against a mean loss in squared ratings."""

    weights: float  # per squared change of a weight, with features in standard deviations
    scores: float = 0  # per mean squared change in the scores of the frames behind the statistics


def refit(
    head: Head,
    views: Tensor,
    ratings: NDArray[np.int64],
    statistics: Statistics,
    restraint: Restraint,
) -> None:
    """Move the head's last layer towards `ratings`, as far as is worth the cost.

    `views` are embeddings, as frames x views of each x patches x features.
    """
    embeddings, ratings = views.flatten(0, 1), np.repeat(ratings, views.shape[1])
    variances = statistics.covariance.diag().clamp(min=_SMALLEST_VARIANCE)
    cost = restraint.scores * statistics.covariance + restraint.weights * variances.diag()
    # Steps are taken in units where the problem is round, or L-BFGS would need thousands.
    curvature = (cost + Statistics.of(embeddings).covariance).double()
    to_weights = torch.linalg.inv(torch.linalg.cholesky(curvature)).float()
    step, shift = torch.zeros(len(cost), requires_grad=True), torch.zeros(1, requires_grad=True)
    targets, shares = torch.from_numpy(ratings), torch.from_numpy(balancing_weights(ratings))
    start = head.state_dict()
    optimizer = torch.optim.LBFGS(
        [step, shift], max_iter=_ITERATIONS, line_search_fn="strong_wolfe"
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
        error = shares.float() @ head.losses(functional_call(head, moved(), embeddings), targets)
        total: Tensor = error + change @ cost @ change + restraint.scores * shift.square().sum()
        total.backward()  # type: ignore[no-untyped-call]
        return total

    optimizer.step(objective)  # type: ignore[no-untyped-call]
    head.load_state_dict(moved())
