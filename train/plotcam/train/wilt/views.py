"""The views of a frame on which a head is fitted. All have the frame's rating.

A linear head follows whatever its frames happened to share. To see each frame also from afar,
shaken, or with ground between its rows is what teaches it that those are not wilt.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.random import Generator

from plotcam.core.images import FRAME_WIDTH, RGB
from plotcam.core.parallel import map_in_order
from plotcam.train.wilt.augment import ACROSS_CAMERAS
from plotcam.train.wilt.dataset import Dataset
from plotcam.train.wilt.ground import Ground, gaps, with_bars
from plotcam.train.wilt.last_layer import HeadFunction
from plotcam.train.wilt.options import Progress
from plotcam.train.wilt.splits import Indices
from plotcam.wilt.look import Floats
from plotcam.wilt.model import WiltModel

Embedder = Callable[[RGB], Floats]  # to patches x features

_BACKDROPS = 48
_SLIGHT = replace(ACROSS_CAMERAS, rotation_deg=8, zoom=1.15, shift=0.03, optics_share=0)
_OTHER_LENS = replace(_SLIGHT, optics_share=1)


def _in_open_rows(view: RGB, rng: Generator) -> RGB:
    return _ground().over(view, gaps(view, rng), rng).view


def _in_narrow_rows(view: RGB, rng: Generator) -> RGB:
    """Here nearly every leaf is beside the ground, and many are cut by it."""
    return _ground().over(view, gaps(view, rng, widest_spacing_px=110), rng).view


def _zoomed(frame: RGB, least: float, most: float, rng: Generator) -> RGB:
    return _SLIGHT.placement(rng)._replace(zoom=rng.uniform(least, most)).apply(frame, FRAME_WIDTH)


# The mildest come first, for those who take only a few.
_VIEWS: Sequence[Callable[[RGB, Generator], RGB]] = (
    lambda frame, _: frame,
    lambda frame, _: np.ascontiguousarray(frame[:, ::-1]),
    _SLIGHT,
    _OTHER_LENS,
    lambda frame, rng: _zoomed(frame, 0.62, 0.85, rng),
    lambda frame, rng: _zoomed(frame, 1.2, 1.6, rng),
    lambda frame, rng: with_bars(_SLIGHT(frame, rng), rng).view,
    _in_open_rows,
    lambda frame, rng: _in_open_rows(_SLIGHT(frame, rng), rng),
    lambda frame, rng: _SLIGHT.photographed(_in_open_rows(frame[:, ::-1].copy(), rng), rng),
    lambda frame, rng: _in_open_rows(ACROSS_CAMERAS(frame, rng), rng),
    _OTHER_LENS,
    _in_narrow_rows,
    lambda frame, rng: _in_narrow_rows(_SLIGHT(frame, rng), rng),
)
ALL_VIEWS = len(_VIEWS)


def embed_views(
    embedder: Embedder, data: Dataset, indices: Indices, count: int, seed: int, progress: Progress
) -> Floats:
    """Frames x the first `count` views x patches x features."""

    def embed(index: int) -> Floats:
        frame, rng = data.frames[index], np.random.default_rng([seed, index])
        return np.stack([embedder(view(frame, rng)) for view in _VIEWS[:count]])

    if count == ALL_VIEWS:
        _ground()  # once, and not by each thread
    return np.stack(list(progress(map_in_order(embed, indices), "Embedding", len(indices))))


def embedder_of(model: WiltModel, head: HeadFunction) -> Embedder:
    """A model that weighs its canopy gives one patch: the weighted mean, which has its score."""
    if model.cells:
        return lambda frame: model.look(frame).bag
    return lambda frame: head.condensed(model.embed(frame))


@cache
def _ground() -> Ground:
    return Ground.stock(_BACKDROPS, seed=0)
