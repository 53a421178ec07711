"""The evidence of iron chlorosis: a value for each plot and visit, which takes a day's place."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from statistics import fmean

from plotcam.core.errors import PlotcamError
from plotcam.core.scales import IDC_BY_EYE, IDC_SCALE
from plotcam.hub.analysis.ranking.evidence import Evidence, Scope
from plotcam.hub.analysis.ranking.results import Measure, Observation, Omission
from plotcam.hub.db.idc_ratings import idc_models, idc_values
from plotcam.hub.db.store import Store
from plotcam.hub.trial.location import site_of

MIN_CHLOROSIS = 1.5
UNDATED = "undated"

_LONGEST_PAUSE_DAYS = 3
_ABSENCE = "not rated"

_Ratings = dict[str, list[float]]  # by plot
_Values = dict[tuple[str, str], float]  # by plot and visit


def idc_evidence(store: Store, scope: Scope) -> Evidence:
    """By one model, or by people: whichever has rated most plots in the period."""
    models = idc_models(store)
    if scope.model and scope.model not in models:
        known = ", ".join(models) or "none"
        raise PlotcamError(f"no IDC rating is by {scope.model!r}; the hub has: {known}")
    by_model = {model: _values(store, model, scope) for model in models}
    model = scope.model or max(
        by_model, key=lambda one: len({plot for plot, _ in by_model[one]}), default=""
    )
    if not (values := by_model.pop(model, None)):
        return Evidence(measure=Measure(), absence=_ABSENCE, notes=["No plot has been rated yet."])
    others = {other: rated for other, rated in by_model.items() if rated}
    omissions = {
        key: f"rated by {other}, and not by {model}"
        for other, rated in others.items()
        for key in rated.keys() - values.keys()
    }
    if scope.since or scope.until:
        omissions |= {key: "the rating has no date" for key in values if key[1] == UNDATED}
    best, worst = IDC_SCALE[0], IDC_SCALE[-1]
    highest = worst if max(values.values()) <= worst else IDC_BY_EYE.worst
    return Evidence(
        measure=Measure(best, highest, no_stress=best, min_stress=MIN_CHLOROSIS),
        absence=_ABSENCE,
        model=model,
        notes=[f"Ratings by {other} are left out." for other in others],
        observations=[
            Observation(*key, value, value) for key, value in values.items() if key not in omissions
        ],
        omissions=[Omission(*key, reason) for key, reason in omissions.items()],
    )


def _values(store: Store, model: str, scope: Scope) -> _Values:
    site = site_of(store)
    undated: _Ratings = defaultdict(list)
    by_day: dict[date, _Ratings] = defaultdict(lambda: defaultdict(list))
    for plot, at, rating in idc_values(store, model):
        if at is None:
            undated[plot].append(rating)
        elif scope.holds(day := site.day_of(at)):
            by_day[day][plot].append(rating)
    return {
        (plot, name): fmean(ratings)
        for name, visit in [(UNDATED, undated), *_visits(by_day.items())]
        for plot, ratings in visit.items()
    }


def _visits(days: Iterable[tuple[date, _Ratings]]) -> Iterator[tuple[str, _Ratings]]:
    """Each with its first day. A walk may take several days, and ends when plots come up again."""
    visit: _Ratings = {}
    first = previous = date.min
    for day, rated in days:
        repeated = len(rated.keys() & visit.keys())
        if (day - previous).days > _LONGEST_PAUSE_DAYS or repeated > max(len(rated) / 2, 1):
            if visit:
                yield str(first), visit
            first, visit = day, {}
        for plot, ratings in rated.items():
            visit.setdefault(plot, []).extend(ratings)
        previous = day
    if visit:
        yield str(first), visit
