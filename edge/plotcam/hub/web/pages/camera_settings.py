"""The form on a camera's page that does what `plotcam hub set --camera` does."""

from datetime import datetime
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.messages import Status
from plotcam.hub import settings
from plotcam.hub.db.cameras import find_camera
from plotcam.hub.db.store import Store
from plotcam.hub.rollout import Deployments
from plotcam.hub.roster import OWN
from plotcam.hub.web.forms import done
from plotcam.hub.web.parameters import Text, TheStore
from plotcam.hub.web.rendering import link

router = APIRouter(prefix="/camera/settings")


class Panel(NamedTuple):
    serial: int
    values: dict[str, str]
    awake_until: datetime | None
    progress: settings.Progress
    can_undo: bool


class CameraForm(BaseModel):
    camera: str
    serial: int  # of the settings that the page showed


class SettingsForm(CameraForm):
    """A blank is the camera's own, but for staying awake, where it changes nothing."""

    interval_s: Text = None
    views: Text = None
    rotate_deg: Text = None
    focus_m: Text = None
    colour_shares: Text = None
    stay_awake_h: Text = None


def settings_panel(store: Store, status: Status) -> Panel:
    roster = Deployments(store.data_dir).roster()
    plan = roster.settings_of(status.camera)
    return Panel(
        serial=plan.serial,
        values=settings.as_typed(plan.settings),
        awake_until=settings.awake_until(plan.settings, store.now()),
        progress=settings.progress(roster, status),
        can_undo=bool(plan.steps),
    )


@router.post("")
def change(store: TheStore, form: Annotated[SettingsForm, Form()]) -> Response:
    _check_is_current(store, form)
    typed = {key: getattr(form, key) or OWN for key in settings.RULES}
    if form.stay_awake_h is None:
        del typed[settings.STAY_AWAKE]
    is_change = settings.change_settings(store, typed, [form.camera])
    return _back(form, "Saved." if is_change else "Nothing was changed.")


@router.post("/undo")
def undo(store: TheStore, form: Annotated[CameraForm, Form()]) -> Response:
    _check_is_current(store, form)
    settings.undo_settings(store, [form.camera])
    return _back(form, "The last change is taken back.")


def _check_is_current(store: Store, form: CameraForm) -> None:
    """A page that was left open would put back old values in silence."""
    if not ((known := find_camera(store, form.camera)) and known.status):
        raise PlotcamError(f"this hub has never heard from a camera called {form.camera!r}")
    if form.serial != settings_panel(store, known.status).serial:
        raise PlotcamError("its settings were changed after this page was loaded: reload it")


def _back(form: CameraForm, message: str) -> Response:
    return done(link("/camera", name=form.camera) + "#settings", message)
