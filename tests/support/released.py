"""Copies of what release 0.1.0 stored, for a test to open and change."""

import shutil
from pathlib import Path

RELEASED = Path(__file__).parents[1] / "released/0.1.0"
[WILT_MODEL] = RELEASED.glob("hub/deploy/*.onnx")
IDC_MODEL = RELEASED / "hub/idc-model.json"


def released_hub(folder):
    return shutil.copytree(RELEASED / "hub", folder)


def released_camera(folder):
    shutil.copytree(RELEASED / "camera", folder)
    shutil.copy(WILT_MODEL, folder / "models")
    return folder
