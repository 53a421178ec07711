"""A season on a fast clock with seeded random faults, through Mosquitto to a real hub.

The daemon runs in this process with the real gate, model, SQLite and MQTT link. The camera, the
clock and the size of the card are made up. Afterwards every slot must be accounted for exactly
once, the hub must hold every row exactly once, and memory and descriptors must be flat. Needs
mosquitto and the dev extra.
"""

import argparse
import csv
import errno
import gc
import logging
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from plotcam.camera.host.clock import SimulatedClock
from plotcam.camera.record import recorder, store
from plotcam.camera.worker import local
from plotcam.core.camera_folder import LOG_NAME, read_log
from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.reading import ClockState
from tests.support.mosquitto import Mosquitto, free_port
from tests.support.rig import NIGHT, Rig, accounts, canopy, changing_canopy

PLOTCAM = [sys.executable, "-m", "plotcam.cli"]
START = datetime(2026, 6, 1, 4, 2, tzinfo=UTC)  # just after midnight in the field
TICK = timedelta(minutes=5)
HOUR = timedelta(hours=1)
FAULTS_PER_DAY = 2
CARD_BYTES = 30_000_000  # so small that it is full for most of the season
GROWTH_LIMIT_MB = 5


class PowerCut(BaseException):
    pass


def raising(kind):
    def fail(*_):
        raise kind("a made-up fault")

    return fail


class Season:
    """Each `fault_` method lets some time pass with one thing wrong, and then mends it."""

    def __init__(self, folder, seed):
        self.chance, self.now, self.folder = random.Random(seed), START, folder
        self.broker = Mosquitto(folder, "allow_anonymous true\nmax_queued_messages 10").start()
        self.rig = Rig(
            folder,
            camera=self.see,
            clock=SimulatedClock(START),
            mqtt={"url": self.broker.url},
        ).start()
        self.schedule = self.rig.config.schedule
        self.lived_twice = set()  # slots that a wrong clock went through again
        self.logs = [self.rig.data_dir / LOG_NAME]
        self.start_hub()

    def close(self):
        self.rig.stop()
        self.stop_hub()
        self.broker.kill()

    def start_hub(self):
        options = ["--data-dir", self.folder / "hub", "--mqtt", self.broker.url]
        command = [*PLOTCAM, "hub", "run", *options, "--port", str(free_port())]
        with (self.folder / "hub.log").open("w") as log:
            self.hub = subprocess.Popen(command, stdout=log, stderr=log)

    def stop_hub(self):
        self.hub.kill()
        self.hub.wait()

    def see(self, job):
        return changing_canopy(job) if self.schedule.sun_elevation_deg(self.now) > -3 else NIGHT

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

    def fault_camera_absent(self):
        self.while_(patch.object(self.rig, "camera", raising(PlotcamError)))

    def fault_camera_hangs(self):
        self.while_(patch.object(self.rig, "camera", raising(TimeoutError)))

    def fault_camera_frozen(self):
        self.while_(patch.object(self.rig, "camera", lambda _: canopy(0)))

    def fault_lens_covered(self):
        self.while_(patch.object(self.rig, "camera", lambda _: NIGHT))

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
        while not self.rig.daemon.ledger.due():
            self.now += TICK
            self.rig.clock.advance(TICK.total_seconds())
        self.rig.settle()
        assert not self.catch_up(), "the hub did not catch up"
        self.rig.stop()
        self.logs.insert(-1, self.folder / f"undamaged-{len(self.logs)}.db")
        shutil.copy(self.logs[-1], self.logs[-2])
        with self.logs[-1].open("r+b") as log:
            log.truncate(5000)
        self.reboot(self.some(HOUR))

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

    def rows(self):
        for log in self.logs:
            yield from read_log(log)

    def rows_at_hub(self):
        command = [*PLOTCAM, "hub", "export", "readings", "--data-dir", self.folder / "hub"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as export:
            return Counter(
                (row["stream"], int(row["seq"])) for row in csv.DictReader(export.stdout)
            )

    def catch_up(self, patience_s=120):
        """Return the number of rows that the hub does not hold exactly once."""
        deadline = time.monotonic() + patience_s
        while True:
            assert self.hub.poll() is None, (self.folder / "hub.log").read_text()
            pause = time.monotonic() + 1
            self.rig.until(lambda: time.monotonic() > pause)  # noqa: B023
            logged = Counter((row.stream, row.seq) for row in self.rows())
            held = self.rows_at_hub()
            wrong = (logged - held).total() + (held - logged).total()
            if not wrong or time.monotonic() > deadline:
                return wrong


def card_usage(data_dir):
    used = sum(
        frame.stat().st_size for day in data_dir.glob("frames/*") for frame in os.scandir(day)
    )
    return SimpleNamespace(total=CARD_BYTES, free=CARD_BYTES - used)


def footprint():
    gc.collect()
    process = psutil.Process()
    return process.memory_info().rss / 1e6, process.num_fds()


def run(season, days):
    end = START + timedelta(days=days)
    faults = [name for name in vars(Season) if name.startswith("fault_")]
    met, footprints, deck = Counter(), [], []
    season.live(12 * HOUR)
    while season.now < end:
        deck = deck or season.chance.sample(faults, len(faults))  # each comes before any repeats
        met[name := deck.pop()] += 1
        getattr(season, name)()
        season.live(season.some(48 * HOUR / FAULTS_PER_DAY))
        footprints.append(footprint())
    season.live(HOUR)
    not_at_hub = season.catch_up()

    rows = list(season.rows())
    counts = accounts(rows, season.schedule)
    slots = list(season.schedule.between(START, season.now))
    repeated = {slot for slot in slots if counts[slot] > 1}
    print(f"{days} days, {len(slots):,} slots, {len(rows):,} rows, {met.total()} faults")
    print("rows:", dict(Counter(row.quality for row in rows).most_common()))
    print(f"slots that a clock set back went through twice: {len(repeated & season.lived_twice)}")
    quarter = max(1, len(footprints) // 4)  # the first is for warming up
    early, late = (
        [sorted(column)[len(column) // 2] for column in zip(*part, strict=True)]
        for part in (footprints[quarter : 2 * quarter], footprints[-quarter:])
    )
    print(f"second quarter to last: {early[0]:.1f} to {late[0]:.1f} MB resident,", end=" ")
    print(f"{early[1]} to {late[1]} descriptors")
    return {
        "slots not accounted for": sum(not counts[slot] for slot in slots),
        "other slots accounted for twice": len(repeated - season.lived_twice),
        "rows not at the hub exactly once": not_at_hub,
        f"MB of growth past {GROWTH_LIMIT_MB}": max(0, round(late[0] - early[0] - GROWTH_LIMIT_MB)),
        "descriptors gained, besides the broker's socket": max(0, late[1] - early[1] - 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=120)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    logging.disable(logging.CRITICAL)
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.object(store, "_LOCK_WAIT_MS", 0),  # real waits, which a fast clock cannot shorten
        patch("plotcam.core.protocol.link._MAX_RETRY_DELAY_S", 1),
        patch.object(shutil, "disk_usage", card_usage),
        closing(Season(Path(scratch), options.seed)) as season,
    ):
        failures = run(season, options.days)
    for name, count in failures.items():
        print(f"{name}: {count} (target 0)")
    sys.exit(any(failures.values()))


if __name__ == "__main__":
    main()
