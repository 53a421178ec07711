"""A sample of a canopy's pixels, to see what it would measure in another light."""

import math
from typing import NamedTuple, Self

import cv2
import numpy as np

from plotcam.core.images import RGB
from plotcam.idc.calibration import UNCORRECTED, Calibration
from plotcam.idc.casts import Gains
from plotcam.idc.hues import Mask
from plotcam.idc.shares import Shares, shares_of

_SAMPLE_PX = 6000
_RED_FROM_DEG = 270  # a cast can push brown past red, where hue starts again from 360


class Leaves(NamedTuple):
    pixels: RGB  # 1 x N x 3, as the camera gave them
    calibration: Calibration = UNCORRECTED

    @classmethod
    def of(cls, rgb: RGB, canopy: Mask, calibration: Calibration = UNCORRECTED) -> Self:
        places = np.flatnonzero(canopy)
        sample = places[:: math.ceil(len(places) / _SAMPLE_PX)]
        return cls(rgb[np.unravel_index(sample, canopy.shape)][None], calibration)

    def shares_under(self, cast: Gains) -> Shares:
        hues_deg = self.calibration.after(cast).corrected(self.pixels).hue_deg
        hues_deg[hues_deg > _RED_FROM_DEG] = 0
        return shares_of(hues_deg)

    def lit(self, cast: Gains) -> Self:
        return self._replace(calibration=self.calibration.after(cast))

    def mean_colour(self) -> tuple[float, float, float]:
        """Red, green and blue, uncorrected."""
        red, green, blue = (round(level, 2) for level in cv2.mean(self.pixels)[:3])
        return red, green, blue

    def mean_hue_deg(self) -> float:
        """The hue of the mean colour, corrected."""
        colour = np.rint([[self.mean_colour()]]).astype(np.uint8)
        return float(self.calibration.corrected(colour).hue_deg[0, 0])
