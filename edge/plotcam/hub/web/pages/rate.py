"""Rating frames blind, and seeing how the model compares."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from plotcam.core.scales import WILT_GRADES
from plotcam.hub import views
from plotcam.hub.db.ratings import raters, usual_spelling
from plotcam.hub.rating.fetching import budget, set_budget
from plotcam.hub.rating.review import review
from plotcam.hub.web.charts import number_axis
from plotcam.hub.web.forms import done
from plotcam.hub.web.parameters import Text, TheStore
from plotcam.hub.web.rendering import link, render

router = APIRouter()

FEWEST_RATINGS = 40  # with which a model can be adapted


@router.get("/rate")
def rate_page(store: TheStore, rater: Text = None) -> Response:
    rater = rater and usual_spelling(store, rater)
    return render(
        "rate", store, rater=rater, raters=raters(store), grades=WILT_GRADES, budget=budget(store)
    )


@router.post("/rate/budget")
def change_budget(
    store: TheStore,
    megabytes: Annotated[float, Form(allow_inf_nan=False, ge=0, le=1e9)],
    rater: Annotated[Text, Form()] = None,
) -> Response:
    set_budget(store, round(megabytes * 1e6))
    return done(link("/rate", rater=rater), f"The budget is now {megabytes:g} MB a day.")


@router.get("/agreement")
def agreement_page(store: TheStore, model: Text = None) -> Response:
    found = review(store, model)
    reach = max([1, *(abs(plot.bias) for plot in found.plots)])
    return render(
        "agreement",
        store,
        review=found,
        models=views.overview(store).models,
        axis=number_axis(-reach, reach),
        fewest=FEWEST_RATINGS,
    )
