"""The paper's hue bins. Its ranges are whole degrees, so each bin ends half a degree beyond."""

from typing import NamedTuple, Self, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from plotcam.core.images import RGB

Plane = NDArray[np.float32]
Mask = NDArray[np.bool_]
_Pixel = TypeVar("_Pixel", bound=np.generic)

BROWN_FROM_DEG = 20.5
YELLOW_FROM_DEG = 50.5
GREEN_FROM_DEG = 80.5
GREEN_UNTIL_DEG = 185.0  # waxy leaves mirror the sky, and reach cyan
MIN_VALUE = 24  # any darker, and hue is mostly noise


class Hsv(NamedTuple):
    hue_deg: Plane  # NaN on a colour chart
    saturation: Plane  # 0 to 1
    value: Plane  # 0 to 255

    @classmethod
    def of(cls, rgb: RGB | Plane) -> Self:
        # From 8 bits OpenCV gives hue in steps of 2 degrees, and a rating spans only 5.
        hsv = cv2.cvtColor(rgb.astype(np.float32, copy=False), cv2.COLOR_RGB2HSV)
        return cls(*(np.asarray(plane, np.float32) for plane in cv2.split(hsv)))

    def between(self, from_deg: float, until_deg: float) -> Mask:
        return (self.hue_deg >= from_deg) & (self.hue_deg < until_deg)

    def at(self, index: Mask | tuple[slice, slice]) -> Self:
        if isinstance(index, tuple):
            return type(self)(*(plane[index] for plane in self))
        places = np.flatnonzero(index)  # once, and not for each plane
        return type(self)(*(plane.take(places) for plane in self))


def rim(plane: NDArray[_Pixel]) -> NDArray[_Pixel]:
    """The pixels along the frame's four edges."""
    return np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])


def shrunk(rgb: RGB, long_side_px: int, method: int = cv2.INTER_AREA) -> RGB:
    """The picture itself if it is that small already."""
    height, width = rgb.shape[:2]
    if (scale := long_side_px / max(height, width)) >= 1:
        return rgb
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.asarray(cv2.resize(rgb, size, interpolation=method))
