"""The camera's side of the MQTT conversation. It acts only when the daemon calls `step`."""

import logging
from collections import deque
from collections.abc import Callable, Iterable
from queue import SimpleQueue

from plotcam.camera.config import Config
from plotcam.camera.host.board import default_camera_name
from plotcam.camera.host.clock import Clock
from plotcam.camera.record.frames import Frames
from plotcam.camera.record.recorder import Preview
from plotcam.camera.record.store import Store
from plotcam.camera.rollout.download import Downloader
from plotcam.camera.uplink import discovery
from plotcam.camera.uplink.outbox import Outbox
from plotcam.camera.uplink.status import Reporter
from plotcam.camera.worker.jobs import JobError
from plotcam.core.errors import PlotcamError
from plotcam.core.plot_views import Edges
from plotcam.core.protocol.link import Acknowledged, Connected, Disconnected, Event, Link, Received
from plotcam.core.protocol.messages import (
    FrameHeader,
    Request,
    State,
    Want,
    decode,
    encode,
    encode_frame,
)
from plotcam.core.protocol.reading import MAX_DETAIL_CHARS
from plotcam.core.protocol.topics import Kind, Topic

log = logging.getLogger(__name__)

MakeLink = Callable[[Callable[[Event], object]], Link]

_STATUS_AT_LEAST_EVERY_S = 3600


