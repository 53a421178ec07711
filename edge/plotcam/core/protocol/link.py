"""A self-healing MQTT connection that reports everything as events.

paho runs callbacks on its own thread and under its own locks, so they do nothing here but hand an
event to the owner, who acts on it from another thread.
"""

import logging
import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from plotcam.core.errors import PlotcamError

log = logging.getLogger(__name__)

_paho_log = logging.getLogger("paho")
# paho calls the end of every connection an error. Disconnected reports it, with the cause.
_paho_log.addFilter(lambda record: not str(record.msg).startswith("Client is not connected"))

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_S = 60
_MAX_RETRY_DELAY_S = 30
_STOP_WAIT_S = 2
_MAX_UNACKNOWLEDGED = 2000  # what a version 5 broker may send ahead of our acknowledgements


@dataclass(frozen=True)
class Broker:
    """Where a broker is and how to log in. The URL may hold the login."""

    url: str = field(repr=False)
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    protocol: Literal["5", "3.1.1"] = "5"

    def __post_init__(self) -> None:
        self.address()
        if (self.ca_file or self.cert_file) and not self.uses_tls:
            raise PlotcamError("certificates need an mqtts:// URL; mqtt:// is not encrypted")

    def __str__(self) -> str:
        return "{}:{}".format(*self.address())

    @property
    def uses_tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    def address(self) -> tuple[str, int]:
        with suppress(ValueError):
            parts = urlsplit(self.url)
            # Such as the rest of a password with a "/" in it, whose start would pass for the host.
            leftover = parts.path.strip("/") or parts.query or parts.fragment
            if parts.hostname and parts.scheme in _DEFAULT_PORTS and not leftover:
                host = parts.hostname.encode("idna").decode()  # raises what each lookup would
                return host, parts.port or _DEFAULT_PORTS[parts.scheme]
        raise PlotcamError(
            "a broker's URL looks like mqtt://host:1883 or mqtts://host:8883; "
            "in a password, write / ? # as %2F %3F %23"
        )

    def login(self) -> tuple[str | None, str | None]:
        parts = urlsplit(self.url)
        return (
            self.username or unquote(parts.username or "") or None,
            self.password or unquote(parts.password or "") or None,
        )

    def tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file)
        except OSError as error:
            files = filter(None, (self.ca_file, self.cert_file, self.key_file))
            raise PlotcamError(f"cannot load {', '.join(map(str, files))}: {error}") from error
        return context


class Connected(NamedTuple):
    """The broker let us in. Subscribe now: it may have forgotten us."""


class Disconnected(NamedTuple):
    """The connection failed, was refused or dropped. The link keeps trying."""

    reason: str
    refused: bool = False  # the network works, and the far end said no


class Acknowledged(NamedTuple):
    """The broker answered the publish or subscribe that returned `mid`."""

    mid: int
    refusal: str | None


