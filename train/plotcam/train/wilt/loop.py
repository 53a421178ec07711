"""Training a network on ratings, by gradient descent."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from plotcam.core.errors import PlotcamError
from plotcam.core.parallel import map_in_order
from plotcam.train.wilt.checkpoints import Checkpoint
from plotcam.train.wilt.dataset import Dataset, balancing_weights
from plotcam.train.wilt.hardware import Hardware
from plotcam.train.wilt.networks import RatingNetwork
from plotcam.train.wilt.options import Progress, no_progress
from plotcam.train.wilt.recipes import Recipe
from plotcam.train.wilt.splits import Indices

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """One network's training. Each epoch is seeded afresh, so a resumed job ends the same."""

    name: str
    data: Dataset
    indices: Indices
    recipe: Recipe
    seed: int
    checkpoint: Path
    hardware: Hardware
    progress: Progress = no_progress

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.indices) / self.recipe.batch)


def fit(network: RatingNetwork, job: Job) -> list[float]:
    """Train in place, from the job's checkpoint if there is one. Return each epoch's loss."""
    recipe, device = job.recipe, job.hardware.device
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    trainable = [tensor for tensor in network.parameters() if tensor.requires_grad]
    optimizer = recipe.optimizer(trainable, recipe.learning_rate)
    steps = max(1, recipe.epochs * job.steps_per_epoch)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: recipe.schedule(n, steps))
    scaler = job.hardware.gradient_scaler()
    parts = {"network": network, "optimizer": optimizer, "schedule": schedule, "scaler": scaler}
    checkpoint = Checkpoint(job.checkpoint, parts)
    losses = checkpoint.restore()
    network.train()
    for epoch in range(len(losses), recipe.epochs):
        label, total = f"{job.name}, epoch {epoch + 1} of {recipe.epochs}", 0.0
        for frames, ratings in job.progress(_batches(job, epoch), label, job.steps_per_epoch):
            with job.hardware.mixed_precision():
                outputs = network(frames.to(device))
            loss = network.loss(outputs, ratings.to(device))
            optimizer.zero_grad()
            scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
            scaler.step(optimizer)
            scaler.update()
            schedule.step()
            total += loss.item()
        if not math.isfinite(total):
            raise PlotcamError(f"{label}: training diverged; try a lower --learning-rate")
        losses.append(total / job.steps_per_epoch)
        log.info("%s: loss %.3f", label, losses[-1])
        checkpoint.save(losses)
    network.eval()
    return losses


@torch.no_grad()
def predict(network: RatingNetwork, job: Job, indices: Indices) -> NDArray[np.float64]:
    frames = (torch.tensor(job.data.frames[n][None]).to(job.hardware.device) for n in indices)
    with job.hardware.mixed_precision():
        return np.array([float(network.scores(network(frame))) for frame in frames])


def _batches(job: Job, epoch: int) -> Iterator[tuple[Tensor, Tensor]]:
    rng = np.random.default_rng([job.seed, epoch])
    torch.manual_seed(int(rng.integers(2**31)))
    if job.recipe.balanced:
        weights = balancing_weights(job.data.ratings[job.indices])
        order = rng.choice(job.indices, len(job.indices), p=weights)
    else:
        order = rng.permutation(job.indices)

    def load(batch: tuple[Indices, np.random.Generator]) -> tuple[Tensor, Tensor]:
        indices, own_rng = batch
        views = [job.recipe.augmentation(job.data.frames[index], own_rng) for index in indices]
        return torch.from_numpy(np.stack(views)), torch.from_numpy(job.data.ratings[indices])

    count = job.steps_per_epoch
    return map_in_order(load, zip(np.array_split(order, count), rng.spawn(count), strict=True))
