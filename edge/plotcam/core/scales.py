"""The scales on which wilt and iron deficiency chlorosis (IDC) are rated."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from plotcam.core.errors import PlotcamError
from plotcam.core.wording import counted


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

_TO = r"\s*(?:-|\N{EN DASH}|\N{EM DASH}|to|\.\.|_)\s*"
_WRITTEN_SCALE = re.compile(rf"(\d{{1,3}}){_TO}(\d{{1,3}})", re.IGNORECASE)
# Only the ends that scales have, and not within a date such as 26-1-5.
_SCALE_IN_HEADER = re.compile(
    rf"(?<!\d)(?<!\d[-_./ ])([01])(?:{_TO}|[. ])(100|10|[3-9])(?![-_./ ]?\d)", re.IGNORECASE
)
# A legend counts only if it starts at the healthy end, as our scales do.
_LEGEND_IN_HEADER = re.compile(
    r"(?<!\d)([01]) ?[=:] ?(?:none|no|green|healthy|best|good)\b.*(?<!\d)(100|10|[3-9]) ?[=:]",
    re.IGNORECASE,
)
_PERCENT = re.compile(r"%|percent|(?<![a-z])pct(?![a-z])", re.IGNORECASE)


class RaterScale(NamedTuple):
    """The scale that a person rated on: its value for a healthy plot, and for the worst."""

    best: int
    worst: int

    def __str__(self) -> str:
        return f"{self.best}-{self.worst}"

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _WRITTEN_SCALE.fullmatch(text.strip())
        if not match or int(match[1]) == int(match[2]):
            raise PlotcamError(
                f"a scale is written best first, as 1-5, 1-9, 0-5 or 0-100, not {text!r}"
            )
        return cls(int(match[1]), int(match[2]))

    @classmethod
    def stated_in(cls, header: str) -> Self | None:
        """As in `Wilting (1-5)`, `idc_1to9`, `wilt (1=none, 5=dead)` or `wilt %`."""
        if match := _SCALE_IN_HEADER.search(header) or _LEGEND_IN_HEADER.search(header):
            return cls(int(match[1]), int(match[2]))
        return cls(0, 100) if _PERCENT.search(header) else None

    def holds(self, value: float) -> bool:
        return min(self) <= value <= max(self)

    def described(self, ours: "RaterScale") -> str:
        if (self, ours) == (EXPERTS_WILT, OUR_WILT):
            return f"{self}, with what is over {WORST_WILT} counted as {WORST_WILT}"
        return str(self) if self == ours else f"{self}, converted in proportion to {ours}"

    def converted(self, value: float, ours: "RaterScale") -> float:
        """In proportion, except that wilt's 0-5 is our own scale with a step beyond the last."""
        if (self, ours) == (EXPERTS_WILT, OUR_WILT):
            return min(value, WORST_WILT)
        share = (value - self.best) / (self.worst - self.best)
        return round(ours.best + share * (ours.worst - ours.best), 4)


OUR_WILT = RaterScale(WILT_SCALE[0], WORST_WILT)
EXPERTS_WILT = RaterScale(0, 5)
OUR_IDC = RaterScale(IDC_SCALE[0], IDC_SCALE[-1])
IDC_BY_EYE = RaterScale(1, 9)  # as some breeding programmes score


def without_scale(header: str) -> str:
    return _PERCENT.sub("", _SCALE_IN_HEADER.sub("", header))


def nearest_grade(rating: float) -> int:
    """For what needs whole grades, such as training. A half goes up."""
    return math.floor(rating + 0.5)


def grading_note(scale: RaterScale, ours: RaterScale, converted: Sequence[float]) -> str | None:
    """What is done to a rater's values to make our grades of them, if anything."""
    notes = [] if scale in (ours, EXPERTS_WILT) else [f"The scale is {scale.described(ours)}."]
    if between := sum(rating != int(rating) for rating in converted):
        notes.append(f"Rounded {counted(between, 'rating')} to a whole grade; a half goes up.")
    return " ".join(notes) or None
