"""A real daemon with a fake camera and a simulated clock."""

import sys
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cache

import msgspec
import numpy as np

from plotcam.camera.config import parse_config
from plotcam.camera.daemon import Daemon
from plotcam.camera.host.clock import SimulatedClock
from plotcam.camera.worker.local import LocalWorker
from plotcam.core.camera_folder import LOG_NAME, read_log
from plotcam.core.images import encode_jpeg
from plotcam.core.protocol.reading import Reading
from plotcam.wilt.synthetic import draw_canopy

MORNING = datetime(2026, 8, 13, 14, tzinfo=UTC)  # 10:00 in the field
SLOT = timedelta(minutes=15)
STATION = {
    "field": "sandhills",
    "camera": "cam-07",
    "plot": "11-46",
    "latitude": 35.18,
    "longitude": -79.68,
    "timezone": "America/New_York",
}
TOPICS = "plotcam/sandhills/cam-07"
TWO_VIEWS = [{"plot": "101", "region": [0, 0, 0.5, 1]}, {"plot": "102", "region": [0.5, 0, 1, 1]}]
NIGHT = np.full((480, 640, 3), 3, np.uint8)


@cache
def canopy(number):
    return draw_canopy(1.0, seed=1, moment=number)


def changing_canopy(job):
    return canopy(job.number % 4)


def two_canopies(job):
    return np.hstack([canopy(2 * job.number % 4), canopy((2 * job.number + 1) % 4)])


def make_config(folder, **tables):
    return parse_config({**tables, "station": STATION | tables.get("station", {})}, folder)


def write_config(folder, **tables):
    """A config for the real command, which replays three frames, one each second."""
    (folder / "frames").mkdir(exist_ok=True)
    for number in range(3):
        (folder / "frames" / f"{number}.jpg").write_bytes(encode_jpeg(canopy(number)))
    defaults = {
        "station": STATION,
        "capture": {"source": "replay:frames", "interval_s": 1, "daylight_only": False},
    }
    lines = []
    for name in defaults | tables:
        keys = defaults.get(name, {}) | tables.get(name, {})
        lines += [
            f"[{name}]",
            *(f"{k} = {msgspec.json.encode(v).decode()}" for k, v in keys.items()),
        ]
    (folder / "camera.toml").write_text("\n".join(lines))
    return folder / "camera.toml"


def child_command(fault):
    """The real child process, which runs `fault` first."""
    start = "from plotcam.camera.worker import __main__, local, sources"
    serve = "__main__.serve(local.LocalWorker(sources.grab))"
    return [sys.executable, "-c", f"{start}\n{fault}\n{serve}"]


def readings_of(client):
    return [msgspec.json.decode(payload, type=Reading) for payload in client.payloads("reading")]


def spoil_page_of(log, row):
    """Overwrite the 4 KB page that holds a row, as a failing card does."""
    content = bytearray(log.read_bytes())
    start = content.rindex(msgspec.json.encode(row)) // 4096 * 4096
    content[start : start + 4096] = b"\xff" * 4096
    log.write_bytes(content)


def accounts(rows, schedule):
    """How many captures account for each slot, by the last row of each."""
    counts = Counter()
    for row in {row.capture: row for row in rows}.values():
        if row.until:
            counts.update(schedule.between(row.slot, row.until + timedelta(seconds=1)))
        elif row.slot:
            counts[row.slot] += 1
    return counts


def assert_unbroken(rows, schedule):
    """Every slot from the first to the last is accounted for exactly once."""
    counts = accounts(rows, schedule)
    slots = schedule.between(min(counts), max(counts) + timedelta(seconds=1))
    assert counts == Counter(slots)


class Rig:
    def __init__(self, folder, *, camera=changing_canopy, worker=None, clock=None, **tables):
        self.config = make_config(folder, **tables)
        self.data_dir = self.config.station.data_dir
        self.clock = clock or SimulatedClock(MORNING - timedelta(seconds=1))
        self.camera = camera
        self.worker = worker or LocalWorker(lambda job: self.camera(job))
        self.daemon = None

    def start(self):
        self.daemon = Daemon(self.config, self.clock, self.worker)
        return self

    def stop(self):
        if self.daemon:
            self.daemon.close()
        self.daemon = None

    def restart(self):
        self.stop()
        return self.start()

    def shoot(self, slots=1):
        for _ in range(slots):
            self.clock.advance_to(self.daemon.ledger.next_slot())
            self.settle()
        return self

    def wait(self, span, step_s=300):
        """Let time pass as it does for the service, which looks up every so often."""
        for _ in range(int(span.total_seconds()) // step_s):
            self.clock.advance(step_s)
            self.settle()

    def settle(self):
        self.daemon.step()
        while self.daemon.idle_s() <= 0:
            self.daemon.step()

    def until(self, condition):
        """Let the daemon talk, on a clock that stands still, until `condition()` is true."""
        deadline = time.monotonic() + 60
        self.daemon.communicate()
        while not (value := condition()):
            assert time.monotonic() < deadline
            self.daemon.bell.wait(0.02)
            self.daemon.communicate()
        return value

    def deliver(self):
        self.until(lambda: self.daemon.uplink.is_idle)
        return self

    @property
    def rows(self):
        return list(read_log(self.data_dir / LOG_NAME))

    @property
    def qualities(self):
        return [row.quality for row in self.rows]

    @property
    def frames(self):
        return sorted(self.data_dir.glob("frames/*/*"))
