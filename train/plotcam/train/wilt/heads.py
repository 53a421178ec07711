"""Heads: from embeddings (batch x patches x features) to the scores of patches and of bags."""

import copy
from collections.abc import Mapping
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from plotcam.core.scales import WORST_WILT
from plotcam.train.wilt.last_layer import (
    Array,
    HeadFunction,
    Layer,
    LinearHead,
    head_arrays_of,
    huber_losses,
    open_ended_misses,
)
from plotcam.train.wilt.options import Network, Pooling, Settings
from plotcam.wilt.grid import PatchGrid

_ATTENTION_UNITS = 128
_SHIFTS = 3
_BLUR_PX = 45  # one patch alone holds too few leaves to be rated


class Head(nn.Module):
    """The paper's: a sigmoid for each patch, pooled by equation 1, 2 or 3, and squared error."""

    top = float(WORST_WILT)

    def __init__(self, features: int, pooling: Pooling, grid: PatchGrid) -> None:
        super().__init__()
        self.pooling, self.grid = pooling, grid
        self.linear = nn.Linear(features, 1)
        if pooling is Pooling.ATTENTION:
            self.attention = nn.Sequential(
                nn.Linear(features, _ATTENTION_UNITS, bias=False),
                nn.Tanh(),
                nn.Linear(_ATTENTION_UNITS, 1, bias=False),
            )

    def forward(self, embeddings: Tensor) -> Tensor:
        """Each bag's score."""
        logits = _per_patch(self.linear, embeddings)
        if self.pooling is Pooling.ATTENTION:
            # The last layer is linear, so to weigh its outputs is to weigh the embeddings.
            weights = _per_patch(self.attention, embeddings).softmax(1)
            return self.squash((weights * logits).sum(1))
        scores = self.squash(logits)
        return scores.amax(1) if self.pooling is Pooling.MAX else scores.mean(1)

    def explain(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """Each bag's score and its patches', all within the scale."""
        return self(embeddings), self.squash(_per_patch(self.linear, embeddings))

    def load_layer(self, layer: Layer) -> None:
        tensors = {name: torch.from_numpy(array) for name, array in head_arrays_of(layer).items()}
        self.load_state_dict(tensors, strict=False)

    def squash(self, logits: Tensor) -> Tensor:
        return self.top * logits.sigmoid()

    def losses(self, scores: Tensor, ratings: Tensor) -> Tensor:
        return (scores - ratings) ** 2


class BinaryHead(Head):
    """The chance that a bag is positive, as in Ilse et al. (2018)."""

    top = 1.0

    def losses(self, scores: Tensor, ratings: Tensor) -> Tensor:
        chances = scores.clamp(1e-6, 1 - 1e-6)
        return -torch.where(ratings > 0, chances, 1 - chances).log()


class OpenEndedHead(Head):
    """Patches may score beyond the scale until they are pooled.

    To bound them first would pull every frame towards the middle, and few would reach 0 or 4.
    """

    blur: Tensor

    def __init__(self, features: int, pooling: Pooling, grid: PatchGrid) -> None:
        super().__init__(features, pooling, grid)
        blur = torch.kron(_blur_along(grid.tops), _blur_along(grid.lefts))
        self.register_buffer("blur", blur, persistent=False)

    def squash(self, logits: Tensor) -> Tensor:
        return logits

    def explain(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        bags, patches = super().explain(embeddings)
        bags = bags.clamp(0.0, self.top)
        if self.pooling is not Pooling.MEAN:
            return bags, patches.clamp(0.0, self.top)
        return bags, with_mean(
            patches @ self.blur, torch.tensor(1 / self.grid.count), bags[:, None]
        )

    def losses(self, scores: Tensor, ratings: Tensor) -> Tensor:
        return huber_losses(open_ended_misses(scores, ratings))


class TorchHead:
    """Any head as a `HeadFunction`, whose gradient torch finds. It works on a copy, on the CPU."""

    def __init__(self, head: Head) -> None:
        self._head = copy.deepcopy(head).cpu()

    @classmethod
    def stored(cls, settings: Settings, arrays: Mapping[str, Array]) -> Self:
        head = head_for(settings, features=arrays["linear.weight"].size)
        head.load_state_dict({name: torch.from_numpy(arrays[name]) for name in head.state_dict()})
        return cls(head)

    def condensed(self, bag: Array) -> Array:
        return bag

    @torch.no_grad()
    def scores(self, layer: Layer, bags: Array) -> Array:
        self._head.load_layer(layer)
        return np.asarray(self._head(torch.from_numpy(bags)))

    def error(
        self, layer: Layer, bags: Array, ratings: Array, shares: Array
    ) -> tuple[float, Layer]:
        head = self._head
        head.load_layer(layer)
        losses = head.losses(head(torch.from_numpy(bags)), torch.from_numpy(ratings))
        error = (torch.from_numpy(shares) * losses).sum()
        by_weights, by_bias = torch.autograd.grad(error, [head.linear.weight, head.linear.bias])
        return error.item(), np.append(by_weights.numpy(), by_bias.numpy())


def with_mean(patches: Tensor, shares: Tensor, wanted: Tensor) -> Tensor:
    """Bags x patches brought within the scale, so that their mean by `shares` is `wanted`.

    Shifting them all does most of that, and keeps their contrast. What is left is made up by
    drawing them towards one end of the scale.
    """
    for _ in range(_SHIFTS):
        patches = patches + wanted - (patches.clamp(0, WORST_WILT) * shares).sum(1, keepdim=True)
    patches = patches.clamp(0, WORST_WILT)
    mean = (patches * shares).sum(1, keepdim=True)
    end = torch.where(wanted > mean, float(WORST_WILT), 0.0)
    kept = (wanted - end).abs() / (mean - end).abs().clamp(min=1e-6)
    return (end + (patches - end) * kept).clamp(0, WORST_WILT)


def head_for(settings: Settings, features: int) -> Head:
    kind = Head if settings.network is Network.PAPER else OpenEndedHead
    return (BinaryHead if settings.binary else kind)(features, settings.pooling, settings.grid)


def as_function(head: Head, settings: Settings) -> HeadFunction:
    return LinearHead() if settings.has_linear_head else TorchHead(head)


def _per_patch(layer: nn.Module, embeddings: Tensor) -> Tensor:
    values: Tensor = layer(embeddings.flatten(0, 1))
    return values.reshape(-1, embeddings.shape[1])


def _blur_along(starts: range) -> Tensor:
    """Diffusion between neighbours, which leaves the mean as it was."""
    neighbours = (torch.arange(len(starts)) - torch.arange(len(starts))[:, None]).abs() == 1
    laplacian = neighbours.float() - neighbours.sum(1).diag()
    return torch.matrix_exp(laplacian * (_BLUR_PX / starts.step) ** 2 / 2)
