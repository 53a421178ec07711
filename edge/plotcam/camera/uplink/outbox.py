"""Sending the log: every row until a broker takes it, and again whatever the hub says it lacks.

Rows go in batches, one batch at a time, so that they stay in order and memory stays bounded.
"""

import logging
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from plotcam.camera.host.clock import Clock
from plotcam.camera.record.store import Store
from plotcam.core.protocol.link import Acknowledged, Link
from plotcam.core.protocol.messages import SeqRange, Want, decode
from plotcam.core.protocol.ranges import merged, without
from plotcam.core.protocol.reading import MAX_SEQ, Reading
from plotcam.core.protocol.topics import Topic

log = logging.getLogger(__name__)

BATCH_ROWS = 50
RETRY_AFTER_REFUSAL_S = 60


class _Rows(NamedTuple):
    stream: str
    first: int
    last: int


@dataclass
class _Batch:
    rows: _Rows
    is_resend: bool
    unanswered: set[int]
    refusal: str | None = None


class Outbox:
    def __init__(
        self, link: Link, topic: Topic, store: Store, clock: Clock, *, relays_unasked: bool = False
    ) -> None:
        """Inherited rows go when the hub asks, or with `relays_unasked`, like the camera's own."""
        self._relays_unasked = relays_unasked
        self._link, self._topic, self._store, self._clock = link, topic, store, clock
        self._batch: _Batch | None = None
        self._wanted: deque[_Rows] = deque()
        self._retry_at_s = 0.0
        self.want = Want()
        self.gone: dict[str, list[SeqRange]] = {}

    @property
    def is_sending(self) -> bool:
        return self._batch is not None

    def retry_now(self) -> None:
        self._retry_at_s = 0

    def take_want(self, want: Want) -> None:
        store = self._store
        self._notice_restore(want)
        is_new = want.id is None or want.id != store.progress.served_want
        self.want, self.gone, self._wanted = want, {}, deque()
        for stream, lack in want.streams.items():
            held = store.streams.get(stream, 0)
            if last_row := store.inherited.get(stream):  # the hub now asks until it has them all
                held = store.progress.sent[stream] = last_row.seq
            missing = merged(lack.missing)  # so that no row goes twice
            at_hand = list(without(missing, [*store.lost.get(stream, ()), (held + 1, MAX_SEQ)]))
            sent = store.progress.sent.get(stream, 0)
            for first, last in at_hand:
                if is_new and first <= sent:  # later rows are on their way in any case
                    self._wanted.append(_Rows(stream, first, min(last, sent)))
            is_closed = stream != store.stream and stream not in store.inherited
            if is_closed and (gone := list(without(missing, at_hand))):
                self.gone[stream] = gone

    def send(self) -> None:
        """Start the next batch, if there is one and the last is answered."""
        if self._batch or self._clock.uptime_s() < self._retry_at_s:
            return
        if rows := self._unsent():
            self._publish(rows, is_resend=False)
        elif self._wanted:
            self._publish(self._wanted[0], is_resend=True)
        elif self.want.id:
            self._store.progress.served_want = self.want.id

    def take_answer(self, answer: Acknowledged) -> None:
        batch = self._batch
        if not batch or answer.mid not in batch.unanswered:
            return
        batch.unanswered.remove(answer.mid)
        batch.refusal = batch.refusal or answer.refusal
        if batch.unanswered:
            return
        self._batch = None
        if batch.refusal:
            log.error("the broker refused readings on %s: %s", self._topic, batch.refusal)
            self._retry_at_s = self._clock.uptime_s() + RETRY_AFTER_REFUSAL_S
        elif batch.is_resend:
            self._strike_off(batch.rows)
        else:
            self._store.progress.sent[batch.rows.stream] = batch.rows.last

    def _notice_restore(self, want: Want) -> None:
        """A card that was restored from an image uses numbers again, until it hears the hub."""
        store, stream, progress = self._store, self._store.stream, self._store.progress
        if not (current := want.streams.get(stream)):
            return
        is_restored = current.have > store.streams.get(stream, 0)
        if not is_restored and stream in want.known:
            seq, capture = want.known[stream]
            own = store.messages(stream, seq, seq)
            is_restored = any(decode(message, Reading).capture != capture for message in own)
            if not is_restored:
                progress.agreed = {stream: seq}
        if not is_restored:
            return
        log.warning("the hub has rows that this card lacks: starting a new stream")
        store.start_stream()
        # If the broker dropped a row whose number was reused, the hub sees no gap to ask for.
        self._batch = None
        progress.sent[stream] = min(progress.sent.get(stream, 0), progress.agreed.get(stream, 0))

    def _unsent(self) -> _Rows | None:
        store = self._store
        relayed = {
            stream: row.seq for stream, row in store.inherited.items() if self._relays_unasked
        }
        for stream, last in (relayed | store.streams).items():
            for first, end in without(
                [(store.progress.sent.get(stream, 0) + 1, last)], store.lost.get(stream, ())
            ):
                return _Rows(stream, first, end)
        return None

    def _publish(self, rows: _Rows, *, is_resend: bool) -> None:
        rows = rows._replace(last=min(rows.last, rows.first + BATCH_ROWS - 1))
        if messages := self._store.messages(*rows):
            mids = {self._link.publish(self._topic, message) for message in messages}
            self._batch = _Batch(rows, is_resend, mids)
        elif is_resend:  # the log was set aside meanwhile
            self.take_want(self.want)

    def _strike_off(self, done: _Rows) -> None:
        """A newer want may have replaced the one that this batch came from."""
        if self._wanted and self._wanted[0][:2] == done[:2]:
            rest = self._wanted.popleft()._replace(first=done.last + 1)
            if rest.first <= rest.last:
                self._wanted.appendleft(rest)
