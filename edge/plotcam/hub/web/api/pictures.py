"""Frames from the cameras, and their heat maps."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from plotcam.core.images import encode_jpeg, read_frame
from plotcam.hub.db import frames, shots
from plotcam.hub.db.readings import find_reading
from plotcam.hub.db.store import Store
from plotcam.hub.web.parameters import RowId, TheStore
from plotcam.wilt.assess import reading_patches
from plotcam.wilt.maps import heat_map
from plotcam.wilt.region import Region

router = APIRouter(prefix="/api/v1", tags=["Frames"])


class Jpeg(Response):
    media_type = "image/jpeg"


def existing_shot(store: Store, id: int) -> shots.Shot:
    if (shot := shots.shot(store, id)) is None:
        raise HTTPException(404, f"There is no reading {id}.")
    return shot


@router.post("/shots/{id}/fetch", status_code=202, response_class=Response)
def fetch_frame(store: TheStore, id: RowId) -> None:
    """Ask the camera for a reading's frame. One that is asleep answers when it wakes."""
    shot = existing_shot(store, id)
    if shot.missed:
        raise HTTPException(404, f"No frame was taken for reading {id}.")
    frames.request_frames(store, shot.camera, [shot.capture])


@router.get("/shots/{id}/frame.jpg", response_class=Jpeg)
def get_frame(store: TheStore, id: RowId) -> Response:
    """A reading's frame, once the hub holds it."""
    shot = existing_shot(store, id)
    return FileResponse(_frame_of(store, shot), media_type=Jpeg.media_type)


@router.get("/shots/{id}/heat-map.jpg", response_class=Jpeg)
def get_heat_map(store: TheStore, id: RowId) -> Response:
    """The frame, tinted by the patch scores that its camera reported, within its region."""
    shot = existing_shot(store, id)
    frame = read_frame(_frame_of(store, shot))
    reading = find_reading(store, id)
    if not (reading and (patches := reading.patches)):
        raise HTTPException(404, f"Reading {id} has no patch scores.")
    patches = reading_patches(patches)  # release 0.1.0 imported frames on their model's own grid
    try:
        region = Region(*reading.region) if reading.region else None
    except ValueError as error:
        raise HTTPException(404, f"Reading {id} has no heat map: {error}.") from error
    return Jpeg(encode_jpeg(heat_map(frame, patches, region), quality=85))


@router.get("/cameras/{camera}/preview.jpg", response_class=Jpeg)
def get_preview(store: TheStore, camera: str) -> Response:
    """The picture that was last taken to aim a camera."""
    return FileResponse(_held(frames.last_preview(store, camera)), media_type=Jpeg.media_type)


def _frame_of(store: Store, shot: shots.Shot) -> Path:
    return _held(frames.frame_state(store, shot.camera, shot.capture))


def _held(frame: frames.FrameState) -> Path:
    path = frame.path
    if path is None or not path.is_file():
        raise HTTPException(404, "The hub does not hold that frame. Fetch it first.")
    return path
