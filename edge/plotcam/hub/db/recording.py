"""Storing each reading once, however often and in whatever order it arrives."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import msgspec

from plotcam.core.protocol.reading import ClockState, Reading
from plotcam.hub.db.outdated import (
    mark_days,
)
from plotcam.hub.db.placement import Placement, set_field
from plotcam.hub.db.shooting_hours import note_shooting_times
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import Stream, extend_streams, stream_of
from plotcam.hub.times import epoch

BATCH_READINGS = 2000
MAX_CLASHES_PER_KEY = 8


class _Row(NamedTuple):
    stream_id: int
    seq: int
    capture: str
    at: int
    timed: bool
    missed: bool
    moved: bool
    simulated: bool
    quality: str
    model: str | None
    wilt: float | None
    declared_plot: str | None
    plot: str | None
    disputed: bool  # true at once if its board is not the one that began the stream
    received_at: int
    body: str


_INSERT = f"""INSERT INTO readings ({", ".join(_Row._fields)})
    VALUES ({", ".join("?" * len(_Row._fields))}) ON CONFLICT DO NOTHING"""

# A frame beats a miss. Otherwise the later row wins, unless another model made the earlier one.
_BEATS = """({winner}.missed < {loser}.missed OR (
    {winner}.missed = {loser}.missed AND {winner}.seq > {loser}.seq
    AND ({loser}.model IS NULL OR {loser}.model = {winner}.model)))"""
_SUPERSEDE = f"""
    UPDATE readings SET current = 0 WHERE id IN (
        SELECT CASE WHEN {_BEATS.format(winner="new", loser="other")} THEN other.id
                    WHEN {_BEATS.format(winner="other", loser="new")} THEN new.id END
        FROM readings AS new NOT INDEXED CROSS JOIN readings AS other
        ON other.stream_id = new.stream_id AND other.capture = new.capture AND other.current
        WHERE new.id > ? AND other.id < new.id
    ) RETURNING plot, at"""


_decode = msgspec.json.Decoder(Reading).decode


@dataclass
class Tally:
    new: int = 0
    repeats: int = 0
    clashes: int = 0


def record_readings(store: Store, readings: Iterable[Reading], tally: Tally | None = None) -> Tally:
    """Commit a batch at a time, so that any number fits in memory and others get to write."""
    tally = tally or Tally()
    remaining = iter(readings)
    while batch := list(islice(remaining, BATCH_READINGS)):
        with store.writing():
            _record_batch(store, batch, tally)
    return tally


def _record_batch(store: Store, batch: list[Reading], tally: Tally) -> None:
    streams = _streams_of(store, batch)
    _adopt_field(store, [r for r, s in zip(batch, streams, strict=True) if not s.from_folder])
    placement, now_s = Placement(store), store.now_s()
    last_id = store.value("SELECT coalesce(max(id), 0) FROM readings")
    new: list[tuple[Reading, _Row]] = []
    database = store.connection()
    for reading, stream in zip(batch, streams, strict=True):
        row = _row_of(reading, stream, placement, now_s)
        if database.execute(_INSERT, row).rowcount:
            new.append((reading, row))
        elif _is_repeat(store, reading, row):
            tally.repeats += 1
        else:
            tally.clashes += 1
    tally.new += len(new)
    mark_days(store, [(row.plot, row.at) for _, row in new] + store.write(_SUPERSEDE, (last_id,)))
    extend_streams(store, last_id)
    note_shooting_times(
        store, (r.taken_at for r, row in new if row.plot and row.timed and not row.missed)
    )


def _streams_of(store: Store, batch: list[Reading]) -> list[Stream]:
    found: dict[tuple[str, str, str], Stream] = {}
    streams = []
    for reading in batch:
        key = reading.field, reading.camera, reading.stream
        if key not in found:
            found[key] = stream_of(store, *key, reading.board)
        streams.append(found[key])
    return streams


def _row_of(reading: Reading, stream: Stream, placement: Placement, now_s: int) -> _Row:
    at = epoch(reading.slot or reading.taken_at)
    return _Row(
        stream_id=stream.id,
        seq=reading.seq,
        capture=reading.capture,
        at=at,
        timed=reading.clock != ClockState.UNSYNCED,
        missed=reading.missed or reading.quality.startswith("miss"),  # the flag is optional
        moved=reading.moved,
        simulated=reading.simulated,
        quality=reading.quality,
        model=reading.model,
        wilt=reading.wilt,
        declared_plot=reading.plot,
        plot=placement.plot_of(stream, at, reading.plot),
        disputed=reading.board not in (None, stream.board) and stream.board is not None,
        received_at=now_s,
        body=msgspec.json.encode(reading).decode(),
    )


def _adopt_field(store: Store, batch: list[Reading]) -> None:
    """Unless told its field, a hub takes the first to send a reading; a real one if any does."""
    if not batch or store.setting("field_is_settled"):
        return
    first = min(batch, key=lambda reading: reading.simulated)
    if not first.simulated or store.field is None:
        set_field(store, first.field, is_settled=not first.simulated)


def _is_repeat(store: Store, reading: Reading, row: _Row) -> bool:
    """Whether the key's stored reading is this one. If not, keep both and trust neither."""
    [(id, plot, at, stored)] = store.rows(
        "SELECT id, plot, at, body FROM readings WHERE stream_id = ? AND seq = ?",
        (row.stream_id, row.seq),
    )
    if stored == row.body or _decode(stored) == reading:
        return True
    kept = store.value("SELECT count(*) FROM clashes WHERE reading_id = ?", (id,))
    if kept < MAX_CLASHES_PER_KEY:
        store.write(
            "INSERT OR IGNORE INTO clashes VALUES (?, ?, ?)", (id, row.body, row.received_at)
        )
    store.write("UPDATE readings SET disputed = 1 WHERE id = ?", (id,))
    mark_days(store, [(plot, at)])
    return False
