"""The iron chlorosis pages: taking photos plot by plot, and the table of their ratings."""

import math
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse
from markupsafe import Markup

from plotcam.hub.db.idc_ratings import IdcRating, idc_ratings, remove_idc_rating
from plotcam.hub.db.store import Store
from plotcam.hub.idc.photos import model_of, walk
from plotcam.hub.web.api.idc import MAX_PHOTO_BYTES
from plotcam.hub.web.parameters import RowId, Text, TheStore
from plotcam.hub.web.rendering import link, render
from plotcam.idc import RATING_NAMES, Mark, Shares, canopy_graph_svg

router = APIRouter()

_PAGE_ROWS = 200
_MAX_MARKS = 500


@router.get("/idc")
def photos_page(store: TheStore, plot: Text = None, shown: RowId | None = None) -> Response:
    route = walk(store)
    ids = [stop.id for stop in route]
    ratings = idc_ratings(store)
    if plot is None and ids:
        last = ratings[-1].plot if ratings else None
        plot = ids[(ids.index(last) + 1) % len(ids)] if last in ids else ids[0]
    position = ids.index(plot) if plot in ids else None
    matches = (one for one in ratings[::-1] if (one.id == shown if shown else one.plot == plot))
    rating = next(matches, None)
    return render(
        "idc",
        store,
        route=route,
        plot=plot,
        position=position,
        earlier=link("/idc", plot=ids[position - 1]) if position else None,
        later=None if position in (None, len(ids) - 1) else link("/idc", plot=ids[position + 1]),
        rating=rating,
        max_bytes=MAX_PHOTO_BYTES,
        meanings=RATING_NAMES,
        graph=_graph(store, ratings, rating),
    )


@router.get("/idc/table")
def table_page(store: TheStore, page: Annotated[int, Query(ge=1)] = 1) -> Response:
    ratings = idc_ratings(store)[::-1]
    pages = max(math.ceil(len(ratings) / _PAGE_ROWS), 1)
    page = min(page, pages)
    return render(
        "idc_table",
        store,
        ratings=ratings[(page - 1) * _PAGE_ROWS : page * _PAGE_ROWS],
        count=len(ratings),
        genotypes={plot.id: plot.genotype for plot in walk(store)},
        page=page,
        pages=pages,
    )


@router.post("/idc/ratings/{id}/remove")
def remove_rating(store: TheStore, id: RowId, plot: Text = None) -> Response:
    remove_idc_rating(store, id)
    return RedirectResponse(link("/idc", plot=plot) if plot else "/idc/table", 303)


def _graph(store: Store, ratings: Sequence[IdcRating], current: IdcRating | None) -> Markup:
    others = [rating for rating in ratings[-_MAX_MARKS:] if rating is not current]
    marks = [_mark(rating, rating is current) for rating in filter(None, [*others, current])]
    return Markup(canopy_graph_svg(model_of(store), filter(None, marks)))


def _mark(rating: IdcRating, is_current: bool) -> Mark | None:
    yellow_pct, brown_pct, hue_deg = rating.yellow_pct, rating.brown_pct, rating.hue_deg
    if yellow_pct is None or brown_pct is None or hue_deg is None:
        return None
    shares = Shares(yellow_pct, brown_pct, hue_deg)
    grade = round(rating.rating)
    return Mark(shares, grade, rating.plot, is_current) if grade in RATING_NAMES else None
