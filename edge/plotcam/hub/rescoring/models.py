"""Which model the field runs, and where the hub has its file."""

from functools import cache
from pathlib import Path

from plotcam.hub.db.models import model_in_use
from plotcam.hub.db.store import Store
from plotcam.hub.rollout import Deployments
from plotcam.hub.roster import EVERY_CAMERA
from plotcam.wilt.bundled import BUNDLED
from plotcam.wilt.ids import id_of


def planned_model(store: Store) -> str | None:
    """The one deployed to every camera."""
    planned = Deployments(store.data_dir).roster().plan_of(EVERY_CAMERA).model
    return planned.id if planned else None


def field_model(store: Store) -> str | None:
    """The planned one, or else the one that most cameras say they run."""
    return planned_model(store) or model_in_use(store)


def model_file(store: Store, model: str | None) -> Path | None:
    """The hub has those that it has deployed, and the bundled one."""
    deployments = Deployments(store.data_dir)
    for file in deployments.roster().files:
        if file.id == model:
            return deployments.folder / file.name
    return BUNDLED if model and model == bundled_id() else None


@cache
def bundled_id() -> str:
    return id_of(BUNDLED)
