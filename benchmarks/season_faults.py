"""The camera, broker and hub of `camera_season.py`, and the faults that befall them."""

import csv
import errno
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import httpx
import numpy as np

from plotcam.camera.host import board
from plotcam.camera.host.clock import SimulatedClock
from plotcam.camera.record import recorder, store
from plotcam.camera.worker import local
from plotcam.core.camera_folder import LOG_NAME, read_log, salvage_logs
from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.messages import Health, encode
from plotcam.core.protocol.reading import ClockState
from plotcam.hub.db.store import DATABASE_NAME
from tests.support.mosquitto import Client, Mosquitto, free_port, wait_until
from tests.support.rig import NIGHT, TWO_VIEWS, Rig, canopy, spoil_page_of, two_canopies
from tests.support.trial import FIELD, status

PLOTCAM = [sys.executable, "-m", "plotcam.cli"]
START = datetime(2026, 6, 1, 4, 2, tzinfo=UTC)  # just after midnight in the field
TICK = timedelta(minutes=5)
HOUR = timedelta(hours=1)
PAGE_LIMIT_S = 15
DARKNESS = np.hstack([NIGHT, NIGHT])


class PowerCut(BaseException):
    pass


def key_of(row):
    return row.stream, row.seq, row.capture


def raising(kind):
    def fail(*_):
        raise kind("a made-up fault")

    return fail


