"""Rating iron chlorosis from photos."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Annotated, TypeVar

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from plotcam.core.images import encode_jpeg
from plotcam.hub.analysis.photo_ratings import overlay
from plotcam.hub.analysis.ranking import IDC, Ranking
from plotcam.hub.db.idc_photos import move_rating, photo_of_rating, set_healthy
from plotcam.hub.db.idc_ratings import idc_photo, remove_idc_rating
from plotcam.hub.db.store import Store
from plotcam.hub.exports.rankings import chosen_ranking
from plotcam.hub.idc.arrival import Upload, capture_time
from plotcam.hub.idc.batch import hold
from plotcam.hub.idc.filing import Outcome, rate_and_keep
from plotcam.hub.idc.route import Route
from plotcam.hub.web.api.pictures import Jpeg
from plotcam.hub.web.parameters import Body, RankingChoice, RowId, Text, TheSeason, TheStore

router = APIRouter(prefix="/api/v1/idc", tags=["Iron chlorosis"])

MAX_PHOTO_BYTES = 100_000_000  # admits a phone's largest RAW
UPLOAD_LIMITS_BYTES = {
    f"{router.prefix}/photos": MAX_PHOTO_BYTES,
    f"{router.prefix}/batch": MAX_PHOTO_BYTES,
    f"{router.prefix}/capture-time": 1_000_000,
}
JPEG_QUALITY = 75

FileName = Annotated[str, Query(max_length=255)]
Device = Annotated[str, Query(max_length=64)]
Answer = TypeVar("Answer")

_FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


class Correction(Body):
    plot: Text = None
    is_healthy: bool | None = None


@router.post("/photos", openapi_extra=_FILE_BODY)
async def rate_photo(
    request: Request,
    store: TheStore,
    name: FileName,
    plot: Text = None,
    device: Device = "",
    fresh: bool = False,
) -> Outcome:
    """Rate the photo in the body and keep the rating, or learn from its colour chart."""
    upload = Upload(await request.body(), name, device, fresh)
    return await _in_turn(request, rate_and_keep, store, upload, plot)


@router.post("/batch", openapi_extra=_FILE_BODY, status_code=204)
async def add_to_batch(
    request: Request, store: TheStore, name: FileName, walk_from: Text = None, device: Device = ""
) -> None:
    """Add the photo in the body to the list that waits to be checked on the IDC page."""
    await _in_turn(request, hold, store, Upload(await request.body(), name, device), walk_from)


@router.post("/capture-time", openapi_extra=_FILE_BODY)
async def get_capture_time(request: Request, name: FileName) -> datetime | None:
    """When a photo was taken, from its first bytes, so that a folder can be sent in order."""
    return await run_in_threadpool(capture_time, await request.body(), name)


@router.get("/ratings/{id}/overlay.jpg", response_class=Jpeg)
def get_overlay(store: TheStore, id: RowId) -> Response:
    """The rated photo, with what counted as yellow and as brown painted in."""
    path = idc_photo(store, id)
    if path and path.is_file():
        if not (photo := photo_of_rating(store, id)):  # release 0.1.0 kept only the overlay
            return FileResponse(path, media_type=Jpeg.media_type)
        if (painted := overlay(store, photo)) is not None:
            return Jpeg(encode_jpeg(painted, quality=JPEG_QUALITY))
    raise HTTPException(404, f"The hub has no photo for IDC rating {id}.")


@router.patch("/ratings/{id}", status_code=204)
def correct_rating(store: TheStore, id: RowId, correction: Correction) -> None:
    """Move a rating to another plot, or say whether its photo is of a healthy plot."""
    with store.writing():
        if correction.plot:
            move_rating(store, id, Route(store).resolve(correction.plot))
        if correction.is_healthy is not None:
            set_healthy(store, id, correction.is_healthy)


@router.delete("/ratings/{id}", status_code=204)
def remove_rating(store: TheStore, id: RowId) -> None:
    """Take a photo's rating back."""
    remove_idc_rating(store, id)


@router.get("/ranking")
def get_idc_ranking(store: TheSeason, choice: RankingChoice) -> Ranking:
    """Genotypes within treatment, the greenest first."""
    return chosen_ranking(store, replace(choice, trait=IDC))


async def _in_turn(
    request: Request,
    take: Callable[[Store, Upload, str | None], Answer],
    store: Store,
    upload: Upload,
    plot: str | None,
) -> Answer:
    decoder: asyncio.Lock = request.app.state.decoder
    async with decoder:  # one photo at a time, since each may take hundreds of megabytes
        return await run_in_threadpool(take, store, upload, plot)
