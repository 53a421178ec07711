"""What the pages call each trait, and how they colour it."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, WithJsonSchema

from plotcam.core.scales import WORST_WILT
from plotcam.hub.analysis.ranking import IDC, Ranking, checked_trait
from plotcam.hub.analysis.season import SEASON_TRAITS
from plotcam.hub.db.idc_ratings import BY_PEOPLE
from plotcam.hub.web.colours import wilt_class

TraitName = Literal["midday_mean", "p90", "hours_wilted"]


class Trait(NamedTuple):
    label: str
    darkest: float = WORST_WILT  # the value that takes the scale's last colour
    unit: str = ""

    def colour_class(self, value: float) -> str:
        return wilt_class(value * WORST_WILT / self.darkest)


TRAITS = {
    "midday_mean": Trait("Midday mean"),
    "p90": Trait("90th percentile"),
    "hours_wilted": Trait("Hours at 2 or above", darkest=12, unit=" h"),
}
RANKED_TRAITS = {name: trait.label for name, trait in TRAITS.items()}
RANKED_TRAITS |= {name: trait.label for name, trait in SEASON_TRAITS.items()}

# The name of a trait of wilt that genotypes can be ranked on, as a route takes it.
RankedTrait = Annotated[
    str,
    AfterValidator(partial(checked_trait, traits=RANKED_TRAITS)),
    WithJsonSchema({"type": "string", "enum": list(RANKED_TRAITS)}),
]


def colouring_of(ranking: Ranking) -> Callable[[float], str]:
    """From an estimate to its class. Ratings by eye and season traits are on no coloured scale."""
    if ranking.trait in TRAITS:
        return TRAITS[ranking.trait].colour_class
    is_coloured = ranking.trait == IDC and ranking.model != BY_PEOPLE
    return lambda rating: f"idc{round(rating)}" if is_coloured else ""
