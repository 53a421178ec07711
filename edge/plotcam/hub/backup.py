"""A copy of a hub's folder that is whole, however busy the hub is."""

import secrets
import shutil
from pathlib import Path

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.pictures import PICTURES_FOLDER
from plotcam.hub.db.store import IDC_MODEL_NAME, Store
from plotcam.hub.rollout import DEPLOY_FOLDER

_FOLDERS = (PICTURES_FOLDER, DEPLOY_FOLDER, "layouts")  # release 0.1.0 kept earlier layouts there


def back_up(store: Store, target: Path) -> None:
    """Make `target`, which a hub can then run on. It appears only once it is complete."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise PlotcamError(f"{target} exists already: name a new folder")
    if any(target.resolve().is_relative_to((store.data_dir / f).resolve()) for f in _FOLDERS):
        raise PlotcamError(f"{target} is among the files to be copied: name another folder")
    target = target.resolve()
    partial = target.with_name(f".{target.name}.partial-{secrets.token_hex(3)}")
    partial.mkdir(mode=0o700, parents=True)  # it will hold the key that signs models
    try:
        store.copy_to(partial)
        # Second, so that each picture that the copied database names is there.
        for folder in _FOLDERS:
            if (store.data_dir / folder).is_dir():
                ignore = shutil.ignore_patterns("*.partial")
                shutil.copytree(store.data_dir / folder, partial / folder, ignore=ignore)
        if (store.data_dir / IDC_MODEL_NAME).exists():
            shutil.copy2(store.data_dir / IDC_MODEL_NAME, partial)
        if target.exists():
            target.rmdir()
        partial.rename(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
