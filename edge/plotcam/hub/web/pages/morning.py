"""The cameras: which to walk to this morning, what each runs, and aiming one."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse

from plotcam.core.protocol.topics import checked_name
from plotcam.hub.db import frames
from plotcam.hub.db.cameras import statuses
from plotcam.hub.morning import morning_list
from plotcam.hub.trial.layout import natural_key
from plotcam.hub.web.parameters import TheLink, TheStore
from plotcam.hub.web.rendering import link, render

router = APIRouter()


@router.get("/morning")
def morning_page(store: TheStore, broker_link: TheLink) -> Response:
    morning = morning_list(store, broker_link)
    kinds = Counter(problem.kind for visit in morning.visits for problem in visit.problems)
    return render("morning", store, morning=morning, kinds=kinds.most_common())


@router.get("/cameras")
def cameras_page(store: TheStore) -> Response:
    morning = morning_list(store)
    cameras = sorted([*morning.visits, *morning.fine], key=lambda one: natural_key(one.camera))
    models = Counter(camera.model for camera in cameras)
    rollouts = {status.camera: status.rollout for status in statuses(store)}
    return render("cameras", store, cameras=cameras, models=models.most_common(), rollouts=rollouts)


@router.get("/aim")
def aim_page(store: TheStore, broker_link: TheLink, camera: str) -> Response:
    frame = frames.frame_state(store, checked_name(camera, "camera"), frames.PREVIEW)
    return render("aim", store, camera=camera, frame=frame, is_linked=broker_link.is_up)


@router.post("/aim")
def take_preview(store: TheStore, camera: Annotated[str, Form()]) -> Response:
    frames.request_preview(store, camera)
    return RedirectResponse(link("/aim", camera=camera), 303)