class Received(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    mid: int
    qos: int


Event = Connected | Disconnected | Acknowledged | Received


class _Client(mqtt.Client):
    def loop_forever(
        self, timeout: float = 1.0, retry_first_connection: bool = False
    ) -> MQTTErrorCode:
        """paho's own ends its thread for good at any error but an OSError, and tells nobody."""
        while True:
            try:
                return super().loop_forever(timeout, retry_first_connection)
            except Exception:
                log.exception("the MQTT connection broke, and will be made again")
                if isinstance(connection := self.socket(), socket.socket):
                    with suppress(OSError):
                        connection.shutdown(socket.SHUT_RDWR)
                time.sleep(1)


class Link:
    """One client of one broker. Everything goes at QoS 1.

    `on_event` must only enqueue. With `session_expiry_s` the broker queues for us while we are
    away, and each Received must be passed to `acknowledge` once it is stored or rejected.
    """

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        on_event: Callable[[Event], object],
        *,
        session_expiry_s: int = 0,
    ) -> None:
        self._broker = broker
        self._on_event = on_event
        self._session_expiry_s = session_expiry_s
        self._is_v5 = broker.protocol == "5"
        self._was_refused = False
        client = self._client = _Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if self._is_v5 else not session_expiry_s,
            protocol=mqtt.MQTTv5 if self._is_v5 else mqtt.MQTTv311,
            manual_ack=bool(session_expiry_s),
        )
        client.suppress_exceptions = True  # or one bad callback ends the network thread unseen
        client.enable_logger(_paho_log)
        client.reconnect_delay_set(1, _MAX_RETRY_DELAY_S)
        client.username_pw_set(*broker.login())
        if broker.uses_tls:
            client.tls_set_context(broker.tls_context())
        client.on_socket_open = _send_without_delay
        client.on_connect = self._on_connect
        client.on_connect_fail = self._on_connect_fail
        client.on_disconnect = self._on_disconnect
        client.on_publish = lambda _c, _u, mid, code, _p: self._on_answer(mid, code)
        client.on_subscribe = lambda _c, _u, mid, codes, _p: self._on_answer(mid, *codes)
        client.on_message = self._on_message

    def hurry(self) -> None:
        """Try to connect every second, for a program that will not be running for long."""
        self._client.reconnect_delay_set(1, 1)

    def set_will(self, topic: object, payload: bytes) -> None:
        """Retain `payload` if a later connection drops without `stop`."""
        self._client.will_set(str(topic), payload, qos=1, retain=True)

    def start(self) -> None:
        """Connect in the background, and again whenever the connection drops."""
        options: dict[str, Any] = {}
        if self._is_v5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = self._session_expiry_s
            properties.ReceiveMaximum = _MAX_UNACKNOWLEDGED
            options = {"clean_start": not self._session_expiry_s, "properties": properties}
        self._client.connect_async(*self._broker.address(), _KEEPALIVE_S, **options)
        self._client.loop_start()

    def stop(self) -> None:
        """Say goodbye. A name lookup that hangs, or a dead connection, is not waited for."""
        is_open = self._client.disconnect() == MQTTErrorCode.MQTT_ERR_SUCCESS
        stopping = threading.Thread(target=self._end_thread, daemon=True)
        stopping.start()
        stopping.join(_STOP_WAIT_S if is_open else 0)

    def publish(self, topic: object, payload: bytes, *, retain: bool = False) -> int:
        """Return the id that Acknowledged will carry.

        paho keeps the message across reconnections until the broker answers, so never repeat one
        that is still pending, and keep few pending.
        """
        return self._client.publish(str(topic), payload, qos=1, retain=retain).mid

    def subscribe(self, *topics: object) -> int | None:
        """Return the id that Acknowledged will carry, or None while disconnected."""
        return self._client.subscribe([(str(topic), 1) for topic in topics])[1]

    def unsubscribe(self, topic: object) -> None:
        self._client.unsubscribe(str(topic))

    def acknowledge(self, message: Received) -> None:
        self._client.ack(message.mid, message.qos)

    def _end_thread(self) -> None:
        with suppress(AttributeError):  # paho's, when the thread ends just as it is joined
            self._client.loop_stop()

    def _on_connect(self, _c: object, _u: object, _f: object, code: ReasonCode, _p: object) -> None:
        self._was_refused = code.is_failure
        if code.is_failure:
            self._on_event(Disconnected(f"{self._broker} refused the connection: {code}", True))
        else:
            self._on_event(Connected())

    def _on_connect_fail(self, _c: object, _u: object) -> None:
        # paho passes no cause, but calls this while it handles the exception.
        error = sys.exception()
        refused = isinstance(error, ConnectionRefusedError | ssl.SSLCertVerificationError)
        self._on_event(Disconnected(f"cannot reach {self._broker}: {error}", refused))

    def _on_disconnect(
        self, _c: object, _u: object, _f: object, code: ReasonCode, _p: object
    ) -> None:
        if not self._was_refused:  # paho calls that end a protocol error, which hides the cause
            self._on_event(Disconnected(f"the connection to {self._broker} ended: {code}"))
        self._was_refused = False

    def _on_message(self, _c: object, _u: object, message: mqtt.MQTTMessage) -> None:
        payload = bytes(message.payload)
        self._on_event(Received(message.topic, payload, message.retain, message.mid, message.qos))

    def _on_answer(self, mid: int, *codes: ReasonCode) -> None:
        refusal = next((str(code) for code in codes if code.is_failure), None)
        self._on_event(Acknowledged(mid, refusal))


def _send_without_delay(_client: object, _userdata: object, connection: Any) -> None:
    """Nagle's algorithm would add 40 ms to each exchange of small packets."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
