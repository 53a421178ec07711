"""Copies of what release 0.1.0 stored, for a test to open and change."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from plotcam.core.camera_folder import LOG_NAME

RELEASED = Path(__file__).parents[1] / "released/0.1.0"
[WILT_MODEL] = RELEASED.glob("hub/deploy/*.onnx")
IDC_MODEL = RELEASED / "hub/idc-model.json"


def released_hub(folder):
    return shutil.copytree(RELEASED / "hub", folder)


def released_camera(folder):
    shutil.copytree(RELEASED / "camera", folder)
    shutil.copy(WILT_MODEL, folder / "models")
    return folder


def forget_regions(folder):
    """Make a camera's log as that release would have written it."""
    with closing(sqlite3.connect(folder / LOG_NAME)) as log, log:
        log.execute("UPDATE readings SET message = json_remove(message, '$.region')")
