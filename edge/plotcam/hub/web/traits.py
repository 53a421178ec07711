"""What the pages call each trait, and how they colour it."""

from typing import Literal, NamedTuple

from plotcam.core.scales import WORST_WILT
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
