"""Taking out the differences between the colour casts of one visit's stretches of photos.

A cast adds about the same to every canopy's hue, but not to its score: it hardly moves a green
plot's, and moves a yellow one's by a whole rating. So the shift is found and undone in hue.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from plotcam.core.scales import OUR_IDC
from plotcam.hub.analysis.ranking.mixed_model.design import MIN_ERROR_DF
from plotcam.hub.analysis.ranking.mixed_model.factors import Floats, codes, indicators
from plotcam.hub.analysis.ranking.mixed_model.reml import Equations, Model
from plotcam.hub.db.plots import Plot

_MIN_PHOTOS = 4  # fewer say more of their own plots than of a cast
_MAX_SHIFT_DEG = 10  # any more is the field's doing, which the ranking's own trend takes out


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
    """What its stretch adds to each photo's hue, beyond what its genotype and treatment explain."""
    members = indicators(codes(stretches))
    has_cast = np.array([stretch is not None for stretch in dict.fromkeys(stretches)])
    members = members[:, has_cast & (members.sum(axis=0) >= _MIN_PHOTOS)]
    treatments = indicators(codes(plot.treatment for plot in plots))
    if not members.size or len(plots) - treatments.shape[1] < MIN_ERROR_DF:
        return np.zeros(len(plots))
    genotypes = codes((plot.treatment, plot.genotype) for plot in plots)
    model = Model(hues_deg, np.ones(len(plots)), genotypes, treatments, [members])
    return Equations(model).fit().term_parts[0]
