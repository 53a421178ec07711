"""The field's rankings, of wilt and of iron chlorosis. A fit is kept until its data change."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from statistics import fmean

import msgspec

from plotcam.core.errors import PlotcamError
from plotcam.hub.analysis.genotypes import Observation, TreatmentRanking, rank_treatments
from plotcam.hub.analysis.model_choice import ranked_scores, score_sets
from plotcam.hub.analysis.refresh import current_fit, fresh_fit, refresh_photo_ratings
from plotcam.hub.db.days import ScoreSet, trait_values
from plotcam.hub.db.idc_ratings import idc_models, idc_values
from plotcam.hub.db.plots import Plot, layout
from plotcam.hub.db.rankings import drop_fit, drop_older_fits, kept_queries
from plotcam.hub.db.seasons import chosen_season_id, in_season, season_id
from plotcam.hub.db.store import Store
from plotcam.hub.times import DAY_S
from plotcam.hub.trial.layout import natural_key
from plotcam.hub.trial.location import site_of

TRAITS = ("midday_mean", "p90", "hours_wilted")
IDC = "idc"

MIN_WILT = 0.75  # of the midday mean
MIN_CHLOROSIS = 1.5

_KEPT_NARROWED_FITS = 4  # besides the usual ones: those of one model or period
_LONGEST_PAUSE_IN_VISIT_S = 3 * DAY_S


@dataclass(frozen=True)
class Ranking:
    trait: str
    model: str | None
    simulated: bool
    notes: list[str]
    fitted_at: datetime
    treatments: list[TreatmentRanking]


class _Query(msgspec.Struct, frozen=True, array_like=True):
    trait: str
    model: str | None = None
    since: date | None = None
    until: date | None = None
    season_id: int | None = None  # None: the latest


_USUAL_QUERIES = tuple(map(_Query, (*TRAITS, IDC)))


def wilt_ranking(
    store: Store,
    trait: str = TRAITS[0],
    *,
    model: str | None = None,
    since: date | None = None,
    until: date | None = None,
    for_page: bool = False,
) -> Ranking:
    """`for_page` takes the last fit rather than wait for a newer one: see `refresh`."""
    return _ranking(store, _Query(checked_trait(trait), model, since, until), for_page)


def idc_ranking(store: Store, *, model: str | None = None, for_page: bool = False) -> Ranking:
    if not for_page:
        refresh_photo_ratings(store)
    return _ranking(store, _Query(IDC, model), for_page)


def refit_rankings(store: Store) -> None:
    """Renew the usual rankings, and those that were lately asked for."""
    asked_for = [msgspec.json.decode(text, type=_Query) for text in kept_queries(store)]
    for query in dict.fromkeys([*_USUAL_QUERIES, *asked_for]):
        try:
            current_fit(store, _key(query), partial(_fit, store, query))
        except PlotcamError:  # its model has left the store
            drop_fit(store, _key(query))


def checked_trait(trait: str, traits: Collection[str] = TRAITS) -> str:
    if trait not in traits:
        raise PlotcamError(f"there is no trait {trait!r}: choose from {', '.join(traits)}")
    return trait


def _ranking(store: Store, query: _Query, for_page: bool) -> Ranking:
    if chosen_season_id(store) and season_id(store) != season_id(in_season(store, None)):
        query = msgspec.structs.replace(query, season_id=season_id(store))
    body = fresh_fit(store, _key(query), partial(_fit, store, query), for_page=for_page)
    return msgspec.json.decode(body, type=Ranking)


def _fit(store: Store, query: _Query) -> str:
    store = in_season(store, query.season_id)
    ranking = _fit_idc(store, query) if query.trait == IDC else _fit_wilt(store, query)
    if query not in _USUAL_QUERIES:  # make room to keep it
        spared = [_key(one) for one in (*_USUAL_QUERIES, query)]
        drop_older_fits(store, spared, newest=_KEPT_NARROWED_FITS - 1)
    return msgspec.json.encode(ranking).decode()


def _key(query: _Query) -> str:
    return msgspec.json.encode(query).decode()


def _fit_wilt(store: Store, query: _Query) -> Ranking:
    scores = ranked_scores(store, query.model, query.since, query.until)
    if scores is None:
        return Ranking(query.trait, None, False, ["No day has been scored yet."], store.now(), [])
    rows = trait_values(store, query.trait, scores, query.since, query.until)
    observations = list(map(Observation._make, rows))
    plots = layout(store)
    notes = _model_notes(scores, score_sets(store, query.since, query.until)) + _layout_notes(
        observations, plots
    )
    if not observations:
        notes.append("No plot has a day with enough frames yet.")
    treatments = rank_treatments(observations, plots, MIN_WILT)
    return Ranking(
        query.trait, scores.model or None, scores.simulated, notes, store.now(), treatments
    )


def _model_notes(chosen: ScoreSet, sets: list[ScoreSet]) -> list[str]:
    notes = ["These readings are simulated."] if chosen.simulated else []
    if any(one.simulated != chosen.simulated for one in sets):
        notes.append("Simulated readings are left out.")
    notes += [
        f"Ranked on model {chosen.model} ({chosen.days:,} plot-days). "
        f"The scores of model {one.model} ({one.days:,} plot-days) are left out."
        for one in sets
        if one != chosen and one.simulated == chosen.simulated
    ]
    return notes


def _layout_notes(observations: list[Observation], plots: list[Plot]) -> list[str]:
    named = {plot.id for plot in plots if plot.genotype}
    unknown = sorted({observation.plot for observation in observations} - named, key=natural_key)
    if not unknown:
        return []
    if not named:
        return ["No plot has a genotype: import the trial's layout."]
    shown = ", ".join(unknown[:10]) + (f" and {len(unknown) - 10} more" if unknown[10:] else "")
    return [f"Left out, for want of a genotype in the layout: {shown}."]


def _fit_idc(store: Store, query: _Query) -> Ranking:
    models = idc_models(store)
    model = query.model or next(iter(models), None)
    if model is None:
        return Ranking(IDC, None, False, ["No plot has been rated yet."], store.now(), [])
    if model not in models:
        raise PlotcamError(f"no IDC rating is by {model!r}; the hub has: {', '.join(models)}")
    observations = _idc_observations(store, model)
    plots = layout(store)
    notes = [f"Ratings by {other} are left out." for other in models if other != model]
    notes += _layout_notes(observations, plots)
    treatments = rank_treatments(observations, plots, MIN_CHLOROSIS)
    return Ranking(IDC, model, False, notes, store.now(), treatments)


def _idc_observations(store: Store, model: str) -> list[Observation]:
    """One value for each plot and visit. Walking a field may take several days."""
    site = site_of(store)
    ratings: dict[tuple[str, str], list[float]] = defaultdict(list)
    visit, previous = "undated", None
    for plot, at, rating in idc_values(store, model):
        if at is not None and (previous is None or at - previous > _LONGEST_PAUSE_IN_VISIT_S):
            visit = str(site.day_of(at))
        previous = at
        ratings[plot, visit].append(rating)
    return [Observation(*key, fmean(values), fmean(values)) for key, values in ratings.items()]
