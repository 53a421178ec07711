"""The photo as the rating saw it."""

from typing import NamedTuple

import cv2
import numpy as np

from plotcam.core.images import RGB
from plotcam.idc.hues import GREEN_FROM_DEG, YELLOW_FROM_DEG, Mask, Plane, shrunk

_SIDE_PX = 1000
_YELLOW = (255, 230, 0)
_BROWN = (215, 55, 20)  # redder than life, or it would pass for soil
_CHART = (0, 200, 255)


class Scene(NamedTuple):
    rgb: RGB
    hue_deg: Plane | None = None
    canopy: Mask | None = None
    chart_outline: Plane | None = None

    def painted(self) -> RGB:
        """Background dimmed, yellow and brown tinted, the chart outlined."""
        picture = self.rgb.copy()
        if self.canopy is not None and self.hue_deg is not None:
            picture //= 3
            leaves, hue_deg = self.rgb[self.canopy], self.hue_deg[self.canopy]
            brown = hue_deg < YELLOW_FROM_DEG
            for part, colour in ((brown, _BROWN), (~brown & (hue_deg < GREEN_FROM_DEG), _YELLOW)):
                leaves[part] = 0.45 * leaves[part] + 0.55 * np.array(colour)
            picture[self.canopy] = leaves
        if self.chart_outline is not None:
            thickness_px = max(2, max(picture.shape) // 200)
            cv2.polylines(
                picture, [self.chart_outline.astype(np.int32)], True, _CHART, thickness_px
            )
        return shrunk(picture, _SIDE_PX)
