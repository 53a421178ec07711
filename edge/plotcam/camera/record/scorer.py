"""Scoring saved frames with whichever model is in force, and rescoring them when it changes."""

import logging
from pathlib import Path

from plotcam.camera.config import Config
from plotcam.camera.record.frames import Frames
from plotcam.camera.record.store import Store
from plotcam.camera.rollout.installed import InstalledModels
from plotcam.camera.worker.jobs import Assess, Assessed, JobError, SelfTest, Worker
from plotcam.core.quality import OK, Reason

log = logging.getLogger(__name__)

_ROWS_PER_LOOK = 200
_MAX_FAILURES = 3  # then one frame that crashes the scorer no longer holds up the rest


class Scorer:
    def __init__(
        self, config: Config, worker: Worker, models: InstalledModels, store: Store, frames: Frames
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
            deployed = self._models.running()
            self._note_model(deployed.id if deployed else self._worker.self_test(own))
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
            changes = self.assess(path).fields
        except JobError as error:
            log.warning("cannot rescore %s: %s", capture, error)
            progress.rescore_failures += 1
            self.may_rescore = error.reason == Reason.UNREADABLE
            return self.may_rescore or progress.rescore_failures >= _MAX_FAILURES
        if history := self._store.history(capture):
            self._store.add(history[-1].corrected(**changes, detail=None, moved=False))
        return True

    def _note_model(self, model: str) -> None:
        progress = self._store.progress
        if progress.model != model:
            progress.model, progress.rescored, progress.rescore_failures = model, 0, 0
        self.may_rescore = True


def _text(path: Path | None) -> str | None:
    return str(path) if path else None
