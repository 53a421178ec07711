"""The evidence of iron chlorosis: a value for each plot and visit, which takes a day's place."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from itertools import chain
from statistics import fmean
from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.core.scales import IDC_BY_EYE, OUR_IDC
from plotcam.hub.analysis.ranking.evidence import Evidence, Scope
from plotcam.hub.analysis.ranking.idc_casts import (
    cast_notes,
    levelled,
    levelling_note,
    unlinked_notes,
    with_stretches,
)
from plotcam.hub.analysis.ranking.results import Measure, Observation, Omission
from plotcam.hub.db.idc_ratings import BY_PEOPLE, IdcValue, idc_models, idc_values
from plotcam.hub.db.plots import layout
from plotcam.hub.db.store import Store
from plotcam.hub.trial.location import site_of

MIN_CHLOROSIS = 1.5
UNDATED = "undated"

_LONGEST_PAUSE_DAYS = 3
_ABSENCE = "not rated"
_UNCONVERTED = "kept as written while others were converted; import it again with --scale"

Visits = Mapping[str, list[IdcValue]]  # by first day


class ChosenRatings(NamedTuple):
    """Those that can be pooled, as they were measured."""

    model: str | None
    visits: Visits
    omissions: list[Omission]
    notes: list[str]


def idc_evidence(store: Store, scope: Scope) -> Evidence:
    model, visits, omissions, notes = chosen_ratings(store, scope)
    plots = {plot.id: plot for plot in layout(store)}
    ranked = {name: levelled(visit, plots) for name, visit in visits.items()}
    values, stresses = _means(ranked), _means(visits)
    levelling = levelling_note(_all(visits), _all(ranked))
    best, worst = OUR_IDC if all(map(OUR_IDC.holds, values.values())) else IDC_BY_EYE
    return Evidence(
        measure=Measure(best, worst, no_stress=best, min_stress=MIN_CHLOROSIS),
        absence=_ABSENCE,
        model=model,
        notes=[*notes, *filter(None, [levelling]), *unlinked_notes(visits, plots)],
        observations=[Observation(*key, value, stresses[key]) for key, value in values.items()],
        omissions=omissions,
        anchor=anchor_of(_all(visits)),
        is_levelled=bool(levelling),
    )


def chosen_ratings(store: Store, scope: Scope) -> ChosenRatings:
    """By one model, or by people: whichever has rated most plots in the period."""
    models = idc_models(store)
    if scope.model and scope.model not in models:
        known = ", ".join(models) or "none"
        raise PlotcamError(f"no IDC rating is by {scope.model!r}; the hub has: {known}")
    by_model = {model: _visits_of(store, model, scope) for model in models}
    model = scope.model or max(
        by_model, key=lambda name: len({one.plot for one in _all(by_model[name])}), default=""
    )
    if not (visits := by_model.pop(model, None)):
        return ChosenRatings(None, {}, [], ["No plot has been rated yet."])
    others = {other: rated for other, rated in by_model.items() if rated}
    reasons = {
        key: f"rated by {other}, and not by {model}"
        for other, rated in others.items()
        for key in by_plot(rated)
    }
    notes = [f"Ratings by {other} are left out." for other in others]
    if (scope.since or scope.until) and UNDATED in visits:
        reasons |= dict.fromkeys(by_plot({UNDATED: visits.pop(UNDATED)}), "the rating has no date")
    if model == BY_PEOPLE and _mixes_scales(_all(visits)):
        reasons |= dict.fromkeys(by_plot(visits), _UNCONVERTED)
        visits = {name: [one for one in visit if one.scale] for name, visit in visits.items()}
        notes.append("Ratings that were kept as written, perhaps on another scale, are left out.")
    if model != BY_PEOPLE:
        notes += cast_notes(_all(visits))
    used = by_plot(visits)
    omissions = [Omission(*key, reason) for key, reason in reasons.items() if key not in used]
    return ChosenRatings(model, visits, omissions, notes)


def by_plot(visits: Visits) -> dict[tuple[str, str], list[IdcValue]]:
    """By plot and visit."""
    found = defaultdict(list)
    for name, visit in visits.items():
        for one in visit:
            found[one.plot, name].append(one)
    return dict(found)


def anchor_of(ratings: Iterable[IdcValue]) -> str | None:
    """What their colours rest on, as in `chart` or `chart+walk`."""
    return "+".join(sorted({one.anchor for one in ratings if one.anchor})) or None


def _all(visits: Visits) -> list[IdcValue]:
    return list(chain.from_iterable(visits.values()))


def _means(visits: Visits) -> dict[tuple[str, str], float]:
    return {key: fmean(one.value for one in own) for key, own in by_plot(visits).items()}


def _mixes_scales(ratings: list[IdcValue]) -> bool:
    """As happens while a season's tables on 1-9 are converted one by one."""
    scales = {one.scale for one in ratings}
    if None not in scales or len(scales) == 1:
        return False
    return scales != {None, str(OUR_IDC)} or not all(OUR_IDC.holds(one.value) for one in ratings)


def _visits_of(store: Store, model: str, scope: Scope) -> dict[str, list[IdcValue]]:
    site, ratings = site_of(store), idc_values(store, model)
    undated, by_day = [], defaultdict(list)
    for one in ratings if model == BY_PEOPLE else with_stretches(ratings):
        if one.at is None:
            undated.append(one)
        elif scope.holds(day := site.day_of(one.at)):
            by_day[day].append(one)
    return {name: visit for name, visit in [(UNDATED, undated), *_visits(by_day)] if visit}


def _visits(days: Mapping[date, list[IdcValue]]) -> Iterator[tuple[str, list[IdcValue]]]:
    """Each with its first day. A visit may take several days, and ends when plots come up again."""
    visit: list[IdcValue] = []
    first = previous = date.min
    for day, ratings in days.items():
        plots = {one.plot for one in ratings}
        repeated = len(plots & {one.plot for one in visit})
        if (day - previous).days > _LONGEST_PAUSE_DAYS or repeated > max(len(plots) / 2, 1):
            yield str(first), visit
            first, visit = day, []
        visit += ratings
        previous = day
    yield str(first), visit
