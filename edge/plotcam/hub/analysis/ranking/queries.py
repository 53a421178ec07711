"""Answering a request for a ranking. A fit is kept until its data change.

To rank on another trait, add a function that gathers its `Evidence` to `SOURCES`.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

import msgspec

from plotcam.core.errors import PlotcamError
from plotcam.hub.analysis.ranking.account import (
    absences,
    corrections_of,
    extent_of,
    left_out_notes,
    left_out_of,
    season_extent_of,
    unranked_notes,
)
from plotcam.hub.analysis.ranking.evidence import DAY_MEASURES, Evidence, Scope, day_evidence
from plotcam.hub.analysis.ranking.genotypes import rank_treatments
from plotcam.hub.analysis.ranking.idc_visits import idc_evidence
from plotcam.hub.analysis.ranking.results import Ranking
from plotcam.hub.analysis.ranking.season_evidence import season_evidence
from plotcam.hub.analysis.refresh import current_fit, fresh_fit, refresh_photo_ratings
from plotcam.hub.analysis.season import SEASON_TRAITS
from plotcam.hub.db.plots import Plot, extra_columns, layout
from plotcam.hub.db.rankings import drop_fit, drop_older_fits, kept_queries
from plotcam.hub.db.seasons import chosen_season_id, in_season, season_id, season_in_view
from plotcam.hub.db.store import Store
from plotcam.hub.trial.seasons import season_notes

TRAITS = tuple(DAY_MEASURES)
IDC = "idc"
SOURCES: dict[str, Callable[[Store, Scope], Evidence]] = {
    **{trait: partial(day_evidence, trait) for trait in TRAITS},
    **{trait: partial(season_evidence, trait) for trait in SEASON_TRAITS},
    IDC: idc_evidence,
}

_KEPT_NARROWED_FITS = 4  # besides the usual ones: those of one model or period


class _Query(msgspec.Struct, frozen=True, array_like=True):
    trait: str
    model: str | None = None
    since: date | None = None
    until: date | None = None
    season_id: int | None = None  # None: the latest
    site: str | None = None
    covariates: tuple[str, ...] = ()


_USUAL_QUERIES = tuple(map(_Query, SOURCES))


def ranking_of(
    store: Store,
    trait: str = TRAITS[0],
    *,
    model: str | None = None,
    since: date | None = None,
    until: date | None = None,
    site: str | None = None,
    covariates: Sequence[str] = (),
    for_page: bool = False,
) -> Ranking:
    """Of the season in view. `for_page` takes the last fit rather than wait: see `refresh`."""
    if checked_trait(trait, SOURCES) == IDC and not for_page:
        refresh_photo_ratings(store)
    season = chosen_season_id(store)
    if season == season_id(in_season(store, None)):
        season = None
    query = _Query(trait, model, since, until, season, site, tuple(covariates))
    body = fresh_fit(store, _key(query), partial(_fit, store, query), for_page=for_page)
    return msgspec.json.decode(body, type=Ranking)


def refit_rankings(store: Store) -> None:
    """Renew the usual rankings, and those that were lately asked for."""
    asked_for = [msgspec.json.decode(text, type=_Query) for text in kept_queries(store)]
    for query in dict.fromkeys([*_USUAL_QUERIES, *asked_for]):
        try:
            current_fit(store, _key(query), partial(_fit, store, query))
        except PlotcamError:  # its model, site or covariate has left the store
            drop_fit(store, _key(query))


def checked_trait(trait: str, traits: Collection[str] = TRAITS) -> str:
    if trait not in traits:
        raise PlotcamError(f"there is no trait {trait!r}: choose from {', '.join(traits)}")
    return trait


def _fit(store: Store, query: _Query) -> str:
    ranking = _ranking(in_season(store, query.season_id), query)
    if query not in _USUAL_QUERIES:  # make room to keep it
        spared = [_key(one) for one in (*_USUAL_QUERIES, query)]
        drop_older_fits(store, spared, newest=_KEPT_NARROWED_FITS - 1)
    return msgspec.json.encode(ranking).decode()


def _key(query: _Query) -> str:
    return msgspec.json.encode(query).decode()


def _ranking(store: Store, query: _Query) -> Ranking:
    plots, season = layout(store), season_in_view(store).name
    covariates = [_chosen(name, extra_columns(plots), "other column") for name in query.covariates]
    evidence = SOURCES[query.trait](store, Scope(query.model, query.since, query.until))
    if query.site:
        plots, evidence = _of_site(query.site, plots, evidence)
    notes = [*evidence.notes, *season_notes(store, has_values=bool(evidence.observations))]
    treatments, contrasts, omissions = rank_treatments(
        evidence.observations, plots, evidence.measure, covariates
    )
    missing = [*evidence.omissions, *absences(evidence, plots), *omissions]
    if evidence.season_days is not None:
        missing = [one._replace(day=None) for one in missing]
        treatments = [replace(one, days=len(evidence.season_days)) for one in treatments]
    left_out = left_out_of(missing, plots)
    if evidence.observations and not any(plot.genotype for plot in plots):
        notes.append("No plot has a genotype: import the trial's layout.")
    else:
        notes += [*left_out_notes(left_out), *unranked_notes(treatments, plots)]
    basis = None
    if treatments:
        unused = {one[:2] for one in omissions}
        days = {one.day for one in evidence.observations if (one.plot, one.day) not in unused}
        subject = f"Season {season}" + (f" at {query.site}" if query.site else "")
        scorer = f" by {evidence.model}" if evidence.model else ""
        held = len(evidence.observations) + len(evidence.omissions)
        extent = extent_of(treatments, days, held)
        if evidence.season_days:
            extent = season_extent_of(treatments, evidence.season_days, held)
        corrections = corrections_of(treatments, covariates)
        basis = " ".join([f"{subject}, {query.trait}{scorer}: {extent}", *corrections])
    return Ranking(
        trait=query.trait,
        model=evidence.model,
        simulated=evidence.simulated,
        covariates=covariates,
        notes=notes,
        fitted_at=store.now(),
        season=season,
        basis=basis,
        treatments=treatments,
        contrasts=contrasts,
        left_out=left_out,
        bounded_plots=evidence.bounded_plots,
        anchor=evidence.anchor,
        is_levelled=evidence.is_levelled,
    )


def site_called(name: str, plots: list[Plot]) -> str:
    return _chosen(name, dict.fromkeys(plot.site for plot in plots if plot.site), "site")


def _of_site(name: str, plots: list[Plot], evidence: Evidence) -> tuple[list[Plot], Evidence]:
    site = site_called(name, plots)
    own = {plot.id: plot for plot in plots if plot.site == site}
    return list(own.values()), replace(
        evidence,
        observations=[one for one in evidence.observations if one.plot in own],
        omissions=[one for one in evidence.omissions if one.plot in own],
    )


def _chosen(name: str, known: Collection[str], kind: str) -> str:
    """As the layout spells it."""
    for one in sorted(known, key=lambda one: one != name):
        if one.casefold() == name.strip().casefold():
            return one
    raise PlotcamError(f"the layout has no {kind} {name!r}; it has: {', '.join(known) or 'none'}")
