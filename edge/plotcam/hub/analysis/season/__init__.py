"""Traits of a plot's whole season, worked out from its days whenever they are asked for."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date
from typing import NamedTuple

from plotcam.hub.analysis.conditions import Conditions
from plotcam.hub.analysis.season.area import wilt_areas
from plotcam.hub.analysis.season.closure import days_to_closure
from plotcam.hub.analysis.season.course import Course, Finding, Group
from plotcam.hub.analysis.season.vpd_response import vpd_responses
from plotcam.hub.analysis.season.wilting import days_to_wilt, mean_onsets_h, recoveries_pct
from plotcam.hub.db.days import ScoreSet, season_courses
from plotcam.hub.db.plots import Plot, layout
from plotcam.hub.db.store import Store
from plotcam.hub.trial.location import site_of

__all__ = ["SEASON_TRAITS", "Finding", "Group", "SeasonTrait", "findings", "season_groups"]


class SeasonTrait(NamedTuple):
    label: str
    find: Callable[[Group], list[Finding]]  # one for each plot
    is_lower_better: bool
    decimals: int = 1  # that are worth showing
    highest: float = float("inf")
    needs_stress: bool = True


SEASON_TRAITS = {
    "wilt_area": SeasonTrait("Area under the wilt curve", wilt_areas, True),
    "days_to_wilt": SeasonTrait("Days from water to wilt", days_to_wilt, False),
    "recovery_pct": SeasonTrait(
        "Overnight recovery, %", recoveries_pct, False, decimals=0, highest=100
    ),
    "mean_onset_h": SeasonTrait("Mean onset, hour of the day", mean_onsets_h, False, highest=24),
    "vpd_threshold_kpa": SeasonTrait(
        "VPD at which wilt begins, kPa",
        lambda group: [one.threshold_kpa for one in vpd_responses(group)],
        False,
        decimals=2,
    ),
    "vpd_slope": SeasonTrait(
        "Rise of wilt for each kPa",
        lambda group: [one.slope_per_kpa for one in vpd_responses(group)],
        True,
        decimals=2,
    ),
    "days_to_closure": SeasonTrait(
        "Days to canopy closure", days_to_closure, True, needs_stress=False
    ),
}


def season_groups(
    store: Store, scores: ScoreSet | None, since: date | None = None, until: date | None = None
) -> list[Group]:
    """Of the plots that have a usable frame by those scores."""
    known, courses = {plot.id: plot for plot in layout(store)}, defaultdict(list)
    for id, days in season_courses(store, scores, since, until).items() if scores else ():
        plot = known.get(id) or Plot(id)
        courses[plot.site, plot.treatment].append(Course(plot, days))
    conditions, site = Conditions(store), site_of(store)
    return [Group(own, conditions, site) for own in courses.values()]


def findings(trait: str, groups: list[Group]) -> dict[str, Finding]:
    """By plot."""
    return {
        course.plot.id: finding
        for group in groups
        for course, finding in zip(group.courses, SEASON_TRAITS[trait].find(group), strict=True)
    }