class Season:
    """Each `fault_` method lets some time pass with one thing wrong, and then mends it."""

    def __init__(self, folder, seed):
        self.chance, self.now, self.folder = random.Random(seed), START, folder
        self.broker = Mosquitto(folder, "allow_anonymous true\nmax_queued_messages 10").start()
        self.serial = "pi-0"
        self._serial_patch = patch.object(board, "_serial", lambda: self.serial)
        self._serial_patch.start()
        self.rig = self.new_rig(SimulatedClock(START)).start()
        self.schedule = self.rig.config.schedule
        self.lived_twice = set()  # slots that a wrong clock or a restored card went through again
        self.destroyed = set()  # rows that a bad page took before they were sent
        self.unnoticed = Counter()  # faults of the hub that it did not own up to
        self.port = free_port()
        headers = {"accept": "text/html", "connection": "close"}
        self.browser = httpx.Client(headers=headers, timeout=PAGE_LIMIT_S, trust_env=False)
        self.logs = [self.rig.data_dir / LOG_NAME]
        self.start_hub()

    def close(self):
        self.rig.stop()
        self.stop_hub()
        self.broker.kill()
        self._serial_patch.stop()

    def new_rig(self, clock):
        """Named after its board, so that a spare Pi is another camera."""
        return Rig(
            self.folder,
            camera=self.see,
            clock=clock,
            station={"camera": board.default_camera_name()},
            capture={"views": TWO_VIEWS},
            mqtt={"url": self.broker.url},
        )

    def hub_command(self, *words):
        return [*PLOTCAM, "hub", *words, "--data-dir", self.folder / "hub"]

    def start_hub(self):
        command = self.hub_command("run", "--mqtt", self.broker.url, "--port", str(self.port))
        with (self.folder / "hub.log").open("w") as log:
            self.hub = subprocess.Popen(command, stdout=log, stderr=log)

    def stop_hub(self):
        self.hub.kill()
        self.hub.wait()

    def see(self, job):
        if self.schedule.sun_elevation_deg(self.now) <= -3:
            return DARKNESS
        # No two frames of a sound sensor are the same, and a repeat would pass for a frozen camera.
        frame, random = two_canopies(job), np.random.default_rng(int(self.now.timestamp()))
        frame[::40, ::40] = random.integers(256, size=frame[::40, ::40].shape)
        return frame

    def live(self, span):
        for _ in range(span // TICK):
            self.now += TICK
            self.rig.clock.advance(TICK.total_seconds())
            self.rig.settle()

    def while_(self, *faults):
        with ExitStack() as stack:
            for fault in faults:
                stack.enter_context(fault)
            self.live(self.some(4 * HOUR))

    def some(self, longest):
        return TICK * self.chance.randint(1, longest // TICK)

    def reboot(self, off, state=ClockState.SYNCED):
        self.rig.stop()
        self.now += off
        self.rig.clock.reboot(self.now if state == ClockState.SYNCED else self.now - off, state)
        self.rig.start().settle()

    def shoot_next_slot(self):
        while not self.rig.daemon.ledger.due():
            self.now += TICK
            self.rig.clock.advance(TICK.total_seconds())
        self.rig.settle()

    def deliver_all(self):
        self.shoot_next_slot()
        assert not (wrong := self.catch_up()), f"{self.now}: not at the hub once: {wrong}"

    def keep_log(self):
        """Stop the camera, and keep a copy of its log as it is before the fault."""
        self.rig.stop()
        self.logs.insert(-1, self.folder / f"undamaged-{len(self.logs)}.db")
        shutil.copy(self.logs[-1], self.logs[-2])

    def page(self, path):
        """None if the hub fails or hangs."""
        with suppress(httpx.HTTPError):
            answer = self.browser.get(f"http://127.0.0.1:{self.port}{path}")
            return None if answer.status_code == 500 else answer.text

    def expect_on_page(self, fault, path, words):
        deadline = time.monotonic() + 60
        while words not in (self.page(path) or "") and time.monotonic() < deadline:
            self.talk(0.5)
        self.unnoticed[fault] += time.monotonic() >= deadline or self.page("/ranking") is None

    def talk(self, span_s):
        pause = time.monotonic() + span_s
        self.rig.until(lambda: time.monotonic() > pause)

    def fault_camera_absent(self):
        self.while_(patch.object(self.rig, "camera", raising(PlotcamError)))

    def fault_camera_hangs(self):
        self.while_(patch.object(self.rig, "camera", raising(TimeoutError)))

    def fault_camera_frozen(self):
        self.while_(patch.object(self.rig, "camera", lambda _: np.hstack([canopy(0), canopy(1)])))

    def fault_lens_covered(self):
        self.while_(patch.object(self.rig, "camera", lambda _: DARKNESS))

    def fault_scorer_dies(self):
        self.while_(patch.object(local, "assess", raising(MemoryError)))

    def fault_card_full(self):
        def write(*_):
            raise OSError(errno.ENOSPC, "No space left on device")

        self.while_(
            *(patch.object(module, "write_atomically", write) for module in (local, recorder))
        )

    def fault_log_locked(self):
        with closing(sqlite3.connect(self.logs[-1])) as other:
            other.execute("BEGIN IMMEDIATE")
            self.live(self.some(2 * HOUR))

    def fault_log_damaged(self):
        """Only once the hub has it all: rows that exist nowhere else go with a damaged log."""
        self.deliver_all()
        self.keep_log()
        with self.logs[-1].open("r+b") as log:
            log.truncate(5000)
        self.reboot(self.some(HOUR))

    def fault_bad_page_in_the_backlog(self):
        self.deliver_all()
        self.broker.kill()
        for _ in range(12):
            self.shoot_next_slot()
        self.keep_log()
        rows = list(read_log(self.logs[-1]))
        spoil_page_of(self.logs[-1], rows[-12])
        self.destroyed |= set(map(key_of, rows)) - set(map(key_of, salvage_logs(self.logs[-1:])))
        self.reboot(self.some(HOUR))
        self.broker.start()
        self.deliver_all()

    def fault_card_restored_with_no_network(self):
        self.deliver_all()
        self.rig.stop()
        image = shutil.copytree(self.rig.data_dir, self.folder / "image")
        imaged_at = self.now
        self.reboot(TICK)
        self.live(self.some(24 * HOUR))
        self.deliver_all()
        self.keep_log()
        shutil.rmtree(self.rig.data_dir)
        image.rename(self.rig.data_dir)
        self.lived_twice.update(self.schedule.between(imaged_at, self.now + TICK))
        self.broker.kill()
        self.reboot(self.some(HOUR))
        self.live(self.some(48 * HOUR))
        self.broker.start()

    def fault_card_moved_to_a_spare_pi(self):
        self.deliver_all()
        self.broker.kill()
        self.live(self.some(24 * HOUR))
        self.rig.stop()
        self.serial = f"pi-{self.chance.random()}"
        self.rig = self.new_rig(self.rig.clock)
        self.reboot(self.some(HOUR))
        self.broker.start()

    def fault_witty_pi_sets_the_clock_after_the_shot(self):
        self.shoot_next_slot()
        self.reboot(HOUR + self.some(12 * HOUR), ClockState.RTC)
        self.rig.daemon.shoot_now()
        self.rig.clock.set(self.now, ClockState.RTC)
        self.rig.settle()

    def fault_power_cut(self):
        stage = self.chance.choice(
            [(local, "write_atomically"), (local, "assess"), (store.Store, "_record")]
        )
        with patch.object(*stage, raising(PowerCut)), suppress(PowerCut):
            self.live(24 * HOUR)
        self.reboot(self.some(30 * HOUR))

    def fault_boot_unsynced(self):
        self.reboot(self.some(12 * HOUR), ClockState.UNSYNCED)
        self.live(self.some(8 * HOUR))
        if self.chance.random() < 0.7:
            self.rig.clock.set(self.now)
        else:
            self.reboot(self.some(HOUR))

    def fault_clock_years_ahead(self):
        self.rig.clock.set(self.now + timedelta(days=3650))
        self.live(self.some(3 * HOUR))
        self.rig.clock.set(self.now)

    def fault_clock_an_hour_back(self):
        self.lived_twice.update(self.schedule.between(self.now - HOUR, self.now))
        self.rig.clock.set(self.now - HOUR)
        self.live(self.some(3 * HOUR))
        self.rig.clock.set(self.now)

    def fault_broker_down(self):
        self.broker.kill()
        self.live(self.some(48 * HOUR))
        self.broker.start()

    def fault_hub_down(self):
        self.stop_hub()
        self.live(self.some(48 * HOUR))
        self.start_hub()

    def fault_hub_locked(self):
        self.deliver_all()
        with closing(sqlite3.connect(self.folder / "hub" / DATABASE_NAME, timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            self.shoot_next_slot()
            self.expect_on_page("locked", "/morning", "close the other program")

    def fault_hub_full(self):
        self.deliver_all()
        wait_until(lambda: self.page("/morning"))
        limits = resource.prlimit(self.hub.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.hub.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        self.shoot_next_slot()
        self.expect_on_page("full", "/morning", "disk is full")
        resource.prlimit(self.hub.pid, resource.RLIMIT_FSIZE, limits)

    def fault_hub_damaged_and_restored(self):
        self.deliver_all()
        hub, backup = self.folder / "hub", self.folder / "backup"
        subprocess.run(self.hub_command("backup", backup), check=True, capture_output=True)
        self.live(self.some(24 * HOUR))
        self.stop_hub()
        with closing(sqlite3.connect(hub / DATABASE_NAME)) as database:
            query = "SELECT rootpage FROM sqlite_master WHERE name = 'readings'"
            [(page,)] = database.execute(query)
        with (hub / DATABASE_NAME).open("r+b") as file:
            file.seek((page - 1) * 4096)
            file.write(b"\xff" * 4096)
        refused = subprocess.run(self.hub_command("backup", hub / "copy"), capture_output=True)
        self.unnoticed["damaged"] += b"is damaged" not in refused.stderr or not refused.returncode
        shutil.rmtree(hub)
        backup.rename(hub)
        self.start_hub()
        self.deliver_all()

    def fault_another_camera_reports_nonsense(self):
        self.deliver_all()
        stranger = Client(self.broker.url)
        for _ in range(50):
            streams = {f"{self.chance.getrandbits(32):x}": 5 for _ in range(40)}
            message = encode(status(camera="odd", streams=streams, health=Health(backlog=7)))
            absurd = message.replace(b'"backlog":7', b'"backlog":' + b"9" * 400)
            stranger.publish(f"plotcam/{FIELD}/odd/status", absurd)
        self.expect_on_page("nonsense", "/cameras", ">odd<")
        stranger.link.stop()

    def rows(self):
        for log in self.logs:
            yield from read_log(log)

    def rows_at_hub(self):
        command = self.hub_command("export", "readings")
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as export:
            yield from csv.DictReader(export.stdout)

    def catch_up(self, patience_s=120):
        """Return the rows that the hub does not hold exactly once."""
        deadline = time.monotonic() + patience_s
        while True:
            assert self.hub.poll() is None, (self.folder / "hub.log").read_text()
            self.talk(1)
            logged = Counter({key_of(row) for row in self.rows()} - self.destroyed)
            held = Counter(
                (row["stream"], int(row["seq"]), row["capture"]) for row in self.rows_at_hub()
            )
            wrong = sorted((logged - held) + (held - logged))
            if not wrong or time.monotonic() > deadline:
                return wrong
