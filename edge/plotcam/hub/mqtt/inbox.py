"""Checking and storing a batch of MQTT messages, in one commit."""

import logging
from collections import Counter
from collections.abc import Iterable

from plotcam.core.protocol.link import Received
from plotcam.core.protocol.messages import (
    BadMessageError,
    FrameHeader,
    State,
    Status,
    decode,
    decode_frame,
)
from plotcam.core.protocol.reading import Reading
from plotcam.core.protocol.topics import TO_HUB, Kind, Topic
from plotcam.core.protocol.weather import Weather
from plotcam.hub.db.cameras import CameraKey, record_heard, record_status
from plotcam.hub.db.frames import PREVIEW, fail_frame, frame_state, store_frame
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import heir_of, record_latest
from plotcam.hub.times import HOUR_S, PLAUSIBLE_TIMES, epoch
from plotcam.hub.trial.weather import record_station_message

log = logging.getLogger(__name__)

_JPEG_START = b"\xff\xd8\xff"
_MAX_REASON_CHARS = 300


class _RefusedError(BadMessageError):
    """A message that is well formed, but not its sender's to send."""

    def __init__(self, counter: str, reason: str) -> None:
        super().__init__(reason)
        self.counter = counter


class _Batch:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.readings: list[Reading] = []
        self.relayed: list[tuple[Topic, Reading]] = []  # under another camera's name
        self.latest: list[Reading] = []
        self.statuses: list[tuple[Status, bool]] = []  # with whether it was retained
        self.frames: list[tuple[str, FrameHeader, bytes]] = []
        self.weather: list[Weather] = []

    def add(self, topic: Topic, message: Received) -> None:
        if topic.kind == Kind.FRAME:
            header, jpeg = decode_frame(message.payload)
            self._check_frame(topic, header, jpeg)
            self.frames.append((topic.camera, header, jpeg))
        elif topic.kind == Kind.WEATHER:
            weather = decode(message.payload, Weather)
            self._check_weather(topic, weather)
            self.weather.append(weather)
        elif topic.kind == Kind.STATUS:
            status = decode(message.payload, Status)
            _check_sender(topic, status)
            self.statuses.append((status, message.retained))
        else:
            reading = decode(message.payload, Reading)
            if topic.kind == Kind.READING and self._is_inherited(topic, reading):
                self.relayed.append((topic, reading))
                return
            _check_sender(topic, reading)
            (self.readings if topic.kind == Kind.READING else self.latest).append(reading)

    def _is_inherited(self, topic: Topic, reading: Reading) -> bool:
        """Whether the sender has claimed this reading's stream, earlier or in this batch."""
        if reading.field != topic.field or reading.camera == topic.camera:
            return False
        return heir_of(self._store, reading) == topic.camera or any(
            status.camera == topic.camera and reading.camera in status.inherited
            for status, _ in self.statuses
        )

    def _check_weather(self, topic: Topic, weather: Weather) -> None:
        if self._store.field not in (None, topic.field):
            raise _RefusedError("other fields' weather", f"this hub's field is {self._store.field}")
        if not PLAUSIBLE_TIMES.start <= epoch(weather.time) <= self._store.now_s() + HOUR_S:
            raise BadMessageError(f"the station's clock is wrong: it says {weather.time}")
        if not weather.values():
            raise BadMessageError("it holds no weather: check the names of its keys")

    def _check_frame(self, topic: Topic, header: FrameHeader, jpeg: bytes) -> None:
        """Unasked frames are not kept, or one camera could fill the disk."""
        state = frame_state(self._store, topic.camera, header.capture or PREVIEW).state
        if state == "absent" or self._store.field not in (None, topic.field):
            raise _RefusedError("unasked frames", "nobody asked for this frame")
        if not header.error and not jpeg.startswith(_JPEG_START):
            raise BadMessageError("the frame is not a JPEG")


def take_messages(
    store: Store, messages: Iterable[Received], *, are_prompt: bool
) -> set[CameraKey]:
    """Store the sound ones and count the rest. Return the cameras that they came from.

    `are_prompt` says that they cannot have been waiting at the broker for long.
    """
    batch = _Batch(store)
    senders: set[CameraKey] = set()
    live: set[CameraKey] = set()
    refused, reason = Counter[str](), None
    for message in messages:
        if not message.payload:  # a retained message was cleared, or `plotcam check` tried the ACL
            continue
        try:
            topic = _incoming_topic(message.topic)
            batch.add(topic, message)
        except BadMessageError as error:
            refused[getattr(error, "counter", "malformed")] += 1
            reason = f"{message.topic[:120]!r}: {error}"[:_MAX_REASON_CHARS]
            continue
        if topic.kind == Kind.WEATHER:  # a station is no camera
            continue
        senders.add(topic[:2])
        if not message.retained and topic.kind != Kind.STATUS:
            live.add(topic[:2])
    with store.writing():
        _store_batch(store, batch, live, are_prompt)
        for name, count in refused.items():
            store.count(name, count)
        if reason:
            _note_refusal(store, reason)
    return senders


def _store_batch(store: Store, batch: _Batch, live: set[CameraKey], are_prompt: bool) -> None:
    _store_readings(store, batch.readings)
    for reading in batch.latest:
        record_latest(store, reading)
    for status, is_retained in batch.statuses:
        record_status(store, status, is_prompt=are_prompt and not is_retained)
        if not is_retained and status.state != State.LOST:
            live.add((status.field, status.camera))
    _store_relayed(store, batch.relayed)
    for camera, header, jpeg in batch.frames:
        capture = header.capture or PREVIEW
        if header.error:
            fail_frame(store, camera, capture, header.error[:_MAX_REASON_CHARS])
        elif frame_state(store, camera, capture).state != "held":
            store_frame(store, camera, capture, jpeg, views=header.views)
    for weather in batch.weather:
        store.count("impossible weather values", record_station_message(store, weather))
    record_heard(store, live)


def _store_readings(store: Store, readings: list[Reading]) -> None:
    tally = record_readings(store, readings)
    store.count("repeats", tally.repeats)
    store.count("clashes", tally.clashes)
    if tally.clashes:
        log.warning("%d readings clash: see 'plotcam hub export clashes'", tally.clashes)


def _store_relayed(store: Store, relayed: list[tuple[Topic, Reading]]) -> None:
    """After the statuses, whose claims to a stream may have been turned down."""
    rightful = [reading for topic, reading in relayed if heir_of(store, reading) == topic.camera]
    store.count("misaddressed", len(relayed) - len(rightful))
    _store_readings(store, rightful)


def _incoming_topic(text: str) -> Topic:
    topic = Topic.parse(text)
    if topic is None or topic.kind not in TO_HUB:
        raise BadMessageError("not a camera's or a station's topic")
    return topic


def _check_sender(topic: Topic, message: Reading | Status) -> None:
    """The broker's ACL holds a camera to its topics, and this holds it to its name."""
    if (message.field, message.camera) != topic[:2]:
        raise _RefusedError("misaddressed", f"it claims to be {message.field}/{message.camera}")


def _note_refusal(store: Store, reason: str) -> None:
    """Once a minute at most, so that junk cannot flood the log."""
    last = store.setting("last_refusal")
    if not last or abs(store.now_s() - last["at"]) >= 60:
        store.set_setting("last_refusal", {"at": store.now_s(), "reason": reason})
        log.warning("refused a message on %s", reason)
