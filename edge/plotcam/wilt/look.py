"""What a model of format 2 sees in a frame, and a closer look where the leaves are small."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plotcam.core.frame_size import FRAME_HEIGHT, FRAME_WIDTH

Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]

LEAST_SOYBEAN_SHARE = 0.12  # of the region: with less there is nothing to rate

# The closer look counts for more as the leaves shrink, so that no score jumps at a limit.
_CLOSER_FROM_ZOOM, _CLOSER_ALONE_ZOOM = 0.6, 0.45


class Look(NamedTuple):
    """The graph's outputs, by their names."""

    wilt: Floats
    patches: Floats
    weights: Floats  # each patch's share of the canopy
    bag: Floats
    kinds: Floats  # rows x columns x each cell's shares of soybean, other plants and ground
    pose: Floats  # the cosines of the picture's turn and of twice that, and log2 of its zoom

    @property
    def canopy(self) -> Floats:
        """The share of each cell that is soybean, and in the region."""
        return self.kinds[..., 0]

    @property
    def soybean_share(self) -> float:
        return float(self.canopy.sum() / self.kinds.sum())

    @property
    def other_plants_share(self) -> float:
        return float(self.kinds[..., 1].sum() / self.kinds.sum())

    @property
    def cover(self) -> float:
        return self.soybean_share + self.other_plants_share

    @property
    def uprightness(self) -> float:
        """About 2 if the leaves hang downwards, and 0 or less if they hang any other way."""
        return float(self.pose[:2].sum())

    @property
    def zoom(self) -> float:
        """The leaves' size, over that in the frames which the model learned from."""
        return 2 ** float(self.pose[2])


Graph = Callable[[Pixels, Floats], Look]  # takes a frame, and each cell's share of the region


def look_at(frame: Pixels, inside: Floats, graph: Graph) -> Look:
    """Small turgid leaves pass for wilted ones, so young or distant plants are rated magnified."""
    whole = graph(frame, inside)
    if whole.zoom >= _CLOSER_FROM_ZOOM or whole.soybean_share < LEAST_SOYBEAN_SHARE:
        return whole
    closer_share = float(np.interp(whole.zoom, (_CLOSER_ALONE_ZOOM, _CLOSER_FROM_ZOOM), (1, 0)))
    return _blended(whole, _magnified_quarters(frame, inside, graph), closer_share)


def _magnified_quarters(frame: Pixels, inside: Floats, graph: Graph) -> dict[tuple[int, int], Look]:
    """By row and column, those that the region reaches."""
    import cv2

    large = np.asarray(cv2.resize(frame, None, None, 2, 2, cv2.INTER_CUBIC), np.uint8)
    frames = large.reshape(2, FRAME_HEIGHT, 2, FRAME_WIDTH, 3)
    insides = inside.repeat(2, 0).repeat(2, 1).reshape(2, len(inside), 2, -1)
    return {
        (row, column): graph(frames[row, :, column].copy(), insides[row, :, column].copy())
        for row, column in np.ndindex(2, 2)
        if insides[row, :, column].any()
    }


def _blended(whole: Look, quarters: dict[tuple[int, int], Look], closer_share: float) -> Look:
    """Each quarter counts by its canopy. The cells and the zoom stay those of the whole frame."""
    rows, columns = whole.patches.shape
    canopy = sum(quarter.canopy.sum() for quarter in quarters.values())
    bag, pose = (1 - closer_share) * whole.bag, (1 - closer_share) * whole.pose
    small_weights, small_patches = np.zeros((2, 2, rows, 2, columns), np.float32)
    for (row, column), quarter in quarters.items():
        share = closer_share * quarter.canopy.sum() / canopy
        bag += share * quarter.bag
        pose += share * quarter.pose
        small_weights[row, :, column] = share * quarter.weights
        small_patches[row, :, column] = quarter.patches

    def mixed(of_whole: Floats, of_quarters: Floats) -> Floats:
        """Two by two patches of the quarters lie on each patch of the whole."""
        summed = of_quarters.reshape(rows, 2, columns, 2).sum((1, 3))
        return np.asarray((1 - closer_share) * of_whole + summed, np.float32)

    weights = mixed(whole.weights, small_weights)
    weighted = mixed(whole.weights * whole.patches, small_weights * small_patches)
    patches = np.divide(weighted, weights, out=whole.patches.copy(), where=weights > 0)
    pose[2] = whole.pose[2]
    return Look(np.asarray(weighted.sum()), patches, weights, bag, whole.kinds, pose)
