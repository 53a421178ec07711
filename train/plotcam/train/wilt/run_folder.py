"""A run's folder starts with its plan, so that no other run resumes from what it holds."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from plotcam.core.errors import PlotcamError
from plotcam.core.files import write_atomically

Plan = TypeVar("Plan")

_PLAN_FILE = "run.json"


def claim_folder(folder: Path, plan: Plan, identity: Callable[[Plan], object]) -> None:
    """Take a new folder, or one whose plan has the same `identity`."""
    if (folder / _PLAN_FILE).exists():
        if identity(read_plan(folder, type(plan))) != identity(plan):
            raise PlotcamError(f"{folder} holds a run of other settings or data: name a new folder")
    elif folder.exists() and any(folder.iterdir()):
        raise PlotcamError(f"{folder} is not empty, and holds no run: name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / _PLAN_FILE, msgspec.json.format(msgspec.json.encode(plan)))


def read_plan(folder: Path, kind: type[Plan]) -> Plan:
    try:
        return msgspec.json.decode((folder / _PLAN_FILE).read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError) as error:
        raise PlotcamError(f"{folder} is not the folder of a training run: {error}") from error
