"""The iron chlorosis pages: taking photos plot by plot, and the table of their ratings."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from markupsafe import Markup

from plotcam.hub.analysis.photo_ratings import model_of
from plotcam.hub.analysis.refresh import PAGE_PATIENCE_S, refresh_photo_ratings
from plotcam.hub.db.idc_photos import kept_photos, move_rating, set_healthy
from plotcam.hub.db.idc_ratings import IdcRating, idc_ratings, remove_idc_rating
from plotcam.hub.db.idc_waiting import waiting_counts
from plotcam.hub.db.store import Store
from plotcam.hub.idc.filing import name_healthy
from plotcam.hub.idc.route import Route
from plotcam.hub.web.api.idc import MAX_PHOTO_BYTES
from plotcam.hub.web.forms import done
from plotcam.hub.web.parameters import RowId, Text, TheStore
from plotcam.hub.web.rendering import link, render
from plotcam.idc import RATING_NAMES, Mark, Shares, canopy_graph_svg
from plotcam.idc.anchors import ANCHOR_NAMES

router = APIRouter()

PlotField = Annotated[str, Form()]

_PAGE_ROWS = 200
_MAX_MARKS = 500


@router.get("/idc")
def photos_page(store: TheStore, plot: Text = None, shown: RowId | None = None) -> Response:
    """With no plot asked for, the walk goes on from the rating shown, or from the last photo."""
    outdated = refresh_photo_ratings(store, within_s=0)  # whoever is walking must not wait
    route, ratings = Route(store), idc_ratings(store)
    ids = route.ids
    rating = next((one for one in ratings if one.id == shown), None)
    is_finished = False
    if plot is None and ids:
        last = rating or next((one for one in reversed(ratings) if one.photo), None)
        plot = route.after(last.plot) if last and last.plot in ids else ids[0]
        is_finished = plot is None
    position = ids.index(plot) if plot in ids else None
    rating = rating or next((one for one in reversed(ratings) if one.plot == plot), None)
    photos = {photo.rating_id: photo for photo in kept_photos(store)}
    before = len(ids) if is_finished else position
    return render(
        "idc",
        store,
        route=route.stops,
        plot=plot,
        position=position,
        is_finished=is_finished,
        earlier=link("/idc", plot=ids[before - 1]) if before else None,
        later=route.after(plot) and link("/idc", plot=route.after(plot)),
        rating=rating,
        photo=rating and photos.get(rating.id),
        healthy=[one for one in ratings if one.id in photos and photos[one.id].is_healthy],
        anchors=Counter(one.anchor for one in ratings if one.anchor),
        anchor_names=ANCHOR_NAMES,
        outdated=outdated,
        batches=waiting_counts(store),
        max_bytes=MAX_PHOTO_BYTES,
        meanings=RATING_NAMES,
        graph=_graph(store, ratings, rating),
    )


@router.get("/idc/table")
def table_page(store: TheStore, page: Annotated[int, Query(ge=1)] = 1) -> Response:
    outdated = refresh_photo_ratings(store, PAGE_PATIENCE_S)
    ratings = idc_ratings(store)[::-1]
    pages = max(math.ceil(len(ratings) / _PAGE_ROWS), 1)
    page = min(page, pages)
    return render(
        "idc_table",
        store,
        ratings=ratings[(page - 1) * _PAGE_ROWS : page * _PAGE_ROWS],
        count=len(ratings),
        genotypes={plot.id: plot.genotype for plot in Route(store).stops},
        named_plots={photo.rating_id: photo.named_plot for photo in kept_photos(store)},
        anchor_names=ANCHOR_NAMES,
        outdated=outdated,
        batches=waiting_counts(store),
        page=page,
        pages=pages,
    )


@router.post("/idc/ratings/{id}/remove")
def remove_rating(store: TheStore, id: RowId, plot: Text = None) -> Response:
    remove_idc_rating(store, id)
    return done(link("/idc", plot=plot) if plot else "/idc/table")


@router.post("/idc/ratings/{id}/move")
def move(store: TheStore, id: RowId, plot: PlotField) -> Response:
    move_rating(store, id, Route(store).resolve(plot.strip()))
    return done(link("/idc", shown=id))


@router.post("/idc/healthy")
def add_healthy(store: TheStore, plot: PlotField, at: Text = None) -> Response:
    """`at` is the plot that the walk has reached."""
    return show_rating(store, name_healthy(store, plot.strip()), at)


@router.post("/idc/ratings/{id}/healthy")
def mark_healthy(store: TheStore, id: RowId, is_healthy: bool, at: Text = None) -> Response:
    set_healthy(store, id, is_healthy)
    return show_rating(store, id, at)


def show_rating(store: Store, id: int | None, plot: str | None = None) -> Response:
    """Go to a rating, after a change that may have shifted its walk's white balance."""
    refresh_photo_ratings(store, PAGE_PATIENCE_S)
    return done(link("/idc", plot=plot, shown=id))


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
