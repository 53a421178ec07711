"""Scoring saved frames with whichever model is in force, and rescoring them when it changes."""

import logging
from pathlib import Path
from typing import Any

from plotcam.camera.config import Config
from plotcam.camera.jobs import Assess, Assessed, JobError, Reason, SelfTest, Worker
from plotcam.camera.models import Models
from plotcam.camera.record.frames import Frames
from plotcam.camera.record.store import Store
from plotcam.core.reading import OK

log = logging.getLogger(__name__)

_MEASURES = (
    *("wilt", "rating", "patches", "wilt_low", "wilt_high"),
    *("cover_pct", "gcc", "yellow_pct", "brown_pct"),
)
_ROWS_PER_LOOK = 200
_MAX_FAILURES = 3  # then one frame that crashes the scorer no longer holds up the rest


def reading_fields(result: Assessed) -> dict[str, Any]:
    """What an assessment puts in a reading. A rejection is the gate's, and names no model."""
    measures = {name: getattr(result, name) for name in _MEASURES}
    model = result.model if result.quality == OK else None
    return {**measures, "quality": result.quality, "model": model, "detail": None}


def open_models(config: Config, worker: Worker) -> Models:
    station, key = config.station, config.model.public_key

    def self_test(path: Path) -> str:
        return worker.self_test(SelfTest(str(path)))

    return Models(station.data_dir / "models", station.field, station.camera, key, self_test)


class Scorer:
    def __init__(
        self, config: Config, worker: Worker, models: Models, store: Store, frames: Frames
    ) -> None:
        self._config, self._worker, self._models = config, worker, models
        self._store, self._frames = store, frames
        # Only once a model has just worked: a broken scorer is tried once a slot, not in a loop.
        self.may_rescore = False

    def assess(self, path: Path, view: bytes | None = None) -> Assessed:
        self.may_rescore = False
        while True:
            deployed = self._models.path()
            job = Assess(
                path=str(path),
                model_path=_text(deployed or self._config.model.file),
                region=self._config.capture.region,
                colour_shares=self._config.capture.colour_shares,
                view=view,
            )
            try:
                result = self._worker.assess(job)
            except JobError as error:
                if not (deployed and error.model_refused):
                    raise
                try:
                    self._models.reject(deployed, str(error))
                except OSError:  # it cannot be noted on a full card, so try again next slot
                    raise error from None
            else:
                self._note_model(result.model)
                return result

    def on_deployment(self) -> None:
        """The model in force may have changed."""
        try:
            own = SelfTest(_text(self._config.model.file))
            self._note_model(self._models.model_id or self._worker.self_test(own))
        except JobError as error:
            log.warning("cannot load the camera's own model: %s", error)

    def rescore_next(self) -> None:
        """Give one more stored frame its score by the present model, as a superseding row."""
        progress = self._store.progress
        frames = self._store.frames_after(progress.rescored, _ROWS_PER_LOOK)
        for row_id, capture in frames:
            if path := self._lacks_score(capture):
                model = progress.model
                if self._rescore(capture, path) and progress.model == model:
                    progress.rescored, progress.rescore_failures = row_id, 0
                return
            progress.rescored = row_id
        self.may_rescore = len(frames) == _ROWS_PER_LOOK

    def _lacks_score(self, capture: str) -> Path | None:
        readings = [row.reading for row in self._store.history(capture)]
        is_settled = any(
            reading.model == self._store.progress.model
            or reading.quality not in (OK, Reason.UNSCORED)
            for reading in readings
        )
        is_own = bool(readings) and self._store.is_own(readings[-1])
        return self._frames.find(capture) if is_own and not is_settled else None

    def _rescore(self, capture: str, path: Path) -> bool:
        """Return whether this frame is done with."""
        progress = self._store.progress
        try:
            changes = reading_fields(self.assess(path))
        except JobError as error:
            log.warning("cannot rescore %s: %s", capture, error)
            progress.rescore_failures += 1
            self.may_rescore = error.reason == Reason.UNREADABLE
            return self.may_rescore or progress.rescore_failures >= _MAX_FAILURES
        if history := self._store.history(capture):
            self._store.add(history[-1].corrected(**changes, moved=False))
        return True

    def _note_model(self, model: str) -> None:
        progress = self._store.progress
        if progress.model != model:
            progress.model, progress.rescored, progress.rescore_failures = model, 0, 0
        self.may_rescore = True


def _text(path: Path | None) -> str | None:
    return str(path) if path else None
