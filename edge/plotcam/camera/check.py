"""`plotcam check`: try each thing that a slot depends on, and say what is wrong with it.

It writes no reading and takes no lock, so it can run beside the daemon.
"""

import os
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from enum import StrEnum
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple

from plotcam.camera.config import Config
from plotcam.camera.host import board, power
from plotcam.camera.host.clock import Clock
from plotcam.camera.record.frames import Frames
from plotcam.camera.rollout.installed import FOLDER_NAME, InstalledModels
from plotcam.camera.rollout.settings import HubSettings
from plotcam.camera.worker.jobs import Assess, SelfTest, Still, Worker
from plotcam.core.advice import explained
from plotcam.core.camera_folder import LOG_NAME, read_log
from plotcam.core.errors import PlotcamError
from plotcam.core.frame_size import FRAME_HEIGHT, FRAME_WIDTH
from plotcam.core.protocol.link import Acknowledged, Connected, Disconnected, Event, Link
from plotcam.core.protocol.messages import HOT_C, encode
from plotcam.core.protocol.reading import ClockState
from plotcam.core.protocol.settings import Settings
from plotcam.core.protocol.topics import Kind, Topic
from plotcam.core.quality import OK

_BROKER_WAIT_S = 15
_MAX_ZONE_OFF_SUN_H = 4  # western China is 3 ahead


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


class Finding(NamedTuple):
    check: str
    result: Verdict
    detail: str


Outcome = tuple[Verdict, str]


