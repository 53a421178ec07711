"""Taking and scoring frames in the process that asks: the child, a simulation or a test."""

import errno
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from plotcam.camera.worker import sources
from plotcam.camera.worker.jobs import (
    Assess,
    Assessed,
    JobError,
    SelfTest,
    Shoot,
    Still,
)
from plotcam.core.errors import PlotcamError
from plotcam.core.files import write_atomically
from plotcam.core.images import RGB, UnreadablePictureError, read_frame
from plotcam.core.ownership import make_folder
from plotcam.core.quality import OK, Reason
from plotcam.wilt import WiltModel
from plotcam.wilt.assess import assess, reading_fields
from plotcam.wilt.view import follow_view

Camera = Callable[[Shoot], RGB | Path]


class LocalWorker:
    """Does the jobs in this process."""

    def __init__(self, camera: Camera = sources.grab) -> None:
        self._camera = camera
        self._loaded: dict[str | None, WiltModel] = {}

    def shoot(self, job: Shoot) -> Still:
        try:
            still, jpegs = sources.develop(self._camera(job), job)
        except TimeoutError as error:
            raise JobError(Reason.CAMERA_TIMEOUT, "the camera sent no frame in time") from error
        except Exception as error:  # drivers raise whatever they like
            raise JobError(Reason.CAMERA_ERROR, _describe(error)) from error
        try:
            for path, jpeg in jpegs.items():
                make_folder(path.parent)
                write_atomically(path, jpeg)
        except OSError as error:
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            reason = Reason.DISK_FULL if is_full else Reason.DISK_ERROR
            raise JobError(reason, f"cannot save the frame: {error.strerror}") from error
        return still

    def assess(self, job: Assess) -> Assessed:
        """Always from the saved JPEG, so that a later rescore or `plotcam score` sees the same."""
        model = self._model(job.model_path)
        try:
            return _assess(read_frame(job.path), model, job)
        except UnreadablePictureError as error:
            raise JobError(Reason.UNREADABLE, error.cause) from error
        except Exception as error:
            raise JobError(Reason.UNSCORED, _describe(error)) from error

    def self_test(self, job: SelfTest) -> str:
        return self._model(job.model_path).id

    def wake(self) -> None:
        pass

    def rest(self) -> None:
        pass

    def _model(self, path: str | None) -> WiltModel:
        if path not in self._loaded:
            self._loaded = {}  # first, so that two large models are never held at once
            try:
                self._loaded = {path: WiltModel.load(path)}
            except (PlotcamError, ImportError) as error:
                refused = isinstance(error, PlotcamError)
                raise JobError(Reason.UNSCORED, str(error), model_refused=refused) from error
        return self._loaded[path]


def _assess(frame: RGB, model: WiltModel, job: Assess) -> Assessed:
    region = job.region
    result = assess(frame, model, region)
    fields = reading_fields(result, model) | {"yellow_pct": None, "brown_pct": None}
    tracker, moved = None, False
    if result.quality == OK and job.tracker is not None:
        tracker, moved = follow_view(job.tracker or None, frame)
    if result.quality == OK and job.colour_shares:
        fields |= _colour_fields(frame[region.slices(*frame.shape[:2])] if region else frame)
    digest = hashlib.sha256(np.ascontiguousarray(frame).data).hexdigest()[:16]
    return Assessed(model=model.id, digest=digest, fields=fields, tracker=tracker, moved=moved)


def _colour_fields(rgb: RGB) -> dict[str, Any]:
    from plotcam.idc.shares import colour_shares

    # Every fourth pixel gives the shares to about a point, in a quarter of the memory.
    if not (shares := colour_shares(np.ascontiguousarray(rgb[::2, ::2]))):
        return {}
    return {"yellow_pct": shares.yellow_pct, "brown_pct": shares.brown_pct}


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, PlotcamError) else f"{type(error).__name__}: {error}"
