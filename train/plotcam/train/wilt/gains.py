"""Whether new scores of some rated frames beat the old ones by more than chance."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from plotcam.train.wilt.results import Scored

_SMALLEST_SHARE = 0.03  # of the old error; less is within the noise of a few dozen ratings
_LARGE_GAIN_RATINGS = 0.25
_FEWEST_PLOTS = 3
_CONFIDENCE = 0.95


def is_closer(new: Scored, old: Scored) -> bool:
    """In scores, and in the ratings that they round to."""
    in_scores = bool(_gains(new, old).mean() > _SMALLEST_SHARE * abs(old.errors).mean())
    return in_scores and new.agreement().mae < old.agreement().mae


def gains_much(new: Scored, old: Scored) -> bool:
    """By more than a plot's own bias usually explains, so that even one plot can show it."""
    return bool(_gains(new, old).mean() > _LARGE_GAIN_RATINGS)


def gains_across_plots(new: Scored, old: Scored) -> bool:
    """A paired t-test in which each plot counts once, since its frames share one error."""
    plots, gains = np.array([label.plot or "" for label in old.labels]), _gains(new, old)
    means = [gains[plots == plot].mean() for plot in np.unique(plots) if plot]
    if len(means) < _FEWEST_PLOTS:
        return False
    standard_error = np.std(means, ddof=1) / np.sqrt(len(means))
    return bool(np.mean(means) > stdtrit(len(means) - 1, _CONFIDENCE) * standard_error)


def _gains(new: Scored, old: Scored) -> NDArray[np.float64]:
    return abs(old.errors) - abs(new.errors)
