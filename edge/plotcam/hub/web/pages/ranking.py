"""Genotypes in order, by wilt or by iron chlorosis."""

from dataclasses import replace
from typing import Any, NamedTuple

from fastapi import APIRouter, Response

from plotcam.hub import views
from plotcam.hub.analysis.ranking import IDC
from plotcam.hub.analysis.refresh import PAGE_PATIENCE_S, refresh_photo_ratings
from plotcam.hub.analysis.season import SEASON_TRAITS
from plotcam.hub.db.idc_waiting import waiting_counts
from plotcam.hub.db.outdated import are_rankings_outdated
from plotcam.hub.db.plots import extra_columns, layout
from plotcam.hub.db.seasons import chosen_season_id
from plotcam.hub.db.store import Store
from plotcam.hub.exports import DOWNLOADS, ExportOptions
from plotcam.hub.exports.rankings import chosen_ranking
from plotcam.hub.trial.seasons import season_names
from plotcam.hub.web.charts import interval_axis
from plotcam.hub.web.parameters import RankingChoice, TheSeason
from plotcam.hub.web.rendering import render
from plotcam.hub.web.traits import RANKED_TRAITS, RankedTrait, colouring_of
from plotcam.hub.web.trend_map import trend_maps

router = APIRouter()


class _TrialChoices(NamedTuple):
    """What the form offers of the trial. The empty value stands for the default."""

    season: str | None
    seasons: list[str]
    sites: dict[str, str]
    covariates: dict[str, str]


@router.get("/ranking")
def ranking_page(
    store: TheSeason, choice: RankingChoice, trait: RankedTrait = "midday_mean"
) -> Response:
    models = views.overview(store).models
    return render(
        "ranking",
        store,
        **_ranking_context(store, replace(choice, trait=trait)),
        traits=RANKED_TRAITS,
        is_lower_better=trait not in SEASON_TRAITS or SEASON_TRAITS[trait].is_lower_better,
        models=_choices("The usual", models if models[1:] else []),
        has_scores=bool(models),
        downloads=DOWNLOADS,
    )


@router.get("/idc/ranking")
def idc_ranking_page(store: TheSeason, choice: RankingChoice) -> Response:
    if outdated := refresh_photo_ratings(store, PAGE_PATIENCE_S):
        return render("idc_ranking", store, outdated=outdated, batches=waiting_counts(store))
    return render(
        "idc_ranking",
        store,
        **_ranking_context(store, replace(choice, trait=IDC)),
        outdated=0,
        batches=waiting_counts(store),
    )


def _ranking_context(store: Store, choice: ExportOptions) -> dict[str, Any]:
    is_outdated = are_rankings_outdated(store)  # first, or a refit could slip in between
    ranking, plots = chosen_ranking(store, choice, for_page=True), layout(store)
    sites = sorted({plot.site for plot in plots if plot.site})
    return {
        "ranking": ranking,
        "is_outdated": is_outdated,
        "axis": interval_axis(ranking),
        "colour_class": colouring_of(ranking),
        "trend_maps": list(trend_maps(ranking.treatments, plots)),
        "trial": _TrialChoices(
            season=ranking.season,
            seasons=season_names(store),
            sites=_choices("All together", sites if sites[1:] else []),
            covariates=_choices("Nothing else", extra_columns(plots)),
        ),
        "options": {
            "trait": choice.trait,
            "season": ranking.season if chosen_season_id(store) else None,
            "site": choice.site,
            "covariate": list(choice.covariates) or None,
            "model": choice.model,
            "since": choice.since,
            "until": choice.until,
        },
    }


def _choices(default: str, values: list[str]) -> dict[str, str]:
    return {"": default, **{value: value for value in values}} if values else {}
