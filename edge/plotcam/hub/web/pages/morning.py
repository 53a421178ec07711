"""The cameras: which to walk to this morning, and what each runs."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Form, Response

from plotcam.core.software import versions
from plotcam.hub.db.cameras import statuses
from plotcam.hub.morning import mark_checked, morning_list, unmark_checked
from plotcam.hub.rollout import Deployments
from plotcam.hub.settings import progress
from plotcam.hub.trial.layout import natural_key
from plotcam.hub.web.forms import done
from plotcam.hub.web.pages.camera import CameraField
from plotcam.hub.web.parameters import TheLink, TheStore
from plotcam.hub.web.rendering import render

router = APIRouter()


@router.get("/morning")
def morning_page(store: TheStore, broker_link: TheLink) -> Response:
    morning = morning_list(store, broker_link)
    kinds = Counter(problem.kind for visit in morning.visits for problem in visit.problems)
    return render("morning", store, morning=morning, kinds=kinds.most_common())


@router.post("/morning/checked")
def check_camera(
    store: TheStore, camera: CameraField, kind: Annotated[list[str], Form()]
) -> Response:
    mark_checked(store, camera, kind)
    return done("/morning", f"{camera} is checked.")


@router.post("/morning/unchecked")
def uncheck_camera(store: TheStore, camera: CameraField) -> Response:
    unmark_checked(store, camera)
    return done("/morning", f"{camera} is no longer marked as checked.")


@router.get("/cameras")
def cameras_page(store: TheStore) -> Response:
    cameras = sorted(morning_list(store).cameras, key=lambda one: natural_key(one.camera))
    models = Counter(camera.model for camera in cameras)
    heard, roster = statuses(store), Deployments(store.data_dir).roster()
    software = {one.camera: one.health.get("versions", {}).get("plotcam") for one in cameras}
    ours = versions().get("plotcam")
    return render(
        "cameras",
        store,
        cameras=cameras,
        models=models.most_common(),
        rollouts={status.camera: status.rollout for status in heard},
        settings={status.camera: progress(roster, status).state for status in heard},
        software=software,
        hubs_software=ours,
        lagging=[camera for camera, version in software.items() if version not in (None, ours)],
    )
