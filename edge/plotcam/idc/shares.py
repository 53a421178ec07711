"""A canopy's colour in three figures."""

from typing import NamedTuple

import numpy as np

from plotcam.core.images import RGB
from plotcam.idc.hues import GREEN_FROM_DEG, YELLOW_FROM_DEG, Hsv, Plane
from plotcam.idc.segment import plant_tissue

# A leaf that is bluer than this is no healthier, and must not make up for a yellow one in the mean.
HEALTHY_DEG = 95.0
_MIN_CANOPY_SHARE = 0.005  # of the frame


class Shares(NamedTuple):
    yellow_pct: float
    brown_pct: float
    hue_deg: float  # the mean: it tells deep yellow from pale green, which one share cannot


def shares_of(hues_deg: Plane) -> Shares:
    """Measure a canopy's pixels, to one decimal."""
    brown = np.count_nonzero(hues_deg < YELLOW_FROM_DEG)
    yellow = np.count_nonzero(hues_deg < GREEN_FROM_DEG) - brown
    return Shares(
        yellow_pct=round(100 * int(yellow) / hues_deg.size, 1),
        brown_pct=round(100 * int(brown) / hues_deg.size, 1),
        hue_deg=round(float(np.minimum(hues_deg, HEALTHY_DEG).mean()), 1),
    )


def colour_shares(rgb: RGB) -> Shares | None:
    """The shares of all the plants in a pole camera's frame; None if there are none."""
    hsv = Hsv.of(rgb)
    canopy = plant_tissue(hsv).mask
    return shares_of(hsv.hue_deg[canopy]) if canopy.mean() >= _MIN_CANOPY_SHARE else None
