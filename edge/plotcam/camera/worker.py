"""The work on pictures. Run as a module, this is the child process: a JSON line in, one out."""

import errno
import hashlib
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np

from plotcam.camera import sources
from plotcam.camera.jobs import (
    Answer,
    Assess,
    Assessed,
    Failed,
    Job,
    JobError,
    Reason,
    SelfTest,
    Shoot,
    deadline_s,
)
from plotcam.core.errors import PlotcamError
from plotcam.core.files import write_atomically
from plotcam.core.images import RGB, UnreadablePictureError, read_frame
from plotcam.core.reading import OK
from plotcam.wilt import Score, WiltModel
from plotcam.wilt.assess import assess
from plotcam.wilt.view import follow_view

Camera = Callable[[Shoot], RGB | Path]

_GRID_ROWS, _GRID_COLUMNS = 7, 6
_ORPHAN_MARGIN_S = 10


class LocalWorker:
    """Does the jobs in this process."""

    def __init__(self, camera: Camera = sources.grab) -> None:
        self._camera = camera
        self._loaded: dict[str | None, WiltModel] = {}

    def shoot(self, job: Shoot) -> None:
        try:
            jpeg = sources.to_jpeg(self._camera(job), job)
        except TimeoutError as error:
            raise JobError(Reason.CAMERA_TIMEOUT, "the camera sent no frame in time") from error
        except Exception as error:  # drivers raise whatever they like
            raise JobError(Reason.CAMERA_ERROR, _describe(error)) from error
        try:
            Path(job.path).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(Path(job.path), jpeg)
        except OSError as error:
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            reason = Reason.DISK_FULL if is_full else Reason.DISK_ERROR
            raise JobError(reason, f"cannot save the frame: {error.strerror}") from error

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
            try:
                self._loaded = {path: WiltModel.load(path)}
            except (PlotcamError, ImportError) as error:
                refused = isinstance(error, PlotcamError)
                raise JobError(Reason.UNSCORED, str(error), model_refused=refused) from error
        return self._loaded[path]


def _assess(frame: RGB, model: WiltModel, job: Assess) -> Assessed:
    region = job.region
    result = assess(frame, model, region)
    found = _score_fields(result.score) if result.score else {}
    if result.quality == OK and job.view is not None:
        found["view"], found["moved"] = follow_view(job.view or None, frame)
    if result.quality == OK and job.colour_shares:
        found |= _colour_fields(frame[region.slices(*frame.shape[:2])] if region else frame)
    return Assessed(
        model=model.id,
        digest=hashlib.sha256(np.ascontiguousarray(frame).data).hexdigest()[:16],
        quality=result.quality,
        cover_pct=result.cover_pct,
        gcc=result.gcc,
        **found,
    )


def _score_fields(score: Score) -> dict[str, Any]:
    # A message has room for 42 patches, whatever grid the model has.
    size = _GRID_COLUMNS, _GRID_ROWS
    patches = cv2.resize(score.patches.astype(float), size, interpolation=cv2.INTER_AREA)
    return {
        "wilt": score.wilt,
        "rating": score.rating,
        "patches": patches.clip(0, 4).round(2).tolist(),
        "wilt_low": score.low,
        "wilt_high": score.high,
    }


def _colour_fields(rgb: RGB) -> dict[str, Any]:
    from plotcam.idc.shares import colour_shares

    # Every fourth pixel gives the shares to about a point, in a quarter of the memory.
    if not (shares := colour_shares(np.ascontiguousarray(rgb[::2, ::2]))):
        return {}
    return {"yellow_pct": shares.yellow_pct, "brown_pct": shares.brown_pct}


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, PlotcamError) else f"{type(error).__name__}: {error}"


def serve(worker: LocalWorker) -> None:
    """Answer jobs until the parent closes the pipe, or dies."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # the parent finishes its slot, then ends us
        signal.signal(stop, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    cv2.setNumThreads(1)
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as answers:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # drivers print
        for line in sys.stdin.buffer:
            job = msgspec.json.decode(line, type=Job)
            signal.alarm(deadline_s(job) + _ORPHAN_MARGIN_S)  # frees the camera if we hang alone
            answers.write(msgspec.json.encode(_answer(worker, job)) + b"\n")
            answers.flush()
            signal.alarm(0)


def _answer(worker: LocalWorker, job: Job) -> Answer:
    try:
        if isinstance(job, Assess):
            return worker.assess(job)
        if isinstance(job, SelfTest):
            return worker.self_test(job)
        worker.shoot(job)
    except JobError as error:
        return Failed(error.reason, str(error), error.model_refused)
    return None


if __name__ == "__main__":
    serve(LocalWorker())
