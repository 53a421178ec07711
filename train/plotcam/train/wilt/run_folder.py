"""A run's folder starts with its plan, so that no other run resumes from what it holds."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote_plus

import msgspec

from plotcam.core.errors import PlotcamError
from plotcam.core.files import write_atomically

Plan = TypeVar("Plan")

_PLAN_FILE = "run.json"
_LONGEST_FOLDER_NAME = 80


def holds_run(folder: Path) -> bool:
    return (folder / _PLAN_FILE).exists()


def claim_folder(folder: Path, plan: Plan, identity: Callable[[Plan], object]) -> None:
    """Take a new folder, or one whose plan has the same `identity`."""
    if holds_run(folder):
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


def folder_name(job: str, jobs: Sequence[str]) -> str:
    """A name that no other of the run's `jobs` has, even where the file system ignores case.

    A job may be named for hundreds of plots, and a folder's name has at most 255 bytes.
    """

    def spelled(text: str) -> str:
        return quote_plus(text).replace("+", "-")

    name = spelled(job)
    is_shared = any(other != job and spelled(other).lower() == name.lower() for other in jobs)
    if len(name) <= _LONGEST_FOLDER_NAME and not is_shared:
        return name
    return f"{name[:_LONGEST_FOLDER_NAME]}-{hashlib.sha256(job.encode()).hexdigest()[:8]}"
