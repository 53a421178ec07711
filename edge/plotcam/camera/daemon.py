"""One camera's parts, put together. It never waits: `service` and `simulation` decide when it runs.

Everything happens on the thread that calls `step`. Other threads only ring the bell.
"""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Self

from plotcam.camera.config import Config
from plotcam.camera.host.board import board_id
from plotcam.camera.host.clock import Clock
from plotcam.camera.record.frames import Frames
from plotcam.camera.record.ledger import Ledger
from plotcam.camera.record.rebuild import rebuild_rows
from plotcam.camera.record.recorder import Recorder
from plotcam.camera.record.rows import Identity
from plotcam.camera.record.scorer import Scorer
from plotcam.camera.record.store import Store
from plotcam.camera.rollout.download import Downloader
from plotcam.camera.rollout.installed import FOLDER_NAME, InstalledModels
from plotcam.camera.rollout.settings import HubSettings
from plotcam.camera.uplink.session import MakeLink, Uplink
from plotcam.camera.uplink.status import Reporter
from plotcam.camera.worker.jobs import SelfTest, Worker
from plotcam.core.errors import PlotcamError
from plotcam.core.ownership import hand_over, make_folder
from plotcam.core.protocol.link import Link
from plotcam.core.protocol.messages import encode
from plotcam.core.protocol.reading import ClockState, Reading
from plotcam.core.protocol.rollout import Offer

log = logging.getLogger(__name__)

HEARTBEAT_S = 30.0
_COMMIT_RETRY_S = 2.0
_DRAINING_COMMIT_S = 5
_STAY_WARM_S = 10  # starting a child takes a Pi seconds, so between close slots one stays


class Bell:
    """Wakes a waiting loop. Safe to ring from any thread, and from a signal handler."""

    def __init__(self) -> None:
        self._rings: SimpleQueue[None] = SimpleQueue()

    def ring(self) -> None:
        self._rings.put(None)

    def wait(self, timeout_s: float) -> None:
        with suppress(Empty):
            self._rings.get(timeout=max(timeout_s, 0))
            while True:
                self._rings.get_nowait()


