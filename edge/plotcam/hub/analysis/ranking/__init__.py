"""The ranking of genotypes, on wilt or on iron chlorosis.

`evidence` gathers the plot-days, `links` finds those that can be compared, `genotypes` ranks them
with `mixed_model`, and `account` says what was used and what was not. `queries` puts that together.
"""

from plotcam.hub.analysis.ranking.queries import (
    IDC,
    TRAITS,
    checked_trait,
    ranking_of,
    refit_rankings,
    site_called,
)
from plotcam.hub.analysis.ranking.results import Ranking

__all__ = [
    "IDC",
    "TRAITS",
    "Ranking",
    "checked_trait",
    "ranking_of",
    "refit_rankings",
    "site_called",
]
