"""Anchoring a walk on plots that the user names as healthy.

It is a rough anchor: healthy plots differ from one another by as much as a cast of 5 %.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from plotcam.idc.anchors import Anchor
from plotcam.idc.balance import Balance
from plotcam.idc.calibration import Calibration
from plotcam.idc.casts import LIKELY_CAST, warming
from plotcam.idc.hues import Hsv

_AMOUNTS = np.linspace(-0.4, 0.4, 401)
_SURE_AT_LEEWAYS = 1.3
_MIN_DOUBT = 0.04


def warmings_into(hues_deg: tuple[float, float], colour: NDArray[np.float64]) -> list[float]:
    """The least and the most warming that put a leaf's hue in that range."""
    warmed = np.array([[colour * warming(amount) for amount in _AMOUNTS]], np.float32)
    warmed_deg = Hsv.of(warmed).hue_deg[0]
    return [float(_AMOUNTS[abs(warmed_deg - end).argmin()]) for end in reversed(hues_deg)]


def on_healthy(levelled: Calibration, ranges: Sequence[list[float]]) -> Balance | None:
    """From each healthy plot's `warmings_into`. None if no likely cast explains their colour.

    Plots of a usual green change nothing, or their own quirks would tint the whole walk. Plots
    that are clearly outside the usual range are brought to its centre.
    """
    least, most = np.median(ranges, axis=0).tolist()
    to_centre, half_range = (most + least) / 2, abs(most - least) / 2
    if abs(to_centre) > half_range + LIKELY_CAST:
        return None
    leeway = half_range / len(ranges) ** 0.5
    sureness = np.interp(abs(to_centre), [leeway, _SURE_AT_LEEWAYS * leeway], [0, 1])
    amount = float(np.clip(sureness * to_centre, -LIKELY_CAST, LIKELY_CAST))
    # A plot that needs warming may simply be a deeper green than the model has seen.
    doubt = max(_MIN_DOUBT, min(leeway + abs(to_centre - amount), LIKELY_CAST), amount)
    cause = "the plot named as healthy may be greener or paler than most"
    return Balance(Anchor.HEALTHY, levelled.after(warming(amount)), doubt, cause)
