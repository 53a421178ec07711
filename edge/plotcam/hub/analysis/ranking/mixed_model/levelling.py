"""Taking out the differences between the colour casts of one visit's stretches of photos.

A cast adds about the same to every canopy's hue, but not to its score: it hardly moves a green
plot's, and moves a yellow one's by a whole rating. So the shift is found and undone in hue.

Only differences between plots of one line and treatment count as evidence of a shift. So however
the lines lie among the stretches, their merit cannot be taken for a cast.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from plotcam.core.scales import OUR_IDC
from plotcam.hub.analysis.ranking.mixed_model.design import MIN_ERROR_DF
from plotcam.hub.analysis.ranking.mixed_model.factors import (
    Codes,
    Floats,
    codes,
    indicators,
    within,
)
from plotcam.hub.db.plots import Plot

_MIN_PLOTS = 4  # fewer say more of themselves than of a cast
_MAX_SHIFT_DEG = 10  # any more is the field's doing, which the ranking's own trend takes out
_RATIOS = np.geomspace(1e-4, 1e4, 161)[:, None]  # of the stretches' variance to the error's
_NEGLIGIBLE = 1e-8


def levelled_scores(
    scores: Sequence[float],
    hues_deg: Sequence[float],
    stretches: Sequence[Hashable],
    plots: Sequence[Plot],
) -> list[float]:
    """Of one site's photos. Those whose stretch is None are in true colour."""
    hues = np.array(hues_deg)
    shifts_deg = _shifts_deg(hues, stretches, plots).clip(-_MAX_SHIFT_DEG, _MAX_SHIFT_DEG)
    # The photos themselves show how score falls as hue rises, whichever model rated them.
    curve = np.sort(hues), np.sort(scores)[::-1]
    changes = np.interp(hues - shifts_deg, *curve) - np.interp(hues, *curve)
    return list(map(float, (scores + changes).clip(*OUR_IDC)))


def _shifts_deg(hues_deg: Floats, stretches: Sequence[Hashable], plots: Sequence[Plot]) -> Floats:
    """What its stretch adds to each photo's hue."""
    # Several photos of a plot in one stretch are one piece of evidence.
    views = codes(zip((plot.id for plot in plots), stretches, strict=True))
    firsts = np.unique(views, return_index=True)[1]
    members = indicators(codes(stretches))
    has_cast = np.array([stretch is not None for stretch in dict.fromkeys(stretches)])
    members = members[:, has_cast & (members[firsts].sum(axis=0) >= _MIN_PLOTS)]
    lines = codes((plot.treatment, plot.genotype) for plot in plots)
    view_hues_deg = np.bincount(views, hues_deg) / np.bincount(views)
    return members @ _effects_within(lines[firsts], members[firsts], view_hues_deg)


def _effects_within(groups: Codes, columns: Floats, values: Floats) -> Floats:
    """The columns' random effects, by REML, with a fixed effect for each group."""
    columns, values = within(groups, columns), within(groups, values[:, None])[:, 0]
    knowledge, axes = np.linalg.eigh(columns.T @ columns)
    df = len(values) - len(np.unique(groups))
    if df - np.count_nonzero(knowledge > _NEGLIGIBLE) < MIN_ERROR_DF:
        return np.zeros(len(knowledge))
    evidence = axes.T @ (columns.T @ values)
    effects = evidence / (knowledge + 1 / _RATIOS)  # a row for each ratio
    squares = (values @ values - effects @ evidence).clip(_NEGLIGIBLE)
    deviances = np.log1p(_RATIOS * knowledge).sum(axis=1) + df * np.log(squares)
    return np.asarray(axes @ effects[deviances.argmin()])
