"""One camera: its health, its last frame, and aiming it."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Response

from plotcam.core.protocol.topics import checked_name
from plotcam.hub.db import frames
from plotcam.hub.db.cameras import find_camera
from plotcam.hub.db.shots import latest_shot
from plotcam.hub.morning import camera_check
from plotcam.hub.web.fetching import fetching
from plotcam.hub.web.forms import done
from plotcam.hub.web.pages.camera_settings import settings_panel
from plotcam.hub.web.parameters import TheLink, TheStore
from plotcam.hub.web.rendering import link, render

router = APIRouter()

CameraField = Annotated[str, Form()]


@router.get("/camera")
def camera_page(store: TheStore, broker_link: TheLink, name: str) -> Response:
    if (check := camera_check(store, name)) is None:
        raise HTTPException(404, f"There is no camera {name!r}.")
    known = find_camera(store, name)
    shot = latest_shot(store, check.plot or name, name)
    return render(
        "camera",
        store,
        camera=check,
        reported=known and known.status,
        panel=known and known.status and settings_panel(store, known.status),
        shot=shot,
        fetching=shot and fetching(store, broker_link, name, shot.capture),
    )


@router.get("/aim")
def aim_page(store: TheStore, broker_link: TheLink, camera: str) -> Response:
    checked_name(camera, "camera")
    return render(
        "aim",
        store,
        camera=camera,
        picture=frames.last_preview(store, camera),
        fetching=fetching(store, broker_link, camera, frames.PREVIEW),
    )


@router.post("/aim")
def take_preview(
    store: TheStore, camera: CameraField, cancel: Annotated[bool, Form()] = False
) -> Response:
    if cancel:
        frames.cancel_request(store, camera, frames.PREVIEW)
    else:
        frames.request_preview(store, camera)
    return done(link("/aim", camera=camera))
