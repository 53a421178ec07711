"""How each network is trained: the options of the one loop in `loop`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import nn
from torch.optim import Optimizer

from plotcam.train.wilt.augment import ACROSS_CAMERAS, PAPER, Augmentation
from plotcam.train.wilt.options import Network, Pooling, Settings

Parameters = Sequence[nn.Parameter]

_ATTENTION_EPOCHS = 7


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch: int
    learning_rate: float
    optimizer: Callable[[Parameters, float], Optimizer]
    # The share of the learning rate that applies, from the step and the number of steps.
    schedule: Callable[[int, int], float] = lambda step, steps: 1
    augmentation: Augmentation = PAPER
    balanced: bool = False  # draw rare ratings more often
    # If not 0, the head's last layer is solved for, before the loop and after it: see `Restraint`.
    head_restraint: float = 0


def recipe_for(settings: Settings) -> Recipe:
    recipe = _RECIPES[settings.network]
    if settings.pooling is Pooling.ATTENTION:  # its weights are learned only in the loop
        recipe = replace(recipe, epochs=recipe.epochs or _ATTENTION_EPOCHS)
    return replace(
        recipe,
        epochs=recipe.epochs if settings.epochs is None else settings.epochs,
        learning_rate=settings.learning_rate or recipe.learning_rate,
    )


def _relative_adam(parameters: Parameters, rate: float) -> Optimizer:
    """Steps in proportion to each tensor's size, which folded batch norms leave far apart."""
    sizes = (float(tensor.detach().square().mean().sqrt()) for tensor in parameters)
    groups = [
        {"params": [tensor], "lr": rate * min(size, 0.5)}
        for tensor, size in zip(parameters, sizes, strict=True)
    ]
    return torch.optim.Adam(groups, fused=True)


# The last three are from section 3.3 of the paper, which gives no factor for DenseNet's decay.
_RECIPES = {
    Network.BUNDLED: Recipe(
        epochs=0, batch=1, learning_rate=0, optimizer=torch.optim.SGD, head_restraint=0.05
    ),
    Network.MOBILE: Recipe(
        epochs=0,  # to tune the trunk gained nothing on nine plots
        batch=12,
        learning_rate=2e-4,
        optimizer=_relative_adam,
        schedule=lambda step, steps: min((step + 1) / 40, 1 - step / steps),
        augmentation=ACROSS_CAMERAS,
        balanced=True,
        head_restraint=0.005,
    ),
    Network.PAPER: Recipe(
        epochs=100,
        batch=1,
        learning_rate=1e-4,
        optimizer=lambda weights, rate: torch.optim.Adam(
            weights, rate, betas=(0.9, 0.999), weight_decay=5e-4, fused=True
        ),
    ),
    Network.DENSENET121: Recipe(
        epochs=100,
        batch=32,
        learning_rate=1e-5,
        optimizer=lambda weights, rate: torch.optim.SGD(
            weights, rate, momentum=0.9, nesterov=True, weight_decay=1e-5
        ),
        schedule=lambda step, steps: 0.96 ** (step / 50_000),
    ),
    Network.VIT: Recipe(epochs=100, batch=32, learning_rate=5e-5, optimizer=torch.optim.Adam),
}
