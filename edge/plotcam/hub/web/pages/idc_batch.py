"""A batch of IDC photos as a list of photos and plots, to be corrected and then kept."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Response

from plotcam.core.images import encode_jpeg, read_rgb
from plotcam.hub.db.idc_waiting import set_typed_plot, set_walk_from, waiting_picture
from plotcam.hub.db.store import Store
from plotcam.hub.idc.batch import batch_list, discard_batch, fingerprint, keep_batch
from plotcam.hub.idc.route import Route
from plotcam.hub.web.api.idc import JPEG_QUALITY, Device
from plotcam.hub.web.api.pictures import Jpeg
from plotcam.hub.web.forms import done
from plotcam.hub.web.pages.idc import show_rating
from plotcam.hub.web.parameters import RowId, Text, TheStore
from plotcam.hub.web.rendering import render
from plotcam.idc.hues import shrunk

router = APIRouter(prefix="/idc/batch")

_THUMBNAIL_PX = 240


@router.get("")
def batch_page(store: TheStore, device: Device = "") -> Response:
    lines = batch_list(store, device)
    return render(
        "idc_batch",
        store,
        device=device,
        lines=lines,
        seen=fingerprint(lines),
        route=Route(store).stops,
    )


@router.get("/photos/{id}.jpg")
def thumbnail(store: TheStore, id: RowId) -> Response:
    if not (picture := waiting_picture(store, id)):
        raise HTTPException(404, "That photo no longer waits.")
    small = shrunk(read_rgb(store.data_dir / picture), _THUMBNAIL_PX)
    cached = {"cache-control": "private, max-age=3600"}  # each correction draws the list again
    return Jpeg(encode_jpeg(small, quality=JPEG_QUALITY), headers=cached)


@router.post("/photos/{id}", status_code=204)
def correct_plot(store: TheStore, id: RowId, plot: Annotated[Text, Form()] = None) -> None:
    set_typed_plot(store, id, _resolved(store, plot))


@router.post("/walk", status_code=204)
def start_walk(store: TheStore, device: Device = "", plot: Annotated[Text, Form()] = None) -> None:
    set_walk_from(store, device, _resolved(store, plot))


@router.post("/keep")
def keep(store: TheStore, seen: str, device: Device = "") -> Response:
    return show_rating(store, keep_batch(store, device, seen))


@router.post("/discard")
def discard(store: TheStore, device: Device = "") -> Response:
    discard_batch(store, device)
    return done("/idc")


def _resolved(store: Store, plot: str | None) -> str | None:
    return plot and Route(store).resolve(plot)
