"""What the hub tells its cameras and any listener: wants, requests, offers, alerts and plots."""

import logging
import secrets
from typing import NamedTuple

from plotcam.core.protocol.link import Acknowledged, Link
from plotcam.core.protocol.messages import Request, encode
from plotcam.core.protocol.topics import Kind, Topic
from plotcam.hub.db.alerts import mark_sent, unsent_alerts
from plotcam.hub.db.cameras import cameras_called, cameras_on_broker
from plotcam.hub.db.frames import PREVIEW, lapse_requests, waiting_captures
from plotcam.hub.db.store import Store
from plotcam.hub.mqtt.offers import OfferPublisher
from plotcam.hub.mqtt.plot_states import PlotStatePublisher
from plotcam.hub.mqtt.wants import WantTimer

log = logging.getLogger(__name__)

CAPTURES_PER_REQUEST = 10  # fits 1 KB

_LOOK_EVERY_S = 0.25
_OFFER_EVERY_S = 1
_ASK_AGAIN_S = 600  # a broker may drop a frame, as it may a reading


class _Asked(NamedTuple):
    captures: set[str]
    waiting: set[str]  # all that was waiting then
    at_s: float


class Publisher:
    """Times are monotonic seconds."""

    def __init__(self, store: Store, link: Link) -> None:
        self._store, self._link = store, link
        self.wants = WantTimer(store)
        self._offers = OfferPublisher(store.data_dir)
        self._plot_states = PlotStatePublisher(store, link)
        self._asked: dict[str, _Asked] = {}
        self._alerts: dict[int, int] = {}  # the alert that each unanswered publish carries
        self._next_look_s = self._next_offer_s = self._next_lapse_s = 0.0
        self._refusal: str | None = None

    def connected(self, now_s: float) -> None:
        self.wants.connected(now_s)
        self._asked.clear()
        self._offers.reset()
        self._plot_states.connected(now_s)

    def answered(self, answer: Acknowledged) -> None:
        if answer.refusal and answer.refusal != self._refusal:
            log.error("the broker refuses what the hub publishes: %s", answer.refusal)
            self._refusal = answer.refusal
        if (alert := self._alerts.pop(answer.mid, None)) is not None:
            mark_sent(self._store, alert)

    def send(self, now_s: float) -> None:
        for camera, want in self.wants.due(now_s):
            self._link.publish(Topic(*camera, Kind.WANT), encode(want), retain=True)
        if now_s >= self._next_look_s:
            self._next_look_s = now_s + _LOOK_EVERY_S
            self._send_requests(now_s)
            self._send_alerts()
            self._plot_states.send(now_s)
        if now_s >= self._next_lapse_s:
            self._next_lapse_s = now_s + _ASK_AGAIN_S
            lapse_requests(self._store)
        if now_s >= self._next_offer_s:
            self._next_offer_s = now_s + _OFFER_EVERY_S
            self._offers.send(self._link, cameras_on_broker(self._store))

    def _send_requests(self, now_s: float) -> None:
        """A new request replaces the last, so wait for its answers unless there is news."""
        waiting = waiting_captures(self._store)
        for camera in self._asked.keys() - waiting.keys():
            del self._asked[camera]
            self._request(camera, b"")
        for camera, captures in waiting.items():
            asked = self._asked.get(camera)
            if (
                asked is None
                or asked.captures.isdisjoint(captures)
                or not asked.waiting.issuperset(captures)
                or now_s > asked.at_s + _ASK_AGAIN_S
            ):
                batch = captures[:CAPTURES_PER_REQUEST]
                self._asked[camera] = _Asked(set(batch), set(captures), now_s)
                logged = [capture for capture in batch if capture != PREVIEW]
                request = Request(id=secrets.token_hex(4), preview=logged != batch, captures=logged)
                self._request(camera, encode(request))

    def _request(self, camera: str, payload: bytes) -> None:
        for key in cameras_called(self._store, camera):
            self._link.publish(Topic(*key, Kind.REQUEST), payload, retain=True)

    def _send_alerts(self) -> None:
        pending = set(self._alerts.values())
        for id, alert in unsent_alerts(self._store):
            if id not in pending:
                topic = Topic(alert.field, alert.camera, Kind.ALERT)
                self._alerts[self._link.publish(topic, encode(alert))] = id