class Uplink:
    def __init__(
        self,
        config: Config,
        make_link: MakeLink,
        wake: Callable[[], object],
        *,
        clock: Clock,
        store: Store,
        frames: Frames,
        downloader: Downloader,
        reporter: Reporter,
        preview: Callable[[], Preview],
    ) -> None:
        self.config, self._clock, self._store, self._frames = config, clock, store, frames
        self._downloader, self._reporter = downloader, reporter
        self._preview, self._wake = preview, wake
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._link = make_link(self._enqueue)
        # A card that nobody renamed was moved. One with a new name is more likely a clone, whose
        # original sends those rows.
        was_moved = config.station.camera == default_camera_name()
        topic = self._topic(Kind.READING)
        self._outbox = Outbox(self._link, topic, store, clock, relays_unasked=was_moved)
        self._unanswered: dict[int, str] = {}  # the topic of each publish that is not a reading
        self._retained: dict[str, object] = {}  # a summary of each topic's last message
        self._request_id: str | None = None
        self._to_answer: deque[str | None] = deque()  # captures, and None for a preview
        self._complaints: set[str] = set()
        self.is_connected = False
        self.has_failed = False  # to connect, the last time that it tried
        self.was_refused = False
        self.heard_at_s = 0.0  # the uptime of the last word from the broker
        self.model_changed = False

    def start(self) -> None:
        self._set_will()
        self._link.start()

    def hurry(self) -> None:
        self._link.hurry()

    def stop(self) -> None:
        self._link.stop()

    @property
    def has_heard_hub(self) -> bool:
        """Retained messages come before the answer to anything published after subscribing."""
        return self.is_connected and str(self._topic(Kind.STATUS)) not in self._unanswered.values()

    @property
    def is_sending(self) -> bool:
        return self._outbox.is_sending

    @property
    def is_idle(self) -> bool:
        """Whether the broker has answered all that we have to say."""
        busy = self._unanswered or self.is_sending or self._to_answer or self._downloader.busy
        return self.is_connected and not busy

    def step(self) -> None:
        for _ in range(self._events.qsize()):
            event = self._events.get()
            try:
                self._take(event)
            except PlotcamError as error:
                log.warning("ignored a message: %s", error)
            except Exception:  # no message may stop the camera
                log.exception("could not handle %s", type(event).__name__)
        if self.is_connected:
            self._publish_discovery()
            self._outbox.send()
            self._publish_latest()
            self._answer_request()
            # Held back so that it announces no row ahead of its arrival, unless it is the last.
            if not self.is_sending or self._reporter.is_leaving:
                self._publish_status()

    def _enqueue(self, event: Event) -> None:
        self._events.put(event)
        self._wake()

    def _take(self, event: Event) -> None:
        match event:
            case Connected():
                self._on_connected()
            case Disconnected(reason, refused):
                self.is_connected, self.has_failed = False, True
                self.was_refused |= refused
                self._complain(reason)
            case Acknowledged(mid, refusal):
                self._outbox.take_answer(event)
                if (topic := self._unanswered.pop(mid, None)) and refusal:
                    self._complain(f"the broker refused {topic}: {refusal}")
            case Received():
                self._on_message(event)
        if self.is_connected:
            self.heard_at_s = self._clock.uptime_s()

    def _on_connected(self) -> None:
        log.info("connected to the broker")
        self.is_connected, self.has_failed, self.was_refused = True, False, False
        self._complaints.clear()
        self._retained.clear()  # the broker may have lost what it retained
        self._outbox.retry_now()
        self._downloader.on_connected(self._link)
        self._link.subscribe(self._topic(Kind.WANT), self._topic(Kind.REQUEST))
        self._publish_status()

    def _publish_discovery(self) -> None:
        config = self.config
        if config.mqtt and config.mqtt.home_assistant:
            self._retain_if_changed(
                discovery.topic(config.station), config.capture, lambda: [discovery.message(config)]
            )

    def _on_message(self, message: Received) -> None:
        if message.topic == str(self._topic(Kind.WANT)):
            self._outbox.take_want(decode(message.payload or b"{}", Want))
        elif message.topic != str(self._topic(Kind.REQUEST)):
            self.model_changed |= self._downloader.on_message(self._link, message)
        elif message.payload:
            request = decode(message.payload, Request)
            if request.id not in (self._request_id, self._store.progress.answered_request):
                self._request_id = request.id
                self._to_answer = deque([*[None] * request.preview, *request.captures])

    def _answer_request(self) -> None:
        """One frame at a time, so that readings are not held up behind them."""
        topic = str(self._topic(Kind.FRAME))
        if not self._request_id or topic in self._unanswered.values():
            return
        if self._to_answer:
            message = self._frame_message(self._request_id, self._to_answer.popleft())
            self._unanswered[self._link.publish(topic, message)] = topic
        else:
            self._store.progress.answered_request = self._request_id

    def _frame_message(self, request: str, capture: str | None) -> bytes:
        views: dict[str, Edges] = {}
        try:
            if capture is None:
                taken_at, (jpeg, views) = self._clock.now().replace(microsecond=0), self._preview()
            elif (path := self._frames.find(capture)) and (rows := self._store.history(capture)):
                taken_at, jpeg = rows[-1].reading.taken_at, path.read_bytes()
            else:
                raise FileNotFoundError("the camera does not hold that frame")
        except (JobError, OSError) as error:
            reason = str(error)[:MAX_DETAIL_CHARS]
            return encode_frame(FrameHeader(request=request, capture=capture, error=reason))
        header = FrameHeader(request=request, capture=capture, taken_at=taken_at, views=views)
        return encode_frame(header, jpeg)

    def _publish_latest(self) -> None:
        """Each view of the newest still in turn. The broker retains the last."""
        rows = self._store.newest_frames(len(self.config.capture.views) or 1)
        readings = [
            row.reading
            for row in rows
            if row.reading.taken_at == rows[-1].reading.taken_at and self._store.is_own(row.reading)
        ]
        if readings:
            self._retain_if_changed(
                self._topic(Kind.LATEST), readings[-1].capture, lambda: map(encode, readings)
            )

    def _publish_status(self) -> None:
        outbox, hour = self._outbox, self._clock.uptime_s() // _STATUS_AT_LEAST_EVERY_S
        outline = self._reporter.outline(outbox.gone, known_to_hub=outbox.want.streams)
        self._retain_if_changed(
            self._topic(Kind.STATUS), (outline, hour), lambda: [self._reporter.full(outline)]
        )

    def _set_will(self) -> None:
        will = self._reporter.full(self._reporter.outline({}, ()), State.LOST)
        self._link.set_will(self._topic(Kind.STATUS), will)

    def _retain_if_changed(
        self, topic: object, summary: object, payloads: Callable[[], Iterable[bytes]]
    ) -> None:
        """Publish unless `summary` is as before. It waits for the topic's last to be answered."""
        topic = str(topic)
        is_new = topic not in self._retained or self._retained[topic] != summary
        if is_new and topic not in self._unanswered.values():
            self._retained[topic] = summary
            for payload in payloads():
                self._unanswered[self._link.publish(topic, payload, retain=True)] = topic

    def _complain(self, reason: str) -> None:
        """Once per outage, not at every retry."""
        if reason not in self._complaints:
            self._complaints.add(reason)
            log.warning("%s", reason)

    def _topic(self, kind: Kind) -> Topic:
        return Topic(self.config.station.field, self.config.station.camera, kind)
