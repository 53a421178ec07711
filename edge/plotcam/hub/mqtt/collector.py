"""The hub's connection: take what has arrived, commit it, and only then acknowledge it."""

import logging
import queue
import secrets
import time
from contextlib import suppress

from plotcam.core.protocol.link import (
    Acknowledged,
    Broker,
    Connected,
    Disconnected,
    Event,
    Link,
    Received,
)
from plotcam.core.protocol.messages import MAX_FRAME_BYTES
from plotcam.core.protocol.topics import TO_HUB, Topic
from plotcam.hub.db.cameras import CameraKey
from plotcam.hub.db.recording import BATCH_READINGS
from plotcam.hub.db.store import Store, is_store_fault
from plotcam.hub.live import NO_LINK, LinkState, LiveState
from plotcam.hub.mqtt.inbox import take_messages
from plotcam.hub.mqtt.publisher import Publisher

log = logging.getLogger(__name__)

SESSION_EXPIRY_S = 30 * 86_400

_TICK_S = 0.1
_BACKLOG_S = 120  # after connecting, what the broker queued for us may still be arriving
_MAX_QUEUED = 20_000
_BUSY_BATCH = 200


class Collector:
    """Call `step` from one thread, again and again, between `start` and `stop`."""

    def __init__(
        self, store: Store, broker: Broker, live: LiveState, field: str | None = None
    ) -> None:
        self._store, self._broker, self._live = store, broker, live
        self._topics = [Topic(field or "+", "+", kind) for kind in TO_HUB]
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._link = Link(
            broker, _client_id(store, field), self._enqueue, session_expiry_s=SESSION_EXPIRY_S
        )
        self._publisher = Publisher(store, self._link)
        self._unstored: list[Received] = []
        self._subscription: int | None = None
        self._connected_at_s: float | None = None
        self._busy_at_s = float("-inf")

    @property
    def is_catching_up(self) -> bool:
        return time.monotonic() - self._busy_at_s < 1

    def start(self) -> None:
        self._live.link = LinkState(str(self._broker))
        self._link.start()

    def stop(self) -> None:
        self._link.stop()
        self._live.link = NO_LINK

    def step(self) -> None:
        """If the store fails, the messages stay here, unacknowledged, for the next step."""
        if not self._unstored:
            self._take_events()
        if self._unstored:
            self._store_messages()
        if self._connected_at_s is not None:
            self._publisher.send(time.monotonic())

    def _enqueue(self, event: Event) -> None:
        if isinstance(event, Received):
            if not event.qos and self._events.qsize() > _MAX_QUEUED:
                return  # the broker paces QoS 1, but nothing paces QoS 0
            if len(event.payload) > MAX_FRAME_BYTES:
                event = event._replace(payload=event.payload[: MAX_FRAME_BYTES + 1])
        self._events.put(event)

    def _take_events(self) -> None:
        with suppress(queue.Empty):
            self._handle(self._events.get(timeout=_TICK_S))
            for _ in range(BATCH_READINGS - 1):
                self._handle(self._events.get_nowait())

    def _handle(self, event: Event) -> None:
        match event:
            case Received():
                self._unstored.append(event)
            case Connected():
                self._subscription = self._link.subscribe(*self._topics)
            case Disconnected(reason, refused):
                self._connected_at_s = None
                self._report(reason, is_refusal=refused)
            case Acknowledged(mid, refusal) if mid == self._subscription:
                self._on_subscribed(refusal)
            case Acknowledged():
                self._publisher.answered(event)

    def _on_subscribed(self, refusal: str | None) -> None:
        self._subscription = None
        if refusal:
            self._report(f"{self._broker} refused the subscription: {refusal}", is_refusal=True)
            return
        log.info("subscribed to %s at %s", self._topics[0], self._broker)
        self._live.link = LinkState(str(self._broker), is_up=True)
        self._connected_at_s = time.monotonic()
        self._publisher.connected(self._connected_at_s)
        self._live.subscribed.set()

    def _report(self, trouble: str, is_refusal: bool) -> None:
        """Keep an outage's first cause, unless a refusal comes: that says more than a hang-up."""
        if self._live.link.trouble is None or is_refusal:
            if trouble != self._live.link.trouble:
                log.error("%s", trouble)
            self._live.link = LinkState(str(self._broker), trouble=trouble)

    def _store_messages(self) -> None:
        since_s = self._connected_at_s
        are_prompt = since_s is not None and time.monotonic() - since_s > _BACKLOG_S
        senders = self._stored(self._unstored, are_prompt)
        now_s = time.monotonic()
        if len(self._unstored) >= _BUSY_BATCH:
            self._busy_at_s = now_s
        for message in self._unstored:
            self._link.acknowledge(message)
        self._unstored = []
        for camera in senders:
            self._publisher.wants.heard(camera, now_s)

    def _stored(self, messages: list[Received], are_prompt: bool) -> set[CameraKey]:
        """A fault of the disk may pass. Any other lies with a message: find it, and skip it."""
        try:
            return take_messages(self._store, messages, are_prompt=are_prompt)
        except Exception as error:
            if is_store_fault(error):
                raise
            if half := len(messages) // 2:
                first = self._stored(messages[:half], are_prompt)
                return first | self._stored(messages[half:], are_prompt)
            log.exception("skipped a message on %r", messages[0].topic)
            self._store.count("malformed")
            return set()


def _client_id(store: Store, field: str | None) -> str:
    """The same from run to run, so that the broker queues for us; another for other topics."""
    name = f"client_id {field or '+'}"
    with store.writing():
        if store.setting(name) is None:
            store.set_setting(name, f"plotcam-hub-{secrets.token_hex(5)}")
    return str(store.setting(name))
