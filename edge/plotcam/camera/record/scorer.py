"""Scoring saved frames with whichever model is in force, and rescoring them when it changes."""

import logging
from pathlib import Path

from msgspec.structs import astuple

from plotcam.camera.config import Config
from plotcam.camera.host.clock import Clock
from plotcam.camera.record.frames import Frames
from plotcam.camera.record.rows import AFTER_ANY_ROW, BEFORE_ANY_ROW, Row
from plotcam.camera.record.spans import span_of_period, span_of_this_season
from plotcam.camera.record.store import Store
from plotcam.camera.rollout.installed import InstalledModels
from plotcam.camera.worker.jobs import Assess, Assessed, JobError, SelfTest, Worker
from plotcam.core.protocol.ranges import merged
from plotcam.core.protocol.reading import NOTHING_LEFT_OUT, Reading
from plotcam.core.protocol.rollout import Rescoring
from plotcam.core.quality import OK, Reason
from plotcam.wilt.region import Region

log = logging.getLogger(__name__)

STALE_DETAIL = "the same pixels as the frame before"

_ROWS_PER_LOOK = 200
_MAX_FAILURES = 3  # then one frame that crashes the scorer no longer holds up the rest


class Scorer:
    def __init__(
        self,
        config: Config,
        clock: Clock,
        worker: Worker,
        models: InstalledModels,
        store: Store,
        frames: Frames,
    ) -> None:
        self.config, self._worker, self._models = config, worker, models
        self._clock, self._store, self._frames = clock, store, frames
        # At the start, as an upgrade may have brought another model. From then on only once a model
        # has just worked: a broken scorer is tried once a slot, not in a loop.
        self.may_rescore = store.progress.model is not None
        self._has_found_model = False

    def with_region(self, row: Row) -> Row:
        """A frame keeps the region that it was shot with: the camera may be re-aimed later.

        Only a row that names none gets the one that is configured now.
        """
        if row.reading.region:
            return row
        region = None if row.reading.view else self.config.capture.region
        return row.changed(region=astuple(region) if region else NOTHING_LEFT_OUT)

    def assess(
        self, path: Path, of: Reading, tracker: bytes | None = None, *, check_file: bool = True
    ) -> Assessed:
        self.may_rescore = False
        while True:
            deployed = self._models.path(check_again=check_file)
            job = Assess(
                path=str(path),
                model_path=_text(deployed or self.config.model.file),
                region=of.region and Region(*of.region),
                colour_shares=self.config.capture.colour_shares,
                tracker=tracker,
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

    def find_model(self) -> None:
        """Learn which model is in force, without waiting for a frame to score."""
        self.may_rescore = False
        try:
            own = SelfTest(_text(self.config.model.file))
            deployed = self._models.running()
            self._note_model(deployed.id if deployed else self._worker.self_test(own))
        except JobError as error:
            log.warning("cannot load the camera's own model: %s", error)

    def heed_offer(self) -> None:
        """It may ask for a rescoring by the model that is in force already."""
        if self._new_request():
            self._plan_rescoring()
            self.may_rescore = True

    def rescore_next(self) -> None:
        """Give one more stored frame its score by the present model, as a superseding row."""
        if not self._has_found_model:
            self.find_model()
            return
        progress = self._store.progress
        spans, model = progress.to_rescore, progress.model
        span = spans[0] if spans else (progress.rescored, AFTER_ANY_ROW)
        frames = self._store.frames_in(span, _ROWS_PER_LOOK)
        for row_id, capture in frames:
            # The gate may have changed with the model, and pass what it refused before.
            if path := self._lacks_score(capture, even_if_refused=bool(spans)):
                if self._rescore(capture, path) and progress.model == model:
                    self._pass(row_id)
                return
            self._pass(row_id)
        if len(frames) < _ROWS_PER_LOOK:
            self.may_rescore = bool(spans)
            del spans[:1]

    def _pass(self, row_id: int) -> None:
        progress = self._store.progress
        progress.rescore_failures = 0
        if progress.to_rescore:
            progress.to_rescore[0] = row_id, progress.to_rescore[0][1]
        else:
            progress.rescored = row_id

    def _lacks_score(self, capture: str, *, even_if_refused: bool) -> Path | None:
        readings = [row.reading for row in self._store.history(capture)]
        is_settled = any(
            reading.model == self._store.progress.model
            or reading.quality in (Reason.STALE, Reason.UNREADABLE)
            or not (even_if_refused or reading.quality in (OK, Reason.UNSCORED))
            for reading in readings
        )
        is_own = bool(readings) and self._store.is_own(readings[-1])
        return self._frames.find(capture) if is_own and not is_settled else None

    def _rescore(self, capture: str, path: Path) -> bool:
        """Return whether this frame is done with."""
        progress = self._store.progress
        if not (history := self._store.history(capture)):
            return True
        last = self.with_region(history[-1])
        try:  # reading a large model's file again would take longer than the frame
            result = self.assess(path, last.reading, check_file=False)
        except JobError as error:
            log.warning("cannot rescore %s: %s", capture, error)
            progress.rescore_failures += 1
            self.may_rescore = error.reason == Reason.UNREADABLE
            return self.may_rescore or progress.rescore_failures >= _MAX_FAILURES
        name, digests = last.reading.view_name, progress.rescored_digests
        previous, digests[name] = digests.get(name), result.digest
        quality = result.fields["quality"]
        was_scored = any(row.reading.quality == OK for row in history)
        if quality == OK and result.digest == previous and not was_scored:
            self._store.add(last.corrected(quality=Reason.STALE, detail=STALE_DETAIL, moved=False))
        elif quality == OK or quality != last.reading.quality:
            self._store.add(last.corrected(**result.fields, detail=None, moved=False))
        return True

    def _note_model(self, model: str) -> None:
        progress = self._store.progress
        if progress.model != model:
            progress.model, progress.rescore_failures, progress.rescored_digests = model, 0, {}
            progress.to_rescore, progress.has_older_frames = [], True
            progress.rescored = self._last_frame_id()
        if progress.has_older_frames or self._new_request():
            self._plan_rescoring()
        self.may_rescore = self._has_found_model = True

    def _plan_rescoring(self) -> None:
        progress, frames = self._store.progress, self._store.timed_frames()
        last_id, spans = self._last_frame_id(), list(progress.to_rescore)
        if progress.has_older_frames:
            spans.append(span_of_this_season(frames, last_id, self._clock.now()))
        if request := self._new_request():
            spans += filter(
                None, (span_of_period(frames, last_id, *one) for one in request.periods)
            )
            progress.rescoring_serial = request.serial
        rows = merged((after + 1, last) for after, last in spans)
        progress.to_rescore = [(first - 1, last) for first, last in rows]
        progress.has_older_frames = False

    def _new_request(self) -> Rescoring | None:
        """The hub's, once the camera runs the model that it is for."""
        progress, offer = self._store.progress, self._models.record.offer
        request = offer.rescoring if offer else None
        if request and request.model == progress.model:
            return request if request.serial != progress.rescoring_serial else None
        return None

    def _last_frame_id(self) -> int:
        frames = self._store.frames_in((BEFORE_ANY_ROW, AFTER_ANY_ROW))
        return frames[-1][0] if frames else BEFORE_ANY_ROW


def _text(path: Path | None) -> str | None:
    return str(path) if path else None