class Checkup:
    def __init__(self, config: Config, clock: Clock, worker: Worker) -> None:
        self._settings = HubSettings(config)
        self._config, self._clock, self._worker = self._settings.config, clock, worker
        self._working_model: SelfTest | None = None

    def run(self) -> Iterator[Finding]:
        checks: dict[str, Callable[[], Outcome]] = {
            "camera": self._camera,
            "model": self._model,
            "frame": self._frame,
            "clock": self._time,
            "disk": self._disk,
            "power": self._power,
            "broker": self._broker,
        }
        if (values := self._settings.values) != Settings():
            yield Finding("settings", Verdict.OK, f"the hub has set {encode(values).decode()}")
        with tempfile.TemporaryDirectory() as scratch:
            count = len(self._config.capture.views) or 1
            self._frames = [Path(scratch, f"{number}.jpg") for number in range(count)]
            try:
                for name, check in checks.items():
                    try:
                        yield Finding(name, *check())
                    except (PlotcamError, OSError) as error:
                        yield Finding(name, Verdict.FAILED, str(error))
            finally:
                self._worker.rest()

    def _camera(self) -> Outcome:
        capture, started = self._config.capture, time.monotonic()
        still = self._worker.shoot(capture.shot(self._frames, self._clock.now(), number=0))
        kind = capture.source.partition(":")[0]  # the rest may hold a password
        detail = f"{kind} gave a frame in {time.monotonic() - started:.1f} s"
        if doubts := list(_doubts_about_views(self._config, still)):
            return Verdict.WARNING, "; ".join([detail, *doubts])
        return Verdict.OK, detail

    def _model(self) -> Outcome:
        path = (
            InstalledModels(self._config.station.data_dir / FOLDER_NAME).path()
            or self._config.model.file
        )
        job = SelfTest(str(path) if path else None)
        model_id = self._worker.self_test(job)
        self._working_model = job
        return Verdict.OK, f"{model_id} passed its self-test"

    def _frame(self) -> Outcome:
        if not (self._working_model and all(map(Path.exists, self._frames))):
            return Verdict.WARNING, "none could be scored"
        capture, model_path = self._config.capture, self._working_model.model_path
        region = None if capture.views else capture.region
        names = [f"plot {view.plot}: " for view in capture.views] or [""]
        verdict, details = Verdict.OK, []
        for name, path in zip(names, self._frames, strict=True):
            job = Assess(path=str(path), model_path=model_path, region=region)
            frame = self._worker.assess(job).fields
            if frame["quality"] == OK:
                cover = f"{frame['cover_pct']:.0f} % canopy cover"
                details.append(f"{name}wilt {frame['wilt']:.2f}, with {cover}")
            else:
                verdict = Verdict.WARNING
                details.append(f"{name}it would be rejected as {explained(frame['quality'])}")
        return verdict, "; ".join(details)

    def _time(self) -> Outcome:
        schedule, now, state = self._config.schedule, self._clock.now(), self._clock.state()
        local = now.astimezone(schedule.zone)
        shown = f"{local.isoformat(timespec='seconds')}, {state}"
        if state == ClockState.UNSYNCED:
            return Verdict.WARNING, f"{shown}: frames get no slot until it syncs"
        zone_h = (local.utcoffset() or timedelta()) / timedelta(hours=1)
        ahead_of_sun_h = (zone_h - schedule.longitude / 15 + 12) % 24 - 12
        if abs(ahead_of_sun_h) > _MAX_ZONE_OFF_SUN_H and schedule.daylight_only:
            return Verdict.WARNING, f"{shown}: longitude and timezone disagree (west is negative)"
        if not (slot := schedule.after(now)):
            return Verdict.FAILED, f"{shown}: the sun is down at every slot of the coming year"
        return Verdict.OK, f"{shown}; next slot {slot.astimezone(schedule.zone).isoformat()}"

    def _disk(self) -> Outcome:
        data_dir = self._config.station.data_dir
        # A check changes nothing, so a folder that is missing is not made.
        nearest = next(filter(Path.exists, (data_dir, *data_dir.parents)))
        with tempfile.TemporaryFile(dir=nearest) as probe:
            probe.write(b"plotcam")
            probe.flush()
            os.fsync(probe.fileno())
        frames = Frames(nearest, self._clock, self._config.storage.keep_free_mb)
        log_path = data_dir / LOG_NAME
        rows = sum(1 for _ in read_log(log_path)) if log_path.exists() else 0
        detail = f"{frames.free_mb():,} MB free and {rows:,} rows in {data_dir}"
        if frames.is_low():
            return Verdict.WARNING, f"{detail}: the oldest frames will have to go"
        return Verdict.OK, detail

    def _power(self) -> Outcome:
        alarm = board.ROOT / power.WAKE_ALARM
        if self._config.power.wake_alarm and not alarm.exists():
            return Verdict.FAILED, f"power.wake_alarm is set, but there is no {alarm}"
        if board.undervoltage():
            return Verdict.WARNING, "the supply's voltage is too low"
        if (temp_c := board.cpu_temp_c()) is None:
            return Verdict.OK, "no sensors"
        return Verdict.WARNING if temp_c >= HOT_C else Verdict.OK, f"the CPU is at {temp_c} C"

    def _broker(self) -> Outcome:
        if not (broker := self._config.broker()):
            return Verdict.OK, "none is configured: readings stay on this camera"
        station = self._config.station
        topic = Topic(station.field, station.camera, Kind.READING)
        events: SimpleQueue[Event] = SimpleQueue()
        link = Link(broker, f"plotcam-check-{secrets.token_hex(4)}", events.put)
        link.start()
        try:
            refusal = _probe(link, events, topic)
        finally:
            link.stop()
        if refusal:
            return Verdict.FAILED, refusal
        if broker.protocol != "5":
            return Verdict.OK, f"{broker} let us in; MQTT 3.1.1 cannot show a denied topic"
        return Verdict.OK, f"{broker} takes {topic}"


def _doubts_about_views(config: Config, still: Still) -> Iterator[str]:
    capture = config.capture
    for view in capture.views:
        rows, columns = view.slices(still.height, still.width)
        width, height = columns.stop - columns.start, rows.stop - rows.start
        if height < FRAME_HEIGHT:
            yield (
                f"plot {view.plot} has {width}x{height} pixels, "
                f"which lose detail when enlarged to {FRAME_WIDTH}x{FRAME_HEIGHT}"
            )
    for key, value in {
        "station.plot": config.station.plot,
        "capture.region": capture.region,
    }.items():
        if value and capture.views:
            yield f"{key} does not apply to views"


def _probe(link: Link, events: SimpleQueue[Event], topic: Topic) -> str | None:
    """Publish an empty message, which is no reading, and return why that failed."""
    with suppress(Empty):
        while True:
            match events.get(timeout=_BROKER_WAIT_S):
                case Connected():
                    link.publish(topic, b"")
                case Disconnected(reason):
                    return reason
                case Acknowledged(refusal=refusal):
                    return refusal and f"the broker refused {topic}: {refusal}"
    return f"the broker did not answer in {_BROKER_WAIT_S} s"
