"""One slot, from shutter to row.

A note goes on the card before each shot and stays until its row is committed. So after a power cut,
or an exit while the database was locked, every frame still gets its row.
"""

import logging
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from plotcam.camera.config import Config
from plotcam.camera.host.clock import Clock
from plotcam.camera.record.frames import Frames
from plotcam.camera.record.ledger import Ledger
from plotcam.camera.record.rows import Row, RowKind
from plotcam.camera.record.scorer import STALE_DETAIL, Scorer
from plotcam.camera.record.store import Store
from plotcam.camera.worker.jobs import JobError, Worker
from plotcam.core.files import write_atomically
from plotcam.core.protocol.reading import MAX_DETAIL_CHARS
from plotcam.core.quality import OK, Reason

log = logging.getLogger(__name__)


class Recorder:
    def __init__(
        self,
        config: Config,
        clock: Clock,
        worker: Worker,
        scorer: Scorer,
        ledger: Ledger,
        store: Store,
        frames: Frames,
    ) -> None:
        self._config, self._clock, self._worker, self._scorer = config, clock, worker, scorer
        self._ledger, self._store, self._frames = ledger, store, frames
        self._notes = config.station.data_dir / "pending"
        self._notes.mkdir(exist_ok=True)
        self._has_notes = False

    def record(self, slot: datetime | None, *, only_if_light: bool = False) -> None:
        """Shoot, score and enter a row, which is left for the caller to commit."""
        self._frames.keep_reserve()
        row = self._ledger.new_miss(slot, self._clock.now(), Reason.INTERRUPTED)
        capture = row.reading.capture
        self._has_notes = True
        with suppress(OSError):
            write_atomically(self._notes / f"{capture}.json", msgspec.json.encode(row))
        try:
            self._shoot(self._frames.path(capture), row.reading.taken_at)
        except JobError as error:
            row = _changed(row, quality=error.reason, detail=_detail(error))
        row = self._completed(row)
        if only_if_light and row.reading.quality == Reason.DARK:
            self._frames.discard(capture)
        else:
            self._enter(row)

    def preview(self) -> bytes:
        """A fresh frame that is not logged. Raises JobError."""
        path = self._config.station.data_dir / "preview.jpg"
        self._shoot(path, self._clock.now())
        return path.read_bytes()

    def recover(self) -> None:
        """Enter the rows that the last run left unfinished."""
        may_score = True  # a scorer that hung on each of many frames would starve the watchdog
        for path in sorted(self._notes.iterdir()):
            self._has_notes = True
            try:
                row = msgspec.json.decode(path.read_bytes(), type=Row)
            except (ValueError, msgspec.DecodeError):
                continue  # cut short, so its shot never began
            if not self._store.history(row.reading.capture):
                row = self._completed(row, may_score=may_score)
                may_score = row.reading.quality != Reason.UNSCORED and may_score
                self._enter(row)

    def forget_notes(self) -> None:
        """Call once every row is committed."""
        if self._has_notes:
            self._has_notes = False
            with suppress(OSError):
                for path in self._notes.iterdir():
                    path.unlink()

    def _shoot(self, path: Path, at: datetime) -> None:
        local_time = at.astimezone(self._config.schedule.zone)
        job = self._config.capture.shot(path, local_time, self._store.progress.shots)
        try:
            self._worker.shoot(job)
        except JobError as error:
            if error.reason != Reason.DISK_FULL or not self._frames.rescue():
                raise
            self._worker.shoot(job)

    def _completed(self, miss: Row, *, may_score: bool = True) -> Row:
        """The capture's final row: the miss as it stands, unless a frame was saved."""
        path = self._frames.find(miss.reading.capture)
        # A power cut skips no replayed frame.
        if path or miss.reading.quality != Reason.INTERRUPTED:
            self._store.progress.shots += 1
        if not path:
            self._frames.discard(miss.reading.capture)
            return miss
        verdict = self._judge(path) if may_score else {"quality": Reason.UNSCORED}
        return replace(_changed(miss, missed=False, **verdict), kind=RowKind.FRAME)

    def _judge(self, path: Path) -> dict[str, Any]:
        store = self._store
        try:
            result = self._scorer.assess(path, store.view)
        except JobError as error:
            return {"quality": error.reason, "detail": _detail(error)}
        previous, store.progress.digest = store.progress.digest, result.digest
        if result.fields["quality"] == OK and result.digest == previous:
            return {"quality": Reason.STALE, "detail": STALE_DETAIL}
        store.view = result.view or store.view
        return {**result.fields, "detail": None, "moved": result.moved}

    def _enter(self, row: Row) -> None:
        self._ledger.enter(row)
        reading = row.reading
        if reading.quality == OK:
            log.info("%s: wilt %.2f", reading.capture, reading.wilt)
        else:
            why = ": ".join(filter(None, (reading.quality, reading.detail)))
            log.warning("%s: no score, %s", reading.capture, why)
        if reading.moved:
            log.warning("%s: the camera's view has moved", reading.capture)


def _changed(row: Row, **changes: Any) -> Row:
    return replace(row, reading=replace(row.reading, **changes))


def _detail(error: Exception) -> str:
    """One line of ASCII, so that its size in a message is bounded."""
    text = " ".join(ascii(str(error))[1:-1].replace("\\n", " ").replace("\\'", "'").split())
    return text[:MAX_DETAIL_CHARS]
