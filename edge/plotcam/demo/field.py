"""The demo's parts, wired as in a field: cameras, a broker, the hub, and one more subscriber."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from queue import Empty, SimpleQueue

from plotcam.camera.config import Config, parse_config
from plotcam.camera.simulation import SimulatedCamera, SimulatedField
from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.link import Acknowledged, Broker, Connected, Event, Link, Received
from plotcam.core.protocol.messages import decode
from plotcam.core.protocol.reading import Reading
from plotcam.core.protocol.topics import Kind, Topic
from plotcam.core.tables.write import csv_chunks
from plotcam.demo.broker import embedded_broker
from plotcam.demo.scene import FIELD, SANDHILLS, Scene
from plotcam.demo.season import SimulatedSeason
from plotcam.hub.db.frames import request_frames, waiting_frames
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import reading_count
from plotcam.hub.imports.plots import import_layout
from plotcam.hub.mqtt.publisher import CAPTURES_PER_REQUEST
from plotcam.hub.service import RunningHub, running_hub

READINGS = Topic(FIELD, "+", Kind.READING)

_PATIENCE_S = 60
_EARLIER_DAYS = 21
_DUSK = timedelta(minutes=20)


class Subscriber:
    """Any MQTT client: it knows the topic and nothing else of the field."""

    def __init__(self, broker: Broker) -> None:
        self.readings: dict[tuple[str, int], Reading] = {}
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._is_subscribed = False
        self.link = Link(broker, "plotcam-demo-subscriber", self._events.put)

    def start(self) -> None:
        self.link.start()
        self.listen_until(lambda: self._is_subscribed)

    def listen_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            try:
                event = self._events.get(timeout=_PATIENCE_S)
            except Empty:
                raise PlotcamError(f"the broker has been silent for {_PATIENCE_S} s") from None
            match event:
                case Connected():
                    self.link.subscribe(READINGS)
                case Acknowledged():
                    self._is_subscribed = True
                case Received():
                    reading = decode(event.payload, Reading)
                    self.readings[reading.stream, reading.seq] = reading


@dataclass(frozen=True)
class DemoField:
    scene: Scene
    slots: list[datetime]
    broker: Broker
    cameras: SimulatedField
    hub: RunningHub
    subscriber: Subscriber

    def run_day(self) -> Iterator[datetime]:
        """Yield each slot once it is shot. By the end, everyone has every reading."""
        for slot in self.cameras.run_until(self.slots[-1] + _DUSK):
            self._deliver()
            yield slot
        logged = self._deliver()
        deadline_s = time.monotonic() + _PATIENCE_S
        while (stored := reading_count(self.hub.store)) < logged:
            if time.monotonic() > deadline_s:
                raise PlotcamError(f"the hub has only {stored} of {logged} readings")
            time.sleep(0.05)
        self._write_earlier_weeks()
        self.hub.settle()

    def fetch_frames(self) -> None:
        """A few from each line's first plot, for the report and for the plots' time-lapses."""
        store, firsts = (
            self.hub.store,
            {row.get("genotype"): row["plot"] for row in self.scene.layout[::-1]},
        )
        wanted = self.slots[:: math.ceil(len(self.slots) / CAPTURES_PER_REQUEST)]
        with store.writing():  # at once, so that each camera gets one request
            for reading in self.subscriber.readings.values():
                if (
                    reading.plot in firsts.values()
                    and reading.slot in wanted
                    and not reading.missed
                ):
                    request_frames(store, reading.camera, [reading.capture])
        deadline_s = time.monotonic() + _PATIENCE_S
        self.cameras.serve(lambda: not waiting_frames(store) or time.monotonic() > deadline_s)

    def _deliver(self) -> int:
        """Wait until the subscriber has every reading so far, and return how many that is."""
        self.cameras.deliver()
        logged = sum(sum(daemon.store.streams.values()) for daemon in self.cameras.daemons)
        self.subscriber.listen_until(lambda: len(self.subscriber.readings) >= logged)
        return logged

    def _write_earlier_weeks(self) -> None:
        models = {reading.model for reading in self.subscriber.readings.values()} - {None}
        if self.scene.earlier and models:
            SimulatedSeason(
                self.scene.earlier,
                last_day=self.scene.day - timedelta(days=1),
                days=_EARLIER_DAYS,
                model=str(models.pop()),
                watered_days=(0, 4, 8),
                storm_days=(13,),
                slots_apart=2,
            ).write(self.hub.store)

    def serve(self) -> None:
        """Keep the cameras answering the hub's requests for frames, until interrupted."""
        self.cameras.serve(lambda: False)


@contextmanager
def demo_field(scene: Scene, folder: Path, port: int = 0) -> Iterator[DemoField]:
    slots = list(SANDHILLS.on(scene.day))
    with ExitStack() as stack:
        broker = stack.enter_context(embedded_broker())
        subscriber = Subscriber(broker)
        stack.callback(subscriber.link.stop)
        subscriber.start()
        cameras = [
            SimulatedCamera(_config(f"cam-{number:02}", plot, broker, folder), view)
            for number, (plot, view) in enumerate(scene.views.items(), 1)
        ]
        field = stack.enter_context(SimulatedField(cameras, slots[0]))
        store = stack.enter_context(Store(folder / "hub", field.clock.now))
        import_layout(store, _write_layout(scene, folder / "layout.csv"))
        hub = stack.enter_context(running_hub(store, broker, port=port))
        if not hub.live.subscribed.wait(_PATIENCE_S):
            raise PlotcamError(f"the hub could not subscribe at {broker}")
        yield DemoField(scene, slots, broker, field, hub, subscriber)


def _config(camera: str, plot: str, broker: Broker, folder: Path) -> Config:
    station = {
        "field": FIELD,
        "camera": camera,
        "plot": plot,
        "latitude": SANDHILLS.latitude,
        "longitude": SANDHILLS.longitude,
        "timezone": SANDHILLS.timezone,
        "data_dir": camera,
    }
    mqtt = {"url": broker.url, "protocol": broker.protocol}
    return parse_config({"station": station, "mqtt": mqtt}, folder)


def _write_layout(scene: Scene, path: Path) -> Path:
    rows = (list(plot.values()) for plot in scene.layout)
    path.write_text("".join(csv_chunks(list(scene.layout[0]), rows)), "utf-8")
    return path
