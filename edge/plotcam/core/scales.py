"""The scales on which wilt and iron deficiency chlorosis (IDC) are rated."""

from typing import NamedTuple


class Grade(NamedTuple):
    name: str
    sign: str


# The scale of Banerjee et al. (doi:10.5281/zenodo.8256382), whose 5 is folded into 4.
WILT_GRADES = (
    Grade("None", "No wilting."),
    Grade("Folding", "Leaflets fold inward, but they and the petioles are still firm."),
    Grade("Slight", "Leaflets or petioles in the upper canopy have gone a little limp."),
    Grade("Moderate", "The upper canopy is clearly limp."),
    Grade("Severe", "All of the upper canopy hangs, and the lower canopy has begun to."),
)
WILT_SCALE = tuple(range(len(WILT_GRADES)))
WORST_WILT = WILT_SCALE[-1]

IDC_SCALE = (1, 2, 3, 4, 5)
WORST_IDC_BY_EYE = 9  # some breeding programmes score from 1 to 9
