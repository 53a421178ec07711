"""The interval around a score: split conformal, from errors on plots that the model never saw."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from plotcam.core.scales import WORST_WILT

COVERAGE = 0.9


def margin_for(errors: NDArray[np.float64]) -> float:
    """The smallest margin within which a new error falls nine times in ten."""
    rank = math.ceil(COVERAGE * (len(errors) + 1))
    if rank > len(errors):
        return float(WORST_WILT)
    return math.ceil(float(np.sort(abs(errors))[rank - 1]) * 1000) / 1000


def covered_by_other_plots(
    errors: NDArray[np.float64], plots: Sequence[str | None]
) -> NDArray[np.bool_] | None:
    """Whether each error is within the margin that the other plots give. None for one plot."""
    if len(set(plots)) < 2:
        return None
    margins = {plot: margin_for(errors[np.array(plots) != plot]) for plot in set(plots)}
    return np.asarray(abs(errors) <= [margins[plot] for plot in plots])
