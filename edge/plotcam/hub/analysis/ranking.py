"""The field's rankings, of wilt and of iron chlorosis. A fit is kept until its data change."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from statistics import fmean

import msgspec

from plotcam.core.errors import PlotcamError
from plotcam.hub.analysis.days import refresh_days
from plotcam.hub.analysis.genotypes import Observation, TreatmentRanking, rank_treatments
from plotcam.hub.analysis.series import Series, all_series, chosen_series
from plotcam.hub.analysis.staleness import revision
from plotcam.hub.site import DAY_S, site_of
from plotcam.hub.store import Store
from plotcam.hub.trial.layout import Plot, layout, natural_key

TRAITS = ("midday_mean", "p90", "hours_wilted")
IDC = "idc"

MIN_WILT = 0.75  # of the midday mean
MIN_CHLOROSIS = 1.5

_KEPT_NARROWED_FITS = 4  # of one model or period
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


def wilt_ranking(
    store: Store,
    trait: str = TRAITS[0],
    *,
    model: str | None = None,
    since: date | None = None,
    until: date | None = None,
    stale_ok: bool = False,
) -> Ranking:
    """With `stale_ok`, take the last fit rather than wait, if a running hub is due to renew it."""
    return _ranking(store, _Query(checked_trait(trait), model, since, until), stale_ok)


def idc_ranking(store: Store, stale_ok: bool = False, *, model: str | None = None) -> Ranking:
    return _ranking(store, _Query(IDC, model), stale_ok)


def refit_rankings(store: Store) -> None:
    """Renew the usual rankings, and those that were lately asked for."""
    kept = store.rows("SELECT query FROM rankings")
    queries = [msgspec.json.decode(text, type=_Query) for (text,) in kept]
    for query in dict.fromkeys([*map(_Query, (*TRAITS, IDC)), *queries]):
        try:
            _kept_or_fitted(store, query, stale_ok=False)
        except PlotcamError:  # its model has left the store
            store.write("DELETE FROM rankings WHERE query = ?", _key(query))


def checked_trait(trait: str, traits: Collection[str] = TRAITS) -> str:
    if trait not in traits:
        raise PlotcamError(f"there is no trait {trait!r}: choose from {', '.join(traits)}")
    return trait


def _ranking(store: Store, query: _Query, stale_ok: bool) -> Ranking:
    stale_ok = stale_ok and store.refits_in_background
    if not (
        stale_ok and store.value("SELECT body > '' FROM rankings WHERE query = ?", _key(query))
    ):
        refresh_days(store)
    return _kept_or_fitted(store, query, stale_ok)


def _kept_or_fitted(store: Store, query: _Query, stale_ok: bool) -> Ranking:
    current = revision(store)
    if body := store.value(
        "SELECT body FROM rankings WHERE query = ? AND (revision = ? OR ?)",
        *(_key(query), current, stale_ok),
    ):
        return msgspec.json.decode(body, type=Ranking)
    ranking = _fit_idc(store, query) if query.trait == IDC else _fit_wilt(store, query)
    with store.writing():
        store.write(
            """INSERT INTO rankings VALUES (?, ?, ?)
               ON CONFLICT DO UPDATE SET revision = ?2, body = ?3 WHERE revision <= ?2""",
            *(_key(query), current, msgspec.json.encode(ranking).decode()),
        )
        store.write(
            """DELETE FROM rankings WHERE rowid IN (
                SELECT rowid FROM rankings WHERE query NOT LIKE '%,null,null,null]'
                ORDER BY rowid DESC LIMIT -1 OFFSET ?
            )""",
            _KEPT_NARROWED_FITS,
        )
    return ranking


def _key(query: _Query) -> str:
    return msgspec.json.encode(query).decode()


def _fit_wilt(store: Store, query: _Query) -> Ranking:
    series = chosen_series(store, query.model)
    if series is None:
        return Ranking(query.trait, None, False, ["No day has been scored yet."], store.now(), [])
    rows = store.rows(
        f"""SELECT plot, day, {query.trait}, midday_mean FROM days
            WHERE +simulated = ? AND model = ? AND +day BETWEEN ? AND ?  -- a scan beats any index
            AND {query.trait} IS NOT NULL""",
        *(series.simulated, series.model),
        *(str(query.since or date.min), str(query.until or date.max)),
    )
    observations = list(map(Observation._make, rows))
    plots = layout(store)
    notes = _series_notes(series, all_series(store)) + _layout_notes(observations, plots)
    if not observations:
        notes.append("No plot has a day with enough frames yet.")
    treatments = rank_treatments(observations, plots, MIN_WILT)
    return Ranking(
        query.trait, series.model or None, series.simulated, notes, store.now(), treatments
    )


def _series_notes(chosen: Series, series: list[Series]) -> list[str]:
    notes = ["These readings are simulated."] if chosen.simulated else []
    if any(one.simulated != chosen.simulated for one in series):
        notes.append("Simulated readings are left out.")
    notes += [
        f"Ranked on model {chosen.model} ({chosen.days:,} plot-days). "
        f"The scores of model {one.model} ({one.days:,} plot-days) are left out."
        for one in series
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
    models = dict(
        store.rows(
            """SELECT coalesce(model, 'raters'), count(DISTINCT plot) FROM idc_ratings
               GROUP BY 1 ORDER BY 2 DESC, max(id) DESC"""
        )
    )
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
    for plot, at, rating in store.rows(
        """SELECT plot, taken_at, rating FROM idc_ratings
           WHERE coalesce(model, 'raters') = ? ORDER BY taken_at""",
        model,
    ):
        if at is not None and (previous is None or at - previous > _LONGEST_PAUSE_IN_VISIT_S):
            visit = str(site.day_of(at))
        previous = at
        ratings[plot, visit].append(rating)
    return [Observation(*key, fmean(values), fmean(values)) for key, values in ratings.items()]
