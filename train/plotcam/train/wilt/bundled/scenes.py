"""Endless pictures made from a few frames, each with the truth about every cell of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from plotcam.core.images import FRAME_HEIGHT, FRAME_WIDTH, RGB
from plotcam.train.wilt.augment import ACROSS_CAMERAS, Placement
from plotcam.train.wilt.bundled.cells import HALF_WIDTH_PX, CellGrid
from plotcam.train.wilt.ground import Ground, Mask, gaps, with_bars

Floats = NDArray[np.float32]

_AUGMENTATION = replace(ACROSS_CAMERAS, rotation_deg=20, zoom=1.7, shift=0.15)
_FARTHEST_ZOOM = 5
_OPEN_SHARE, _BARS_SHARE, _NO_SOYBEAN_SHARE = 0.5, 0.2, 0.06
_REPEATED_SHARE, _TINTED_SHARE = 0.5, 0.15
_MOST_TINT_LEVELS = 30


class Scene(NamedTuple):
    pixels: RGB  # at half size
    source: int  # the frame that it was made from
    placement: Placement
    can_be_rated: bool  # it is near enough to upright, and to the frame's own zoom
    repeats: bool  # beyond its edges the source was repeated, and not mirrored
    hidden: Mask
    plants: Mask

    @property
    def pose(self) -> list[float]:
        angle_rad = self.placement.angle_rad
        return [np.cos(angle_rad), np.cos(2 * angle_rad), np.log2(self.placement.zoom)]

    def shares(self, cells: CellGrid) -> Floats:
        """Of each cell, how much is the source frame and how much other plants: cells x 2."""
        masks = cv2.merge([cv2.bitwise_not(self.hidden), self.plants])
        means = cv2.resize(masks, (cells.columns, cells.rows), interpolation=cv2.INTER_AREA)
        return np.asarray(means.reshape(-1, 2) / 255, np.float32)

    def origins(self, cells: CellGrid) -> Floats:
        """Where each cell's centre lies in the source frame: x and y, from -1 to 1."""
        size = np.array([FRAME_WIDTH, FRAME_HEIGHT])
        centres = (np.indices(cells).reshape(2, -1).T + 0.5)[:, ::-1] / cells[::-1] * size
        back = cv2.invertAffineTransform(self.placement.matrix)
        shares = (centres @ back[:, :2].T + back[:, 2]) / size
        shares = shares % 1 if self.repeats else 1 - abs(shares % 2 - 1)
        return np.asarray(2 * shares - 1, np.float32)


@dataclass(frozen=True)
class SceneMaker:
    pyramids: Sequence[Sequence[RGB]]  # each frame at full size, then halved again and again
    ground: Ground

    def __call__(self, rng: Generator, unratable_share: float) -> Scene:
        source = int(rng.integers(len(self.pyramids)))
        placement, can_be_rated = _AUGMENTATION.placement(rng), rng.random() >= unratable_share
        if not can_be_rated:
            placement = _unratable(placement, rng)
        # Sampling a much larger picture would alias, and a smaller one would blur.
        sizes = self.pyramids[source]
        picture = sizes[int(np.clip(1.3 - np.log2(placement.zoom), 0, len(sizes) - 1))]
        # All kinds of scene get both borders, or the student would tell them apart by their seams.
        repeats = rng.random() < _REPEATED_SHARE
        border = cv2.BORDER_WRAP if repeats else cv2.BORDER_REFLECT
        view = placement.apply(picture, HALF_WIDTH_PX, border)

        if rng.random() < _TINTED_SHARE:
            _tint_a_band(view, rng)

        hidden = plants = np.zeros(view.shape[:2], np.uint8)
        if (lot := rng.random()) < _NO_SOYBEAN_SHARE:
            view, hidden, plants = self.ground.over(view, ~hidden, rng, photo_share=0.7)
        elif lot < _OPEN_SHARE:
            view, hidden, plants = self.ground.over(view, gaps(view, rng), rng)
        view = _AUGMENTATION.photographed(view, rng)
        if rng.random() < _BARS_SHARE:
            view, bars, _ = with_bars(view, rng)
            hidden, plants = hidden | bars, plants & ~bars
        return Scene(view, source, placement, can_be_rated, repeats, hidden, plants)


def pyramid(frame: RGB) -> list[RGB]:
    sizes = [frame]
    while len(sizes) < 4:
        sizes.append(np.asarray(cv2.resize(sizes[-1], None, None, 0.5, 0.5, cv2.INTER_AREA)))
    return sizes


def _tint_a_band(view: RGB, rng: Generator) -> None:
    """Leaves are canopy whatever their colour: yellow, brown, or spoilt by a bad cable."""
    lines = view if rng.random() < 0.5 else view.swapaxes(0, 1)
    band = slice(*sorted(rng.integers(len(lines), size=2)))
    tint = rng.integers(-_MOST_TINT_LEVELS, _MOST_TINT_LEVELS, 3, np.int16)
    lines[band] = (lines[band] + tint).clip(0, 255)


def _unratable(placement: Placement, rng: Generator) -> Placement:
    """Turned by a quarter, a half or three quarters; or from much too near or far."""
    if rng.random() < 0.55:
        quarters = rng.choice([1, 2, 2, 3])
        return placement._replace(angle_rad=placement.angle_rad + quarters * np.pi / 2)
    factor = rng.uniform(_AUGMENTATION.zoom, _FARTHEST_ZOOM)
    return placement._replace(zoom=factor ** rng.choice([-1, 1]))
