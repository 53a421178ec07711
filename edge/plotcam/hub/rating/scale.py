"""The wilt scale of Banerjee et al. (doi:10.5281/zenodo.8256382), whose 5 is folded into 4."""

from typing import NamedTuple


class Grade(NamedTuple):
    name: str
    sign: str


GRADES = (
    Grade("None", "No wilting."),
    Grade("Folding", "Leaflets fold inward, but they and the petioles are still firm."),
    Grade("Slight", "Leaflets or petioles in the upper canopy have gone a little limp."),
    Grade("Moderate", "The upper canopy is clearly limp."),
    Grade("Severe", "All of the upper canopy hangs, and the lower canopy has begun to."),
)
