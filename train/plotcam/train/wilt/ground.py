"""Covering part of a frame with what is not canopy. Where it went is known, so it is a label."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from plotcam.core.images import FRAME_WIDTH, RGB
from plotcam.core.parallel import map_in_order
from plotcam.train.wilt.augment import Augmentation
from plotcam.train.wilt.backdrops import Backdrop, bare_soils, drawn_backdrop, noise_field
from plotcam.wilt.model import BLANK_LEVEL

Mask = NDArray[np.uint8]  # 255 where it holds

_ANY_WAY_UP = Augmentation(
    rotation_deg=180, zoom=1.6, shift=0.4, brightness=1.4, white_balance=1.1, saturation=1.4
)
_PHOTO_SHARE = 0.15
_GAP_SHARES = (0.1, 0.65)
_LEAST_SPACING_PX = 70  # between strips


class Covered(NamedTuple):
    view: RGB
    hidden: Mask  # where the frame no longer shows
    plants: Mask  # where other plants show instead


class Ground:
    """A stock of backdrops, kept at the width of the views that they go into."""

    def __init__(self, drawn: Sequence[Backdrop], photos: Sequence[Backdrop] = ()) -> None:
        self._drawn, self._photos = drawn, photos

    @classmethod
    def stock(
        cls, count: int, seed: int, photos: Sequence[Backdrop] = (), width_px: int = FRAME_WIDTH
    ) -> Self:
        soils, scale = bare_soils(photos), width_px / FRAME_WIDTH

        def shrunk(backdrop: Backdrop) -> Backdrop:
            return np.asarray(cv2.resize(backdrop, None, None, scale, scale, cv2.INTER_AREA))

        def draw(rng: Generator) -> Backdrop:
            return shrunk(drawn_backdrop(rng, soils))

        drawn = map_in_order(draw, np.random.default_rng(seed).spawn(count))
        return cls(list(drawn), list(map(shrunk, photos)))

    def over(
        self, view: RGB, hidden: Mask, rng: Generator, photo_share: float = _PHOTO_SHARE
    ) -> Covered:
        """`view` with a backdrop where `hidden` says."""
        stock = self._photos if self._photos and rng.random() < photo_share else self._drawn
        placement = _ANY_WAY_UP.placement(rng)
        backdrop = placement.apply(stock[int(rng.integers(len(stock)))], view.shape[1])
        ground = _ANY_WAY_UP.photographed(
            np.asarray(cv2.cvtColor(backdrop, cv2.COLOR_RGBA2RGB)), rng
        )
        plants = np.asarray(cv2.min(cv2.extractChannel(backdrop, 3), hidden), np.uint8)
        return Covered(np.asarray(cv2.copyTo(ground, hidden, view.copy())), hidden, plants)


def gaps(view: RGB, rng: Generator, widest_spacing_px: float = 630) -> Mask:
    """Wavy strips, or else clearings, over part of the view."""
    size, share = view.shape[1::-1], rng.uniform(*_GAP_SHARES)
    coarse = size[0] // 8, size[1] // 8
    depth = noise_field(rng, rng.uniform(90, 300), coarse)
    if rng.random() < 0.75:
        y, x = np.indices(depth.shape, np.float32) * (FRAME_WIDTH / coarse[0])
        heading = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)], p=[0.15, 0.15, 0.7])
        spacing_px = _LEAST_SPACING_PX * (widest_spacing_px / _LEAST_SPACING_PX) ** rng.random()
        rows = (x * np.cos(heading) + y * np.sin(heading)) / spacing_px
        depth = np.float32(rng.uniform(0, 0.3)) * depth + np.sin(2 * np.pi * (rows + rng.random()))
    depth = np.asarray(cv2.resize(depth.astype(np.float32), size))
    # Bright leaves are the high ones, so they overhang the gap and give it a leafy edge.
    light = cv2.blur(cv2.extractChannel(view, 1), (3, 3))
    depth = np.asarray(
        cv2.addWeighted(depth, 1, light, -rng.uniform(0, 0.007), 0, dtype=cv2.CV_32F)
    )
    return (depth > np.quantile(depth[::6, ::6], 1 - share)).astype(np.uint8) * np.uint8(255)


def with_bars(view: RGB, rng: Generator) -> Covered:
    """Flat bars along some edges: thin, as under a camera's caption, or wide, as round a region."""
    height, width = view.shape[:2]
    is_wide = rng.random() < 0.4
    shares = rng.uniform(0, 0.4, 4) if is_wide else rng.uniform(0.01, 0.12) * np.array([1, 1, 0, 0])
    top, bottom, left, right = (
        shares * (rng.random(4) < 0.8) * np.repeat([height, width], 2)
    ).astype(int)
    hidden = np.full((height, width), 255, np.uint8)
    hidden[top : height - bottom, left : width - right] = 0
    bars = np.full_like(
        view, rng.choice([0, BLANK_LEVEL, 255, int(rng.integers(256))], p=[0.4, 0.4, 0.1, 0.1])
    )
    if not is_wide and rng.random() < 0.5:
        caption, ink = " ".join(map(str, rng.integers(0, 9999, 8))), (255 - int(bars[0, 0, 0]),) * 3
        for baseline in (top * 4 // 5, height - bottom // 5):
            cv2.putText(bars, caption, (4, int(baseline)), 0, max(top, bottom) / 40, ink)
    return Covered(np.asarray(cv2.copyTo(bars, hidden, view.copy())), hidden, np.zeros_like(hidden))
