"""Genotypes in order, by wilt or by iron chlorosis."""

from fastapi import APIRouter, Response

from plotcam.hub import views
from plotcam.hub.analysis.ranking import IDC, Ranking, ranking_of
from plotcam.hub.analysis.refresh import PAGE_PATIENCE_S, refresh_photo_ratings
from plotcam.hub.db.idc_ratings import BY_PEOPLE
from plotcam.hub.db.idc_waiting import waiting_counts
from plotcam.hub.exports import DOWNLOADS
from plotcam.hub.web.charts import Axis, number_axis
from plotcam.hub.web.parameters import Day, Text, TheStore
from plotcam.hub.web.rendering import render
from plotcam.hub.web.traits import TRAITS, TraitName

router = APIRouter()


@router.get("/ranking")
def ranking_page(
    store: TheStore,
    trait: TraitName = "midday_mean",
    model: Text = None,
    since: Day = None,
    until: Day = None,
) -> Response:
    ranking = ranking_of(store, trait, model=model, since=since, until=until, for_page=True)
    return render(
        "ranking",
        store,
        ranking=ranking,
        axis=_shared_axis(ranking),
        colour_class=TRAITS[trait].colour_class,
        options={"trait": trait, "model": model, "since": since, "until": until},
        traits={name: one.label for name, one in TRAITS.items()},
        models=views.overview(store).models,
        downloads=DOWNLOADS,
    )


@router.get("/idc/ranking")
def idc_ranking_page(store: TheStore) -> Response:
    if outdated := refresh_photo_ratings(store, PAGE_PATIENCE_S):
        return render("idc_ranking", store, outdated=outdated, batches=waiting_counts(store))
    ranking = ranking_of(store, IDC, for_page=True)
    return render(
        "idc_ranking",
        store,
        outdated=0,
        batches=waiting_counts(store),
        ranking=ranking,
        axis=_shared_axis(ranking),
        colour_class=lambda rating: "" if ranking.model == BY_PEOPLE else f"idc{round(rating)}",
    )


def _shared_axis(ranking: Ranking) -> Axis:
    """One scale for all treatments, so that their intervals can be compared by eye."""
    ends = [
        end
        for treatment in ranking.treatments
        for genotype in treatment.genotypes
        for end in (genotype.low, genotype.high)
        if end is not None
    ]
    return number_axis(min(ends, default=0), max(ends, default=1))
