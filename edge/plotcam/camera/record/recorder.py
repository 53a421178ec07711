"""One slot, from shutter to rows.

A note goes on the card before each shot and stays until its row is committed. So after a power cut,
or an exit while the database was locked, every frame still gets its row.
"""

import logging
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from plotcam.camera.config import Config
from plotcam.camera.host.clock import Clock
from plotcam.camera.record.frames import Frames
from plotcam.camera.record.ledger import Ledger
from plotcam.camera.record.rows import Row, RowKind
from plotcam.camera.record.scorer import STALE_DETAIL, Scorer
from plotcam.camera.record.store import Store
from plotcam.camera.worker.jobs import JobError, Shoot, Still, Worker
from plotcam.core.files import write_atomically
from plotcam.core.ownership import make_folder
from plotcam.core.plot_views import Edges
from plotcam.core.protocol.reading import MAX_DETAIL_CHARS, Reading
from plotcam.core.quality import OK, Reason

log = logging.getLogger(__name__)


class Preview(NamedTuple):
    jpeg: bytes
    views: dict[str, Edges]  # the part of it that is scored for each plot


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
        self.config, self._clock, self._worker, self._scorer = config, clock, worker, scorer
        self._ledger, self._store, self._frames = ledger, store, frames
        self._notes = config.station.data_dir / "pending"
        make_folder(self._notes)
        self._has_notes = False

    def record(self, slot: datetime | None, *, only_if_light: bool = False) -> list[Row]:
        """Shoot, score and enter a row for each view. They are left for the caller to commit."""
        self._frames.keep_reserve()
        rows = self._ledger.new_misses(slot, self._clock.now(), Reason.INTERRUPTED)
        self._has_notes = True
        for row in rows:
            with suppress(OSError):
                note = self._notes / f"{row.reading.capture}.json"
                write_atomically(note, msgspec.json.encode(row))
        paths = [self._frames.path(row.reading.capture) for row in rows]
        at, number = self._local(rows[0].reading.taken_at), self._store.progress.shots
        try:
            self._shoot(self.config.capture.shot(paths, at, number))
        except JobError as error:
            rows = [row.changed(quality=error.reason, detail=_detail(error)) for row in rows]
        rows = self._completed(rows)
        if only_if_light and all(row.reading.quality == Reason.DARK for row in rows):
            for row in rows:
                self._frames.discard(row.reading.capture)
            return []
        for row in rows:
            self._enter(row)
        return rows

    def preview(self) -> Preview:
        """A fresh picture that is not logged. Raises JobError."""
        capture, path = self.config.capture, self.config.station.data_dir / "preview.jpg"
        job = capture.preview(path, self._local(self._clock.now()), self._store.progress.shots)
        still = self._shoot(job)
        views = {view.plot: view.as_cut(still.height, still.width) for view in capture.views}
        return Preview(path.read_bytes(), views)

    def recover(self) -> None:
        """Enter the rows that the last run left unfinished."""
        rows = []
        for path in sorted(self._notes.iterdir()):
            self._has_notes = True
            try:
                row = msgspec.json.decode(path.read_bytes(), type=Row)
            except (ValueError, msgspec.DecodeError):
                continue  # cut short, so its shot never began
            if not self._store.history(row.reading.capture):
                rows.append(row)
        for row in self._completed(rows):
            self._enter(row)

    def forget_notes(self) -> None:
        """Call once every row is committed."""
        if self._has_notes:
            self._has_notes = False
            with suppress(OSError):
                for path in self._notes.iterdir():
                    path.unlink()

    def _local(self, at: datetime) -> datetime:
        return at.astimezone(self.config.schedule.zone)

    def _shoot(self, job: Shoot) -> Still:
        try:
            return self._worker.shoot(job)
        except JobError as error:
            if error.reason != Reason.DISK_FULL or not self._frames.rescue():
                raise
            return self._worker.shoot(job)

    def _completed(self, misses: list[Row]) -> list[Row]:
        """Each capture's final row: the miss as it stands, unless a frame was saved."""
        rows = []
        # A scorer that hung on each of many frames would starve the watchdog, so it fails once.
        failure: dict[str, Any] = {}
        for miss in misses:
            if path := self._frames.find(miss.reading.capture):
                frame = self._scorer.with_region(miss.changed(missed=False))
                verdict = failure or self._judge(path, frame.reading)
                failure = verdict if verdict["quality"] == Reason.UNSCORED else {}
                rows.append(replace(frame.changed(**verdict), kind=RowKind.FRAME))
            else:
                self._frames.discard(miss.reading.capture)
                rows.append(miss)
        # A power cut skips no replayed picture.
        tried = {row.reading.taken_at for row in rows if row.reading.quality != Reason.INTERRUPTED}
        self._store.progress.shots += len(tried)
        return rows

    def _judge(self, path: Path, reading: Reading) -> dict[str, Any]:
        name, trackers, digests = (
            reading.view_name,
            self._store.trackers,
            self._store.progress.digests,
        )
        try:
            result = self._scorer.assess(path, reading, trackers.get(name, b""))
        except JobError as error:
            return {"quality": error.reason, "detail": _detail(error)}
        previous, digests[name] = digests.get(name), result.digest
        if result.fields["quality"] == OK and result.digest == previous:
            return {"quality": Reason.STALE, "detail": STALE_DETAIL}
        if result.tracker:
            trackers[name] = result.tracker
        return {**result.fields, "detail": None, "moved": result.moved}

    def _enter(self, row: Row) -> None:
        self._ledger.enter(row)
        reading = row.reading
        name = f"{reading.capture}, plot {reading.plot}" if reading.view else reading.capture
        if reading.quality == OK:
            log.info("%s: wilt %.2f", name, reading.wilt)
        else:
            why = ": ".join(filter(None, (reading.quality, reading.detail)))
            log.warning("%s: no score, %s", name, why)
        if reading.moved:
            log.warning("%s: the camera's view has moved", name)


def _detail(error: Exception) -> str:
    """One line of ASCII, so that its size in a message is bounded."""
    text = " ".join(ascii(str(error))[1:-1].replace("\\n", " ").replace("\\'", "'").split())
    return text[:MAX_DETAIL_CHARS]
