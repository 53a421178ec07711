"""Whatever a broker drops or refuses, a hub that keeps asking ends up with every row."""

import json
from datetime import UTC, datetime
from itertools import count
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from plotcam.camera.host.clock import SimulatedClock
from plotcam.camera.record.rows import Progress
from plotcam.camera.uplink.outbox import BATCH_ROWS, RETRY_AFTER_REFUSAL_S, Outbox
from plotcam.core.protocol.link import Acknowledged
from plotcam.core.protocol.messages import StreamWant, Want


class Log(SimpleNamespace):
    """As much of a store as an outbox uses. The tests of faults use the real one."""

    def __init__(self, **streams):
        super().__init__(streams=streams, stream=list(streams)[-1], progress=Progress())
        self.inherited, self.lost = {}, {}

    def messages(self, stream, first, last):
        return [
            json.dumps([stream, seq]) for seq in range(first, min(last, self.streams[stream]) + 1)
        ]


class Wire:
    def __init__(self, log):
        self.log, self.clock = log, SimulatedClock(datetime(2026, 8, 13, tzinfo=UTC))
        self.pending, self.taken, self.arrived, self.mids = {}, [], [], count(1)
        self.reboot()

    def reboot(self):
        self.pending.clear()
        self.outbox = Outbox(self, "topic", self.log, self.clock)

    def publish(self, _topic, payload):
        self.pending[mid := next(self.mids)] = tuple(json.loads(payload))
        assert len(self.pending) <= BATCH_ROWS
        return mid

    def answer(self, fate="deliver", rows=BATCH_ROWS):
        self.outbox.send()
        for mid in list(self.pending)[:rows]:
            row = self.pending.pop(mid)
            self.taken += [row] * (fate != "refuse")
            self.arrived += [row] * (fate == "deliver")
            self.outbox.take_answer(Acknowledged(mid, "no" if fate == "refuse" else None))

    def drain(self):
        for _ in range(50):
            self.clock.advance(RETRY_AFTER_REFUSAL_S)
            self.answer()
        assert not self.outbox.is_sending

    def ask_for_the_rest(self):
        streams = {
            stream: StreamWant(
                have=0, missing=[(seq, seq) for of, seq in self.lacking if of == stream]
            )
            for stream in self.log.streams
        }
        self.outbox.take_want(Want(id=str(next(self.mids)), streams=streams))

    @property
    def lacking(self):
        rows = {(name, seq + 1) for name, last in self.log.streams.items() for seq in range(last)}
        return rows - set(self.arrived)


EVENTS = st.sampled_from(["deliver", "drop", "refuse", "shoot", "reboot", "want", "wait"])
RANGES = st.lists(st.tuples(st.integers(1, 150), st.integers(1, 150)), max_size=6)


@given(st.integers(1, 120), st.lists(st.tuples(EVENTS, st.integers(1, 60)), max_size=30))
def test_every_row_arrives_and_none_counts_as_sent_before_it_was_taken(old_rows, events):
    wire = Wire(log := Log(old=old_rows, new=1))
    for event, amount in events:
        match event:
            case "shoot":
                log.streams["new"] += amount
            case "reboot":
                wire.reboot()
            case "want":
                wire.ask_for_the_rest()
            case "wait":
                wire.clock.advance(RETRY_AFTER_REFUSAL_S)
            case fate:
                wire.answer(fate, amount)
        sent = {(name, seq + 1) for name, last in log.progress.sent.items() for seq in range(last)}
        assert sent <= set(wire.taken)

    wire.drain()
    wire.ask_for_the_rest()
    wire.drain()

    assert not wire.lacking


@given(RANGES)
def test_each_wanted_row_is_either_sent_once_in_order_or_reported_gone(ranges):
    wire = Wire(Log(old=100, new=1))
    wire.drain()
    wire.arrived.clear()
    want = Want(id="w", streams={"old": StreamWant(have=150, missing=ranges)})

    for _ in range(2):  # a retained want comes again at each connection
        wire.outbox.take_want(want)
        wire.drain()

    wanted = sorted({seq for first, last in ranges for seq in range(first, last + 1)})
    gone = [
        seq for first, last in wire.outbox.gone.get("old", []) for seq in range(first, last + 1)
    ]
    assert [seq for _, seq in wire.arrived] + gone == wanted
    assert min(gone, default=101) > 100
