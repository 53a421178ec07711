"""Storing each reading once, however often and in whatever order it arrives."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from plotcam.core.protocol.reading import ClockState, Reading
from plotcam.hub.analysis.staleness import mark_stale
from plotcam.hub.site import note_shooting_times
from plotcam.hub.store import Store, epoch
from plotcam.hub.trial.assignments import SOURCE_COLUMNS, Placement, Source, set_field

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
    disputed: bool  # from the start, if another board wrote it than began the stream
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

# A card in a new board may score the old board's frames. That does not make it a clone.
_RESCORES = """EXISTS (
    SELECT 1 FROM readings AS old WHERE old.current AND old.plot = readings.plot
    AND old.at = readings.at AND old.stream_id != readings.stream_id AND old.id < readings.id
    AND old.model IS NOT readings.model AND old.capture = readings.capture)"""
_EXTEND_STREAMS = f"""
    UPDATE streams SET
        held = held + new.rows,
        last_seq = max(last_seq, new.seq),
        first_at = coalesce(min(first_at, new.first), first_at, new.first),
        last_at = coalesce(max(last_at, new.last), last_at, new.last),
        moved_at = coalesce(max(moved_at, new.moved), moved_at, new.moved)
    FROM (
        SELECT stream_id, count(*) AS rows, max(seq) AS seq, min(shot_at) AS first,
            max(shot_at) AS last, max(iif(moved, shot_at, NULL)) AS moved
        FROM (
            SELECT stream_id, seq, moved,
                iif(timed AND NOT missed AND plot IS NOT NULL AND NOT {_RESCORES}, at, NULL)
                    AS shot_at
            FROM readings NOT INDEXED WHERE id > ?
        ) GROUP BY stream_id
    ) AS new WHERE id = new.stream_id"""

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
        with store.writing() as database:
            _record_batch(store, database, batch, tally)
    return tally


def stored_reading(body: str) -> Reading:
    return _decode(body)


def source_of(store: Store, field: str, camera: str, stream: str, board: str | None) -> Source:
    """The stream's row, made if this is the first that the hub hears of it."""
    store.write("INSERT OR IGNORE INTO cameras (field, name) VALUES (?, ?)", field, camera)
    [row] = store.write(
        f"""INSERT INTO streams (field, camera, name, board) VALUES (?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET board = coalesce(board, excluded.board)
            RETURNING {SOURCE_COLUMNS}""",
        *(field, camera, stream, board),
    )
    return Source._make(row)


def _record_batch(store: Store, database: Connection, batch: list[Reading], tally: Tally) -> None:
    sources = _sources_of(store, batch)
    _adopt_field(store, [r for r, s in zip(batch, sources, strict=True) if not s.from_folder])
    placement, now_s = Placement(store), store.now_s()
    last_id = store.value("SELECT coalesce(max(id), 0) FROM readings")
    new: list[tuple[Reading, _Row]] = []
    for reading, source in zip(batch, sources, strict=True):
        row = _row_of(reading, source, placement, now_s)
        if database.execute(_INSERT, row).rowcount:
            new.append((reading, row))
        elif _is_repeat(store, reading, row):
            tally.repeats += 1
        else:
            tally.clashes += 1
    tally.new += len(new)
    mark_stale(store, [(row.plot, row.at) for _, row in new] + store.write(_SUPERSEDE, last_id))
    store.write(_EXTEND_STREAMS, last_id)
    note_shooting_times(
        store, (r.taken_at for r, row in new if row.plot and row.timed and not row.missed)
    )


def _sources_of(store: Store, batch: list[Reading]) -> list[Source]:
    found: dict[tuple[str, str, str], Source] = {}
    sources = []
    for reading in batch:
        key = reading.field, reading.camera, reading.stream
        if key not in found:
            found[key] = source_of(store, *key, reading.board)
        sources.append(found[key])
    return sources


def _row_of(reading: Reading, source: Source, placement: Placement, now_s: int) -> _Row:
    at = epoch(reading.slot or reading.taken_at)
    return _Row(
        stream_id=source.id,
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
        plot=placement.plot_of(source, at, reading.plot),
        disputed=reading.board not in (None, source.board) and source.board is not None,
        received_at=now_s,
        body=msgspec.json.encode(reading).decode(),
    )


def _adopt_field(store: Store, batch: list[Reading]) -> None:
    """Unless told its field, a hub takes the first to send a reading; a real one if any does."""
    if not batch or store.setting("field_is_settled"):
        return
    first = min(batch, key=lambda reading: reading.simulated)
    if not first.simulated or store.setting("field") is None:
        set_field(store, first.field)
        store.set_setting("field_is_settled", not first.simulated)


def _is_repeat(store: Store, reading: Reading, row: _Row) -> bool:
    """Whether the key's stored reading is this one. If not, keep both and trust neither."""
    [(id, plot, at, stored)] = store.rows(
        "SELECT id, plot, at, body FROM readings WHERE stream_id = ? AND seq = ?",
        *(row.stream_id, row.seq),
    )
    if stored == row.body or stored_reading(stored) == reading:
        return True
    if store.value("SELECT count(*) FROM clashes WHERE reading_id = ?", id) < MAX_CLASHES_PER_KEY:
        store.write("INSERT OR IGNORE INTO clashes VALUES (?, ?, ?)", id, row.body, row.received_at)
    store.write("UPDATE readings SET disputed = 1 WHERE id = ?", id)
    mark_stale(store, [(plot, at)])
    return False