class Daemon:
    def __init__(
        self,
        config: Config,
        clock: Clock,
        worker: Worker,
        bell: Bell | None = None,
        make_link: MakeLink | None = None,
    ) -> None:
        """Open the data folder and start connecting. With no `make_link`, as the config says."""
        self.clock, self.worker, self.bell = clock, worker, bell or Bell()
        self.settings = HubSettings(config)
        self.config = self.settings.config
        self._unsynced_shot_at_s = self._committed_at_s = 0.0
        self._has_recovered = False
        with ExitStack() as stack:
            self._assemble(stack, make_link)
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.close()

    def step(self) -> None:
        """Do the most urgent thing that is due, and commit it."""
        if not self._shoot_if_due():
            self.rescore()
        self.communicate()
        if self.config.capture.interval_s > _STAY_WARM_S and not self.scorer.may_rescore:
            self.worker.rest()

    def idle_s(self) -> float:
        """How long `step` can wait for the bell. Slots by the clock are the caller's to ring."""
        if self.store.waiting:
            return _COMMIT_RETRY_S
        if self.scorer.may_rescore:
            return 0
        if self.clock.state() == ClockState.UNSYNCED:
            return min(HEARTBEAT_S, self._unsynced_shot_at_s - self.clock.uptime_s())
        return HEARTBEAT_S

    def shoot_now(self) -> list[Reading]:
        """Shoot whatever the time, for the nearest slot if there is one."""
        self._recover()
        is_trusted = self.clock.state() != ClockState.UNSYNCED
        rows = self.recorder.record(self.ledger.nearest() if is_trusted else None)
        self.commit()
        return [(self.store.history(row.reading.capture) or [row])[-1].reading for row in rows]

    def repair(self) -> None:
        """Repair unsynced rows if the clock has been set, and shoot nothing."""
        if self.clock.state() != ClockState.UNSYNCED:
            self.ledger.review()
            self.commit()

    def rescore(self) -> None:
        if self.scorer.may_rescore and not self.store.waiting:
            self.scorer.rescore_next()

    def communicate(self) -> None:
        """Commit, so that there is something to send; talk; and commit what came of it."""
        if self.store.waiting:
            self.commit()
        if uplink := self.uplink:
            uplink.step()
            if uplink.model_changed:
                uplink.model_changed = False
                self.scorer.find_model()
                uplink.step()
            self.scorer.heed_offer()
        # A commit for each batch of a backlog would wear the card, to save a few repeats.
        is_draining = uplink and uplink.is_sending
        if not is_draining or self.clock.uptime_s() > self._committed_at_s + _DRAINING_COMMIT_S:
            self.commit()

    def commit(self) -> None:
        self._committed_at_s = self.clock.uptime_s()
        if self.store.commit():
            self.recorder.forget_notes()

    def _shoot_if_due(self) -> bool:
        self._recover()
        if self.clock.state() != ClockState.UNSYNCED:
            if slot := self.ledger.due():
                self.recorder.record(slot)
            return slot is not None
        # The sun's place is unknown, so keep the rhythm by uptime and let the picture say.
        capture, uptime_s = self.config.capture, self.clock.uptime_s()
        if uptime_s < self._unsynced_shot_at_s:
            return False
        self._unsynced_shot_at_s = uptime_s + capture.interval_s
        self.recorder.record(None, only_if_light=capture.daylight_only)
        return True

    def _recover(self) -> None:
        if not self._has_recovered:
            self._has_recovered = True
            self.recorder.recover()
            self.commit()
        if self.store.progress.is_rebuild_due:  # after `recover`, whose notes know more
            rebuild_rows(self.ledger, self.store, self._frames, self.scorer)
            self.store.progress.is_rebuild_due = False
            self.store.progress.damaged_at = self.clock.now().replace(microsecond=0)
            self.commit()

    def _take_settings(self, offer: Offer) -> None:
        self.settings.take(offer)
        if (config := self.settings.config) != self.config:
            log.info("the hub's settings are now %s", encode(self.settings.values).decode())
            self.ledger.reconfigure(config)
            for part in (self, self.scorer, self.recorder, self.reporter, self.uplink):
                if part:
                    part.config = config

    def _self_test(self, model: Path) -> str:
        return self.worker.self_test(SelfTest(str(model)))

    def _assemble(self, stack: ExitStack, make_link: MakeLink | None) -> None:
        config, clock, station = self.config, self.clock, self.config.station
        broker = config.broker()
        stack.callback(self.worker.rest)
        make_folder(station.data_dir)
        stack.enter_context(_only_daemon_in(station.data_dir))
        identity = Identity(station.field, station.camera, board_id(station.data_dir))
        frames = self._frames = Frames(station.data_dir, clock, config.storage.keep_free_mb)
        last_shot_at = frames.newest_time()  # in case the log is lost
        frames.keep_reserve()
        store = self.store = Store(station.data_dir, identity, frames)
        stack.callback(store.close)
        store.progress.accounted = store.progress.accounted or last_shot_at
        models = InstalledModels(station.data_dir / FOLDER_NAME)
        key = config.model.public_key
        downloader = Downloader(
            models, station.field, station.camera, key, self._self_test, self._take_settings
        )
        ledger = self.ledger = Ledger(config, clock, store)
        self.scorer = Scorer(config, clock, self.worker, models, store, frames)
        self.recorder = Recorder(config, clock, self.worker, self.scorer, ledger, store, frames)
        self.reporter = Reporter(config, clock, ledger, store, frames, downloader, self.settings)
        self.uplink: Uplink | None = None
        if broker and not make_link:
            make_link = partial(Link, broker, "-".join(("plotcam", *identity)))
        if make_link:
            self.uplink = Uplink(
                config,
                make_link,
                self.bell.ring,
                clock=clock,
                store=store,
                frames=frames,
                downloader=downloader,
                reporter=self.reporter,
                preview=self.recorder.preview,
            )
            self.uplink.start()
            stack.callback(self.uplink.stop)


@contextmanager
def _only_daemon_in(data_dir: Path) -> Iterator[None]:
    """The kernel drops the lock when its holder dies, however it dies."""
    with (path := data_dir / "lock").open("a+b", buffering=0) as lock:
        hand_over(path)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            holder = lock.read().decode(errors="replace") or "another process"
            raise PlotcamError(f"{data_dir} is already in use by {holder}") from None
        with suppress(OSError):  # a full card must not stop us
            lock.truncate(0)
            lock.write(f"plotcam process {os.getpid()}".encode())
        yield
