"""What lies between the rows: soil, stones, straw and weeds, drawn or taken from photos.

A backdrop is a frame with a fourth channel, which is 255 on plants and 0 on the ground.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from plotcam.core.errors import PlotcamError
from plotcam.core.images import FRAME_HEIGHT, FRAME_WIDTH, RGB, find_pictures, read_frame

Backdrop = NDArray[np.uint8]
Field = NDArray[np.float32]  # one value for each pixel

_SIZE = (FRAME_WIDTH, FRAME_HEIGHT)
_SOILS = np.array(  # brown, pale sand, black, red clay, grey, and grey in the shade of a blue sky
    [(125, 100, 75), (200, 185, 165), (55, 48, 44), (160, 105, 75), (135, 130, 125), (85, 85, 105)]
)
_STRAWS = np.array([(215, 190, 140), (205, 165, 135), (175, 165, 150), (140, 105, 70), (230,) * 3])
_GRASSES = np.array([(85, 135, 60), (95, 150, 115), (45, 80, 45), (140, 170, 80)])
_MOST_PLANTS_TO_PAINT_OUT = 0.3
_SUBPIXEL_BITS = 3


def drawn_backdrop(rng: Generator, soils: Sequence[RGB] = ()) -> Backdrop:
    """Soil, which is drawn or one of `soils`, often with straw on it and sometimes with grass."""
    is_photo = len(soils) and rng.random() < 0.5
    ground = _recoloured(soils[int(rng.integers(len(soils)))], rng) if is_photo else _soil(rng)
    if rng.random() < 0.55:
        for _ in range(rng.integers(1, 4)):
            _strew(ground, _STRAWS, rng, bend=0.08)
    plants = np.zeros(ground.shape[:2], np.uint8)
    if rng.random() < 0.12:
        plants = _strew(ground, _GRASSES, rng, bend=0.3)
    if rng.random() < 0.4:
        ground = _in_dappled_shade(ground, rng)
    return np.dstack([ground, plants])


class MaskedPhoto(NamedTuple):
    photo: Path
    mask: Path  # white on plants, and black on the ground

    def read(self) -> Backdrop:
        return np.dstack([read_frame(self.photo), read_frame(self.mask)[..., 0]])


def photos_with_masks(folder: Path) -> list[MaskedPhoto]:
    """The photos in `folder`/img, each with the mask of the same name in `folder`/mask."""
    masks = {path.stem: path for path in find_pictures([folder / "mask"])}
    if not (photos := list(find_pictures([folder / "img"]))):
        raise PlotcamError(f"{folder / 'img'} has no photos of ground")
    if bare := [photo for photo in photos if photo.stem not in masks]:
        raise PlotcamError(f"{bare[0]} has no mask of the same name in {folder / 'mask'}")
    return [MaskedPhoto(photo, masks[photo.stem]) for photo in photos]


def bare_soils(backdrops: Sequence[Backdrop]) -> list[RGB]:
    """Those with few plants, which are covered with soil from elsewhere in the same photo."""
    soils = []
    for backdrop in backdrops:
        soil, hidden = backdrop[..., :3].copy(), cv2.dilate(backdrop[..., 3], np.ones((9, 9))) > 127
        if backdrop[..., 3].mean() > 255 * _MOST_PLANTS_TO_PAINT_OUT:
            continue
        for step_px in range(37, FRAME_HEIGHT, 37):
            soil[hidden] = np.roll(soil, step_px, (0, 1))[hidden]
            hidden &= np.roll(hidden, step_px, (0, 1))
        soils.append(soil)
    return soils


def noise_field(rng: Generator, feature_px: float, size: tuple[int, int] = _SIZE) -> Field:
    """Smooth noise of about unit spread, whose bumps are `feature_px` apart in a full frame."""
    knots = rng.standard_normal([int(side / feature_px) + 2 for side in _SIZE[::-1]], np.float32)
    return np.asarray(cv2.resize(knots, size, interpolation=cv2.INTER_CUBIC))


def _soil(rng: Generator) -> RGB:
    """A rough surface, lit from one side, with stones."""
    roughness = rng.uniform(0.1, 1)
    relief = sum(noise_field(rng, px) * px**roughness for px in (2, 4, 8, 16, 32))
    slope = np.asarray(cv2.Sobel(np.asarray(relief, np.float32), -1, *rng.permutation(2).tolist()))
    light = 1 + rng.uniform(0.03, 0.3) * slope / slope.std()
    light += rng.uniform(0, 0.15) * noise_field(rng, rng.uniform(20, 200))
    light += rng.uniform(0, 0.2) * rng.standard_normal(light.shape, np.float32)  # grit
    colour = _blend_of(_SOILS, rng)
    soil: RGB = (light[..., None] * colour).clip(0, 255).astype(np.uint8)
    for _ in range(int(400 * rng.random() ** 3)):
        centre, axes = rng.uniform(0, _SIZE), rng.uniform(2, 5, 2) * rng.lognormal(0, 0.7)
        angle_deg = rng.uniform(0, 180)
        for offset_px, tone in ((2, 0.4), (0, rng.uniform(0.8, 1.6))):
            outline = ((centre + offset_px).tolist(), axes.tolist(), angle_deg)
            cv2.ellipse(soil, outline, (colour * tone).tolist(), -1, cv2.LINE_AA)
    return soil


def _strew(
    ground: RGB, colours: NDArray[np.int64], rng: Generator, bend: float
) -> NDArray[np.uint8]:
    """Draw stalks of one kind on the ground, each over its shadow, and return where they are."""
    width_px, length_px = 1.2 * 9 ** rng.random() ** 1.5, rng.uniform(15, 90)
    count = min(int(rng.uniform(0.05, 1) * ground[..., 0].size / width_px / length_px), 2500)
    colour, shadow = _blend_of(colours, rng), rng.uniform(0.15, 0.8)
    headings = rng.uniform(0, np.pi) + rng.normal(0, rng.uniform(0.2, 2), (count, 1))
    headings = headings + np.cumsum(rng.normal(0, bend, (count, 4)), axis=1)
    steps = np.stack([np.cos(headings), np.sin(headings)], -1) * length_px / 3
    steps *= rng.lognormal(0, 0.5, (count, 1, 1))
    paths = rng.uniform(0, _SIZE, (count, 1, 2)) + np.cumsum(steps, axis=1)
    covered = np.zeros(ground.shape[:2], np.uint8)
    for path in np.rint(paths * 2**_SUBPIXEL_BITS).astype(np.int32):
        thickness = max(1, round(width_px * rng.lognormal(0, 0.3)))
        lit = colour * rng.uniform(0.6, 1.2) * rng.normal(1, 0.02, 3)
        for canvas, line, ink in (
            (ground, path + 12, (colour * shadow).tolist()),
            (ground, path, lit.tolist()),
            (covered, path, [255]),
        ):
            cv2.polylines(canvas, [line], False, ink, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
    mottle = 1 + rng.uniform(0.02, 0.15) * noise_field(rng, rng.uniform(2, 8))
    ground[:] = (ground * mottle[..., None]).clip(0, 255)
    return covered


def _recoloured(soil: RGB, rng: Generator) -> RGB:
    gains = (_blend_of(_SOILS, rng) / soil.mean((0, 1))) ** rng.random()
    return np.asarray(cv2.transform(soil, np.diag(gains)))


def _in_dappled_shade(ground: RGB, rng: Generator) -> RGB:
    shaded = (3 * noise_field(rng, rng.uniform(20, 150)) + rng.normal()).clip(0, 1)[..., None]
    skylight = rng.uniform(0.25, 0.7) * np.array([0.92, 1, 1.12])
    return np.asarray(ground * (1 + shaded * (skylight - 1)), np.uint8)


def _blend_of(colours: NDArray[np.int64], rng: Generator) -> NDArray[np.float64]:
    return np.asarray(rng.dirichlet(np.full(len(colours), 0.3)) @ colours * rng.uniform(0.8, 1.15))
