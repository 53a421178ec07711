"""Teaching the student to see, in any scene, what the teacher saw in the unchanged frame."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from plotcam.core.parallel import map_in_order
from plotcam.train.wilt.bundled.lessons import CANOPY_POWER, Lesson, weighted_mean
from plotcam.train.wilt.bundled.scenes import SceneMaker
from plotcam.train.wilt.bundled.trunks import HALF_WIDTH_PX, Student
from plotcam.train.wilt.checkpoints import Checkpoint
from plotcam.train.wilt.hardware import Hardware

log = logging.getLogger(__name__)

BATCH = 12

_STEPS_PER_CHECKPOINT = 500
_WARM_UP_STEPS = 50
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.05
_UNRATABLE_SHARE = 0.16
_SPLICED_PAIRS = 1  # in each batch
_FRAME_NOTES_WEIGHT, _POSE_WEIGHT = 1.5, 0.3  # in the loss, where the other terms have 1


@dataclass(frozen=True)
class Course:
    scenes: SceneMaker
    maps: Tensor  # the teacher's, of each source frame: see `Lesson.of`
    steps: int
    seed: int


def distil(course: Course, checkpoint: Path, hardware: Hardware) -> Student:
    """Train a student, from the checkpoint if there is one."""
    torch.manual_seed(course.seed)
    student = Student().to(hardware.device)
    recall = nn.Linear(student.features, course.maps.shape[1] - 1).to(hardware.device)
    optimizers = _optimizers(nn.ModuleList([student, recall]))
    scaler = hardware.gradient_scaler()
    parts = {"student": student, "recall": recall, "scaler": scaler, **optimizers}
    saved = Checkpoint(checkpoint, parts)
    notes = course.maps[:, 1:].float()
    variances = float(notes.var((0, 2, 3)).mean()), float(notes.mean((2, 3)).var(0).mean())

    losses = saved.restore()
    for start in range(len(losses) * _STEPS_PER_CHECKPOINT, course.steps, _STEPS_PER_CHECKPOINT):
        steps = range(start, min(start + _STEPS_PER_CHECKPOINT, course.steps))
        terms, started_s = [], time.monotonic()
        for step, (pixels, lesson) in zip(steps, _batches(course, steps), strict=True):
            with hardware.mixed_precision():
                cells = student(pixels.to(hardware.device))
            lesson = Lesson(*(part.to(hardware.device) for part in lesson))
            errors = _errors(student, recall, cells.float(), lesson, variances)
            scaler.scale(errors.sum()).backward()  # type: ignore[no-untyped-call]
            for optimizer in optimizers.values():
                optimizer.param_groups[0]["lr"] = _learning_rate(step, course.steps)
                scaler.step(optimizer)
                optimizer.zero_grad()
            scaler.update()
            terms.append(errors.detach())
        means = torch.stack(terms).mean(0)
        losses.append(float(means.sum()))
        saved.save(losses)
        log.info(
            "step %d of %d, %.0f s: notes %.3f, their mean %.3f, kinds %.3f, pose %.3f",
            steps.stop,
            course.steps,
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


def _batches(course: Course, steps: range) -> Iterator[tuple[Tensor, Lesson]]:
    def batch(step: int) -> tuple[Tensor, Lesson]:
        rng = np.random.default_rng([course.seed, step])
        scenes = [course.scenes(rng, _UNRATABLE_SHARE) for _ in range(BATCH)]
        pixels = torch.from_numpy(np.stack([scene.pixels for scene in scenes]))
        lesson = Lesson.of(scenes, Student.cells, course.maps)
        for pair in range(_SPLICED_PAIRS):
            _splice(pixels, lesson, [2 * pair, 2 * pair + 1], rng)
        return pixels, lesson

    return map_in_order(batch, steps)


def _splice(pixels: Tensor, lesson: Lesson, pair: list[int], rng: np.random.Generator) -> None:
    """Swap the left parts of two scenes, so that a cell is judged by its own leaves."""
    columns = int(rng.integers(4, Student.cells.columns - 3))
    width_px = columns * HALF_WIDTH_PX // Student.cells.columns
    pixels[pair, :, :width_px] = pixels[pair[::-1], :, :width_px]
    for part in lesson:
        grid = part.unflatten(1, Student.cells)  # type: ignore[no-untyped-call]
        grid[pair, :, :columns] = grid[pair[::-1], :, :columns]


def _errors(
    student: Student,
    recall: nn.Linear,
    cells: Tensor,
    lesson: Lesson,
    variances: tuple[float, float],
) -> Tensor:
    """The terms of the loss. A frame's wilt is a mean over its canopy, so means count most."""
    rated = lesson.canopy**CANOPY_POWER * lesson.can_be_rated
    misses = recall(cells) - lesson.notes
    pose_misses = student.pose(cells) - lesson.pose
    notes = (misses.square() * rated).mean() / rated.mean()
    kinds = functional.cross_entropy(student.kinds(cells).mT, lesson.kinds.mT)
    return torch.stack(
        [
            notes / variances[0],
            _FRAME_NOTES_WEIGHT * _error_of_means(misses, rated) / variances[1],
            kinds,
            _POSE_WEIGHT * _error_of_means(pose_misses, lesson.canopy) * pose_misses.shape[-1],
        ]
    )


def _error_of_means(misses: Tensor, weights: Tensor) -> Tensor:
    """The mean square of each frame's weighted mean. Frames with little canopy count little."""
    shares = weights.mean(1)
    return (weighted_mean(misses, weights).square() * shares).mean() / shares.mean()
