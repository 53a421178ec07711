"""The scales on which wilt and iron deficiency chlorosis (IDC) are rated."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from plotcam.core.errors import PlotcamError
from plotcam.core.legends import legend_in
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
# Only the ends that scales have, in either order, and not within a date such as 26-1-5.
_LOW, _HIGH, _LINK = "[01]", "(?:100|10|[3-9])", rf"(?:{_TO}|[. ])"
_RANGE_IN_HEADER = re.compile(
    rf"(?<!\d)(?<!\d[-_./ ])(?:{_LOW}{_LINK}{_HIGH}|{_HIGH}{_LINK}{_LOW})(?![-_./ ]?\d)",
    re.IGNORECASE,
)
_OPENING_BRACKETS = ("(", "[", "\N{FULLWIDTH LEFT PARENTHESIS}")
_SUMMER_MONTHS = (6, 7, 8)  # when people rate, and where few scales end
_LOWEST_TOP = 3  # a legend that stops below this names only some of its grades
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
        """As in `Wilting (1-5)`, `idc_9to1`, `IDC (1=dead, 9=green)` or `wilt %`."""
        ends, legend = _ends_in(header), legend_in(header)
        if ends is None:
            return None
        if not legend:
            return None if _may_be_a_date(header) else cls(*ends)
        low, high = sorted(ends)
        if (is_reversed := legend.is_reversed(low, high)) is None:
            return None
        return cls(high, low) if is_reversed else cls(low, high)

    @classmethod
    def to_read(cls, header: str) -> Self | None:
        """The stated scale, for when the user gave none. A header that leaves doubt is refused."""
        if scale := cls.stated_in(header):
            return scale
        ends, legend = _ends_in(header), legend_in(header)
        if not legend:
            if ends:
                raise PlotcamError(
                    f"cannot tell whether the numbers in {header!r} are a scale or a date: give "
                    f"--scale BEST-WORST, such as {cls(*ends)} if {ends[0]} is healthy"
                )
            return None
        if not ends and len(legend.labels) == 1:
            [number] = legend.labels
            ends = (number, number + 1) if number <= 1 else (0, number)
            if legend.is_reversed(*ends) is False:  # as in `wilt (0=none)`, which runs as ours do
                return None
        raise PlotcamError(
            f"cannot tell from the legend in {header!r} which rating is the healthiest and which "
            "the worst: give --scale BEST-WORST, such as 1-9, or 9-1 if 9 is healthy"
        )

    @property
    def is_percentage(self) -> bool:
        return max(self) == 100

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


def _ends_in(header: str) -> tuple[int, int] | None:
    """The lowest and the highest rating; those of a range in the order in which it has them."""
    if match := _range_in(header):
        return _numbers_of(match)
    if (legend := legend_in(header)) and legend.labels:
        low, high = min(legend.labels), max(legend.labels)
        if low <= 1 and high >= _LOWEST_TOP:
            return low, high
    return (0, 100) if _PERCENT.search(header) else None


def _range_in(header: str) -> re.Match[str] | None:
    """`IDC 7-1 (1-9)` has two, and the one that is no date is its scale."""
    return min(_RANGE_IN_HEADER.finditer(header), key=_reads_as_date, default=None)


def _numbers_of(written: re.Match[str]) -> tuple[int, int]:
    first, last = map(int, re.findall(r"\d+", written[0]))
    return first, last


def _reads_as_date(written: re.Match[str]) -> bool:
    """`IDC 7-1` and `IDC 1-7` may be the first of July, and `Wilt 9-1` that of September."""
    first, last = _numbers_of(written)
    if {first, last} & {0, 100} or "to" in written[0].casefold():
        return False
    is_bracketed = written.string[: written.start()].rstrip().endswith(_OPENING_BRACKETS)
    return max(first, last) in _SUMMER_MONTHS or (first > last and not is_bracketed)


def _may_be_a_date(header: str) -> bool:
    return bool((written := _range_in(header)) and _reads_as_date(written))


def without_scale(header: str) -> str:
    """What may be a date stays, since it tells one visit's column from another's."""
    bare = _RANGE_IN_HEADER.sub(lambda found: found[0] * _reads_as_date(found), header)
    return _PERCENT.sub("", bare)


def nearest_grade(rating: float) -> int:
    """For what needs whole grades, such as training. A half goes up."""
    return math.floor(rating + 0.5)


def grading_note(scale: RaterScale, ours: RaterScale, converted: Sequence[float]) -> str | None:
    """What is done to a rater's values to make our grades of them, if anything."""
    notes = [] if scale in (ours, EXPERTS_WILT) else [f"The scale is {scale.described(ours)}."]
    if between := sum(rating != int(rating) for rating in converted):
        notes.append(f"Rounded {counted(between, 'rating')} to a whole grade; a half goes up.")
    return " ".join(notes) or None
