"""Rating iron chlorosis from photos."""

import asyncio
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from plotcam.hub.analysis.ranking import Ranking, idc_ranking
from plotcam.hub.db.idc_ratings import idc_photo, remove_idc_rating
from plotcam.hub.idc import photos
from plotcam.hub.web.api.pictures import Jpeg
from plotcam.hub.web.parameters import RowId, Text, TheStore

router = APIRouter(prefix="/api/v1/idc", tags=["Iron chlorosis"])

MAX_PHOTO_BYTES = 100_000_000  # admits a phone's largest RAW
UPLOAD_LIMITS_BYTES = {
    f"{router.prefix}/photos": MAX_PHOTO_BYTES,
    f"{router.prefix}/capture-time": 1_000_000,
}

FileName = Annotated[str, Query(max_length=255)]

_FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


@router.post("/photos", openapi_extra=_FILE_BODY)
async def rate_photo(
    request: Request,
    store: TheStore,
    name: FileName,
    plot: Text = None,
    device: Annotated[str, Query(max_length=64)] = "",
    fresh: bool = False,
) -> photos.Outcome:
    """Rate the photo in the body and keep the rating, or learn from its colour chart."""
    photo = photos.Photo(await request.body(), name, device, fresh)
    decoder: asyncio.Lock = request.app.state.decoder
    async with decoder:  # one at a time, since each may take hundreds of megabytes
        return await run_in_threadpool(photos.rate_and_keep, store, photo, plot)


@router.post("/capture-time", openapi_extra=_FILE_BODY)
async def get_capture_time(request: Request, name: FileName) -> datetime | None:
    """When a photo was taken, from its first bytes, so that a folder can be sent in order."""
    return await run_in_threadpool(photos.capture_time, await request.body(), name)


@router.get("/ratings/{id}/overlay.jpg", response_class=Jpeg)
def get_overlay(store: TheStore, id: RowId) -> Response:
    """The rated photo, with what counted as yellow and as brown painted in."""
    path = idc_photo(store, id)
    if not path or not path.is_file():
        raise HTTPException(404, f"The hub has no photo for IDC rating {id}.")
    return FileResponse(path, media_type=Jpeg.media_type)


@router.delete("/ratings/{id}", status_code=204)
def remove_rating(store: TheStore, id: RowId) -> None:
    """Take a photo's rating back."""
    remove_idc_rating(store, id)


@router.get("/ranking")
def get_idc_ranking(store: TheStore) -> Ranking:
    """Genotypes within treatment, the greenest first."""
    return idc_ranking(store)
