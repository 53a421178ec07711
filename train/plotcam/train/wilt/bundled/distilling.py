"""Teaching the student to see, in any scene, what the teacher saw in the unchanged frame."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from plotcam.core.errors import PlotcamError
from plotcam.core.parallel import map_in_order
from plotcam.train.wilt.bundled.cells import CANOPY_POWER, HALF_WIDTH_PX, weighted_mean
from plotcam.train.wilt.bundled.scenes import SceneMaker
from plotcam.train.wilt.bundled.student import Student
from plotcam.train.wilt.bundled.targets import Targets
from plotcam.train.wilt.checkpoints import Checkpoint
from plotcam.train.wilt.hardware import Hardware

log = logging.getLogger(__name__)

BATCH = 12

_STEPS_PER_CHECKPOINT = 500
_WARM_UP_STEPS = 50
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.05
_UNRATABLE_SHARE = 0.16
_MEANS_WEIGHT, _POSE_WEIGHT = 1.5, 0.3  # in the loss, where the other terms have 1


@dataclass(frozen=True)
class Distillation:
    scenes: SceneMaker
    maps: Tensor  # the teacher's, of each source frame: see `Targets.of`
    steps: int
    seed: int


class _Variances(NamedTuple):
    """Of the teacher's descriptors. The student's squared errors are measured against them."""

    of_cells: float
    of_frames: float

    @classmethod
    def of(cls, maps: Tensor) -> Self:
        return cls(float(maps.var((0, 2, 3)).mean()), float(maps.mean((2, 3)).var(0).mean()))


def distil(job: Distillation, checkpoint: Path, hardware: Hardware) -> Student:
    """Train a student, from the checkpoint if there is one."""
    torch.manual_seed(job.seed)
    student = Student().to(hardware.device)
    # Only training needs this step from the student's features to the teacher's descriptors.
    describe = nn.Linear(student.features, job.maps.shape[1] - 1).to(hardware.device)
    optimizers = _optimizers(nn.ModuleList([student, describe]))
    scaler = hardware.gradient_scaler()
    parts = {"student": student, "describe": describe, "scaler": scaler, **optimizers}
    saved = Checkpoint(checkpoint, parts)
    variances = _Variances.of(job.maps[:, 1:].float())

    losses = saved.restore()
    for start in range(len(losses) * _STEPS_PER_CHECKPOINT, job.steps, _STEPS_PER_CHECKPOINT):
        steps = range(start, min(start + _STEPS_PER_CHECKPOINT, job.steps))
        terms, started_s = [], time.monotonic()
        for step, (pixels, targets) in zip(steps, _batches(job, steps), strict=True):
            with hardware.mixed_precision():
                cells = student(pixels.to(hardware.device))
            targets = Targets(*(part.to(hardware.device) for part in targets))
            errors = _errors(student, describe, cells.float(), targets, variances)
            scaler.scale(errors.sum()).backward()  # type: ignore[no-untyped-call]
            for optimizer in optimizers.values():
                optimizer.param_groups[0]["lr"] = _learning_rate(step, job.steps)
                scaler.step(optimizer)
                optimizer.zero_grad()
            scaler.update()
            terms.append(errors.detach())
        means = torch.stack(terms).mean(0)
        if not means.isfinite().all():
            raise PlotcamError(f"distilling diverged between steps {steps.start} and {steps.stop}")
        losses.append(float(means.sum()))
        saved.save(losses)
        log.info(
            "step %d of %d, %.0f s: descriptors %.3f, their mean %.3f, kinds %.3f, pose %.3f",
            steps.stop,
            job.steps,
            time.monotonic() - started_s,
            *means.tolist(),
        )
    return student.cpu().eval()


def _optimizers(network: nn.Module) -> dict[str, torch.optim.Optimizer]:
    """Muon for the convolutions, which it trains in fewer steps than Adam does."""
    named = list(network.named_parameters())
    kernels = [tensor for name, tensor in named if name.endswith("kernels")]
    others = [tensor for name, tensor in named if not name.endswith("kernels")]
    return {
        "muon": torch.optim.Muon(
            kernels, weight_decay=_WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"
        ),
        "adam": torch.optim.AdamW(others, weight_decay=_WEIGHT_DECAY, fused=True),
    }


def _learning_rate(step: int, steps: int) -> float:
    return _LEARNING_RATE * min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)


def _batches(job: Distillation, steps: range) -> Iterator[tuple[Tensor, Targets]]:
    def batch(step: int) -> tuple[Tensor, Targets]:
        rng = np.random.default_rng([job.seed, step])
        scenes = [job.scenes(rng, _UNRATABLE_SHARE) for _ in range(BATCH)]
        pixels = torch.from_numpy(np.stack([scene.pixels for scene in scenes]))
        targets = Targets.of(scenes, Student.cells, job.maps)
        _splice_first_two(pixels, targets, rng)
        return pixels, targets

    return map_in_order(batch, steps)


def _splice_first_two(pixels: Tensor, targets: Targets, rng: np.random.Generator) -> None:
    """Swap the left parts of two scenes, so that a cell is judged by its own leaves."""
    pair, columns = [0, 1], int(rng.integers(4, Student.cells.columns - 3))
    width_px = columns * HALF_WIDTH_PX // Student.cells.columns
    pixels[pair, :, :width_px] = pixels[pair[::-1], :, :width_px]
    for part in targets:
        grid = part.unflatten(1, Student.cells)  # type: ignore[no-untyped-call]
        grid[pair, :, :columns] = grid[pair[::-1], :, :columns]


def _errors(
    student: Student,
    describe: nn.Linear,
    cells: Tensor,
    targets: Targets,
    variances: _Variances,
) -> Tensor:
    """The terms of the loss. A frame's wilt is a mean over its canopy, so means count most."""
    rated = targets.canopy**CANOPY_POWER * targets.can_be_rated
    misses = describe(cells) - targets.descriptors
    pose_misses = student.pose(cells) - targets.pose
    descriptors = (misses.square() * rated).mean() / rated.mean()
    kinds = functional.cross_entropy(student.kinds(cells).mT, targets.kinds.mT)
    return torch.stack(
        [
            descriptors / variances.of_cells,
            _MEANS_WEIGHT * _error_of_means(misses, rated) / variances.of_frames,
            kinds,
            _POSE_WEIGHT * _error_of_means(pose_misses, targets.canopy) * pose_misses.shape[-1],
        ]
    )


def _error_of_means(misses: Tensor, weights: Tensor) -> Tensor:
    """The mean square of each frame's weighted mean. Frames with little canopy count little."""
    shares = weights.mean(1)
    return (weighted_mean(misses, weights).square() * shares).mean() / shares.mean()
