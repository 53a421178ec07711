"""Provisioning a list of cameras. All of it is checked before the broker or a card is touched."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from plotcam.camera.config import Config
from plotcam.camera.template import checked_config, config_text
from plotcam.core.camera_folder import INSTALLED_DATA_DIR
from plotcam.core.errors import PlotcamError
from plotcam.core.wording import some_of
from plotcam.hub.db.cameras import note_provisioned
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.plots import layout
from plotcam.hub.db.store import Store
from plotcam.hub.rollout import Deployments
from plotcam.hub.roster import OWN
from plotcam.hub.settings import as_typed, change_settings
from plotcam.hub.trial.assignments import assign_new_card
from plotcam.hub.trial.location import Place, checked_place, observe_site
from plotcam.provision.boot_folder import (
    LOGIN_FOLDER,
    PAYLOAD_FOLDER,
    Access,
    Card,
    write_boot_folder,
)
from plotcam.provision.camera_list import ListedCamera, check_settable, read_cameras
from plotcam.provision.logins import Logins
from plotcam.provision.repository import Repository
from plotcam.wilt import bundled

ROLES = ("camera", "camera-once")

_SETTINGS_DIR = Path("/etc/plotcam")
_REQUIRED = ("field", "latitude", "longitude", "timezone")


class Outcome(NamedTuple):
    camera: str
    plots: str
    folder: str  # or why it has none


class _Plan(NamedTuple):
    camera: ListedCamera
    field: str
    card: Card


def provision_cameras(
    file: Path,
    out: Path,
    store: Store,
    settings: Mapping[str, str],
    access: Access,
    repository: Repository,
    logins: Logins | None,
    note: Callable[[str], object],
) -> list[Outcome]:
    """It can be run again, after a failure or with more rows: no login is ever replaced."""
    check_settable(settings)
    cameras = read_cameras(file, note)
    shared = _known_to_hub(store) | _connection(logins) | dict(settings)
    plans = [_plan(camera, shared) for camera in cameras]
    _check_against_hub(store, plans, note)
    outcomes, written = [], None
    for camera, field, card in plans:
        folder = out / camera.name
        needs_login = not (folder / LOGIN_FOLDER).is_dir()
        if logins and needs_login and camera.name in logins.names:  # it may be at work in the field
            why = f"none: it has a login already ('deploy/broker.sh revoke {camera.name}' frees it)"
            outcomes.append(Outcome(camera.name, "unchanged", why))
            continue
        (folder / PAYLOAD_FOLDER).mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        if logins and camera.name not in logins.names:
            logins.enrol(field, camera.name, folder / LOGIN_FOLDER)
        write_boot_folder(folder, card, access, repository, like=written)
        _give_to_sudo_user(out, folder, *folder.rglob("*"))
        note_provisioned(store, camera.name)
        assign_new_card(store, camera.name, camera.plots, as_views=bool(camera.views))
        _square_with_hub_settings(store, camera, note)
        outcomes.append(Outcome(camera.name, ", ".join(camera.plots) or "none", str(folder)))
        written = folder
    return outcomes


def _square_with_hub_settings(
    store: Store, camera: ListedCamera, note: Callable[[str], object]
) -> None:
    """What the hub has set wins over a card, so old views would hide the card's new plots."""
    settings = Deployments(store.data_dir).roster().settings_of(camera.name).settings
    typed = as_typed(settings)
    unseen = set(camera.plots) - {view.plot for view in settings.views or ()}
    if unseen and "views" in typed and (settings.views or camera.views):
        change_settings(store, {"views": OWN}, [camera.name])
        note(f"{camera.name} takes its card's plots, not the hub's views={typed.pop('views')}.")
    if typed:
        note(
            f"On {camera.name}, the hub's settings win over the card's: {', '.join(typed)}. "
            f"To end that: plotcam hub set KEY={OWN} --camera {camera.name}"
        )


def _give_to_sudo_user(*paths: Path) -> None:
    """It is they who will copy the folders to cards, and delete them."""
    if os.geteuid() == 0 and "SUDO_UID" in os.environ:
        for path in paths:
            os.chown(path, int(os.environ["SUDO_UID"]), -1, follow_symlinks=False)


def _known_to_hub(store: Store) -> dict[str, object]:
    site = observe_site(store)
    known = {
        "field": site.field,
        "timezone": site.timezone,
        **(site.place._asdict() if site.place else {}),
        "public_key": Deployments(store.data_dir).public_key(),
    }
    return {key: value for key, value in known.items() if value is not None}


def _connection(logins: Logins | None) -> dict[str, object]:
    return {"url": logins.url, "ca_file": "ca.crt"} if logins else {}


def _plan(camera: ListedCamera, shared: Mapping[str, object]) -> _Plan:
    values = {**shared, **camera.settings, "camera": camera.name}
    values["data_dir"] = f"/{INSTALLED_DATA_DIR}"
    if camera.plots:
        values |= {"views": camera.views} if camera.views else {"plot": camera.plot}
    if missing := [key for key in _REQUIRED if key not in values]:
        raise PlotcamError(
            f"the hub does not know the {', '.join(missing)} of {camera.name}: "
            f"give a column for each, or {' '.join(f'--set {key}=...' for key in missing)}"
        )
    role = values.pop("role", None)
    try:
        config = checked_config(values, _SETTINGS_DIR)
        station = config.station
        checked_place(Place(station.latitude, station.longitude), config.schedule.zone)
        if "file" in values and values["file"] not in bundled.NAMES:
            raise PlotcamError("a card carries only the bundled models: deploy others from the hub")
        text = config_text(values, _SETTINGS_DIR)
        card = Card(camera.hostname, station.timezone, _role(role, config), text)
    except PlotcamError as error:
        raise camera.first_row.error(f"{camera.name}: {error}") from error
    return _Plan(camera, station.field, card)


def _role(given: object, config: Config) -> str:
    if given is None:
        return "camera-once" if config.power.wake_alarm else "camera"
    if given not in ROLES:
        raise PlotcamError(f"role takes {' or '.join(ROLES)}, not {given!r}")
    if config.power.wake_alarm and given == "camera":
        raise PlotcamError("wake_alarm needs the role camera-once")
    return str(given)


def _check_against_hub(store: Store, plans: list[_Plan], note: Callable[[str], object]) -> None:
    field = store.field or plans[0].field
    listed, placement = {plot.id for plot in layout(store)}, Placement(store)
    for plan in plans:
        if plan.field != field:
            problem = f"{plan.camera.name} is in field {plan.field}, and this hub's is {field}"
            raise plan.camera.first_row.error(problem)
    plots = [plot for plan in plans for plot in plan.camera.plots]
    if listed and (unlisted := [plot for plot in plots if placement.resolve(plot) not in listed]):
        note(f"Not in the hub's layout: plot {some_of(unlisted)}.")
