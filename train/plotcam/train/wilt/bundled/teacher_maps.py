"""The teacher's maps of each frame: where its canopy is, and a description of each cell's leaves.

The canopy labels are free, since we know where we pasted ground. Within the real frames, cells that
are redder than green count as ground. That rule is often wrong, but a linear layer cannot learn its
mistakes, and comes out better than the rule.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import scipy.linalg
import torch
from torch import Tensor, nn
from torch.nn import functional

from plotcam.core.images import RGB
from plotcam.train.wilt.bundled.cells import CANOPY_POWER, weighted_mean
from plotcam.train.wilt.bundled.scenes import SceneMaker
from plotcam.train.wilt.bundled.targets import Targets
from plotcam.train.wilt.bundled.teacher import Teacher
from plotcam.train.wilt.hardware import Hardware
from plotcam.train.wilt.options import Progress

_DESCRIPTORS = 64
_CELLS_TO_FIT = 150_000
_WEIGHT_COST = 1e-3
_LEAST_CANOPY = 0.15  # of a scene whose mean says something about its leaves
_NOISE_FLOOR = 0.3  # of the mean variance between a frame and its scenes


def teacher_maps(
    teacher: Teacher,
    scenes: SceneMaker,
    count: int,
    seed: int,
    hardware: Hardware,
    progress: Progress,
) -> Tensor:
    """As `Targets.of` takes them. First the teacher's own small parts are fitted on scenes."""
    teacher.to(hardware.device)

    @torch.no_grad()
    def features_of(pictures: Sequence[RGB], label: str) -> Tensor:
        found = torch.empty(len(pictures), *teacher.position_bias.shape).half()
        for index in progress(range(len(pictures)), label, len(pictures)):
            with hardware.mixed_precision():
                picture = torch.tensor(pictures[index][None].copy(), device=hardware.device)
                found[index] = teacher(picture)[0]
        return found

    rng = np.random.default_rng(seed)
    samples = [scenes(rng, unratable_share=0) for _ in range(count)]
    halves = [sizes[1] for sizes in scenes.pyramids]
    targets = Targets.of(samples, teacher.cells, torch.stack(list(map(_greenish, halves))))
    in_scenes = features_of([scene.pixels for scene in samples], "Looking at scenes")
    position_bias = _position_bias(in_scenes, targets.canopy)
    teacher.position_bias.copy_(position_bias)
    in_scenes -= position_bias.half()
    in_frames = features_of(halves, "Looking at frames")
    mirrored = features_of([half[:, ::-1] for half in halves], "Looking at mirrored frames")
    in_frames = (in_frames + mirrored.unflatten(1, teacher.cells).flip(2).flatten(1, 2)) / 2  # type: ignore[no-untyped-call]
    teacher.cpu()

    chosen = torch.from_numpy(rng.permutation(targets.canopy.numel())[:_CELLS_TO_FIT])
    cells, kinds = (part.flatten(0, 1)[chosen].float() for part in (in_scenes, targets.kinds))
    _fit_classifier(teacher.kinds, cells, kinds)

    with torch.no_grad():
        canopy = torch.stack([teacher.kinds(one.float()).softmax(-1)[:, :1] for one in in_frames])
    frame_means, scene_means = _means(in_frames, canopy), _means(in_scenes, targets.canopy)
    has_canopy = targets.canopy.mean((1, 2)) > _LEAST_CANOPY
    changes = (scene_means - frame_means[[scene.source for scene in samples]])[has_canopy]
    directions, centre = _steadiest_directions(frame_means, changes), frame_means.mean(0)
    descriptors = torch.stack([(one.float() - centre) @ directions for one in in_frames])
    return torch.cat([canopy, descriptors], -1).mT.reshape(len(halves), -1, *teacher.cells)


def _greenish(half: RGB) -> Tensor:
    cells = cv2.resize(half, Teacher.cells[::-1], interpolation=cv2.INTER_AREA)
    return torch.from_numpy(cells[None, ..., 1] >= 0.98 * cells[None, ..., 0]).float()


def _position_bias(cells: Tensor, canopy: Tensor) -> Tensor:
    """How each cell's features differ from the frame's, on average over the scenes' canopies.

    If that were left in, the same leaves would score less at the bottom of a frame than at the top.
    """
    totals = sum(one.float() * shares for one, shares in zip(cells, canopy, strict=True))
    means = totals / (canopy.sum(0) + 1e-3)
    return means - means.mean(0)


def _means(cells: Tensor, canopy: Tensor) -> Tensor:
    pairs = zip(cells, canopy, strict=True)
    return torch.stack([weighted_mean(one.float(), shares**CANOPY_POWER) for one, shares in pairs])


def _fit_classifier(layer: nn.Linear, features: Tensor, shares: Tensor) -> None:
    """Logistic regression. Its inputs are decorrelated first, so that it needs few steps."""
    centre, covariance = features.mean(0), features.T.cov()
    covariance += 0.01 * covariance.diag().mean() * torch.eye(len(covariance))
    whitening = torch.linalg.inv(torch.linalg.cholesky(covariance))
    inputs = (features - centre) @ whitening.T
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    optimizer = torch.optim.LBFGS(layer.parameters(), max_iter=40, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimizer.zero_grad()
        loss = functional.cross_entropy(layer(inputs), shares)
        loss += _WEIGHT_COST * layer.weight.square().sum()
        loss.backward()  # type: ignore[no-untyped-call]
        return loss

    optimizer.step(objective)  # type: ignore[no-untyped-call]
    with torch.no_grad():
        layer.weight.copy_(layer.weight @ whitening)
        layer.bias.sub_(layer.weight @ centre)


def _steadiest_directions(frame_means: Tensor, changes: Tensor) -> Tensor:
    """The mixes of features that differ most between frames, and least between views of one.

    Wilt is among them, and light, lens and ground are not, so the student can learn these alone.
    """
    between, within = frame_means.T.cov(), changes.T @ changes / len(changes)
    within += _NOISE_FLOOR * within.diag().mean() * torch.eye(len(within))
    _, directions = scipy.linalg.eigh(between.double().numpy(), within.double().numpy())
    return torch.from_numpy(directions[:, -_DESCRIPTORS:]).float()
