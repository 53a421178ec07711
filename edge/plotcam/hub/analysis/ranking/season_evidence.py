"""The evidence of a season trait: one value for each plot."""

from collections import defaultdict

from plotcam.core.wording import counted, some_of
from plotcam.hub.analysis.model_choice import chosen_among, score_sets
from plotcam.hub.analysis.ranking.evidence import Evidence, Scope, wilt_notes
from plotcam.hub.analysis.ranking.results import Measure, Observation, Omission
from plotcam.hub.analysis.season import SEASON_TRAITS, findings, season_groups
from plotcam.hub.analysis.traits import MIN_WILT
from plotcam.hub.db.store import Store

_NAMES_SHOWN = 10
_WHOLE_SEASON = "the season"  # in place of a day


def season_evidence(name: str, store: Store, scope: Scope) -> Evidence:
    trait, sets = SEASON_TRAITS[name], score_sets(store, scope.since, scope.until)
    scores = chosen_among(sets, scope.model)
    groups = season_groups(store, scores, scope.since, scope.until)
    courses = [course for group in groups for course in group.courses]
    found = findings(name, groups)
    observations, omissions, bounded = [], [], defaultdict(list)
    for plot, days in courses:
        value, for_ranking, note = found[plot.id]
        if for_ranking is None:
            omissions.append(Omission(plot.id, _WHOLE_SEASON, str(note)))
        else:
            stress = max(day.midday_mean or 0 for day in days.values())
            observations.append(Observation(plot.id, _WHOLE_SEASON, for_ranking, stress))
            if value is None:
                bounded[note].append(plot.id)
    notes = wilt_notes(store, sets, scope, has_days=bool(courses))
    notes += (
        f"Ranked on a bound ({why}): {counted(len(ids), 'plot')}. {some_of(ids, _NAMES_SHOWN)}."
        for why, ids in bounded.items()
    )
    min_stress = MIN_WILT if trait.needs_stress else 0
    return Evidence(
        measure=Measure(0, trait.highest, trait.is_lower_better, min_stress=min_stress),
        absence="it has no usable frame by this model",
        model=(scores.model or None) if scores else None,
        simulated=bool(scores and scores.simulated),
        notes=notes,
        observations=observations,
        omissions=omissions,
        bounded_plots=[id for ids in bounded.values() for id in ids],
        season_days=sorted({str(day) for day in set().union(*(one.days for one in courses))}),
    )
