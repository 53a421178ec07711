"""Blind rating, and the model against the raters."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, StringConstraints

from plotcam.core.scales import WORST_WILT
from plotcam.hub.db import ratings
from plotcam.hub.rating.given import rate_blind
from plotcam.hub.rating.next_frame import Turn, next_turn
from plotcam.hub.rating.review import Review, review
from plotcam.hub.web.api.trial import Created
from plotcam.hub.web.parameters import Body, RowId, Text, TheStore

router = APIRouter(prefix="/api/v1", tags=["Rating"])

RaterName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64)]


class TurnRequest(Body):
    rater: RaterName
    skipped: frozenset[RowId] = frozenset()


class NewRating(Body):
    rater: RaterName
    shot_id: RowId
    rating: Annotated[int, Field(ge=0, le=WORST_WILT, strict=True)]
    after: int | None = None  # the id of the turn's `last` rating, or 0 if it had none


@router.post("/rating/turns")
def take_turn(store: TheStore, request: TurnRequest) -> Turn:
    """The next frame for a rater. Asks cameras for more, within the day's budget."""
    return next_turn(store, request.rater, request.skipped)


@router.post("/ratings", status_code=201)
def add_rating(store: TheStore, new: NewRating) -> Created:
    """Record a person's rating of a frame. Sent twice in a row, it counts once."""
    return Created(id=rate_blind(store, new.rater, new.shot_id, new.rating, new.after))


@router.delete("/ratings/{id}", status_code=204)
def remove_rating(store: TheStore, id: RowId) -> None:
    """Take a rating back."""
    ratings.remove_rating(store, id)


@router.get("/agreement")
def get_agreement(store: TheStore, model: Text = None) -> Review:
    """The model against the raters: overall, by plot and by rater."""
    return review(store, model)
