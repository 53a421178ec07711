"""Storing each reading once, however often and in whatever order it arrives.

A card that is restored from an image numbers its rows again from where the image ended. A row
whose `seq` is taken for that reason is stored under that `seq` less a multiple of 2**31: below
zero, where no camera's numbers are. `seq & MAX_SEQ` gives the camera's number back.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from plotcam.core.protocol.reading import MAX_SEQ, ClockState, Reading
from plotcam.hub.db.outdated import mark_days, outdate_rankings
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.placing import note_declared_plots, set_field
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import Stream, extend_streams, note_heard_again, stream_of
from plotcam.hub.times import epoch

BATCH_READINGS = 2000
MAX_CLASHES_PER_KEY = 8

# A field that the hub chose by itself gives way to one with many times its readings, until it has
# enough to be no mere test on a bench.
_READINGS_TO_SETTLE = 500
_TIMES_TO_TAKE_OVER = 10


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
    is_view: bool
    plot: str | None
    disputed: bool  # true at once if its board is not the one that began the stream
    received_at: int
    body: str


_INSERT = f"""INSERT INTO readings ({", ".join(_Row._fields)})
    VALUES ({", ".join("?" * len(_Row._fields))}) ON CONFLICT DO NOTHING"""

# A frame beats a miss. Otherwise the later row wins, unless another model made the earlier one.
BEATS = f"""({{winner}}.missed < {{loser}}.missed OR (
    {{winner}}.missed = {{loser}}.missed AND {{winner}}.seq & {MAX_SEQ} > {{loser}}.seq & {MAX_SEQ}
    AND ({{loser}}.model IS NULL OR {{loser}}.model = {{winner}}.model)))"""
_SUPERSEDE = f"""
    UPDATE readings SET current = 0 WHERE id IN (
        SELECT CASE WHEN {BEATS.format(winner="new", loser="other")} THEN other.id
                    WHEN {BEATS.format(winner="other", loser="new")} THEN new.id END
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


def review_clashes(store: Store) -> None:
    """Count both readings of each stored clash that a restored card explains."""
    with store.writing():
        reused = []
        for clash, id, plot, at, stored, body in store.rows(
            """SELECT clashes.rowid, id, plot, at, readings.body, clashes.body
               FROM clashes CROSS JOIN readings ON id = reading_id ORDER BY clashes.rowid"""
        ):
            if _is_from_restored_card(reading := _decode(body), _decode(stored)):
                reused.append(reading)
                store.write("DELETE FROM clashes WHERE rowid = ?", (clash,))
                store.write(
                    """UPDATE readings SET disputed = EXISTS (
                           SELECT 1 FROM clashes WHERE reading_id = ?1) WHERE id = ?1""",
                    (id,),
                )
                mark_days(store, [(plot, at)])
        record_readings(store, reused)
        store.set_setting("has_unreviewed_clashes", False)


def _record_batch(store: Store, batch: list[Reading], tally: Tally) -> None:
    streams = _streams_of(store, batch)
    _adopt_field(store, [r for r, s in zip(batch, streams, strict=True) if not s.from_folder])
    placement, now_s, field = Placement(store), store.now_s(), store.field
    last_id = store.value("SELECT coalesce(max(id), 0) FROM readings")
    new: list[tuple[Reading, _Row]] = []
    heard_again: dict[int, list[int]] = defaultdict(list)  # seqs, by stream
    reused: dict[int, list[int]] = defaultdict(list)
    database = store.connection()
    for reading, stream in zip(batch, streams, strict=True):
        row = _row_of(reading, stream, placement, now_s)
        if database.execute(_INSERT, row).rowcount:
            new.append((reading, row))
            continue
        heard_again[stream.id].append(reading.seq)
        if renumbered := _record_again(store, reading, row, tally):
            new.append((reading, renumbered))
            reused[stream.id].append(reading.seq)
    for id, seqs in heard_again.items():
        note_heard_again(store, id, seqs, reused[id])
    tally.new += len(new)
    mark_days(store, [(row.plot, row.at) for _, row in new] + store.write(_SUPERSEDE, (last_id,)))
    extend_streams(store, last_id)
    note_declared_plots(store, last_id)
    if any(not stream.last_seq and stream.field != field for stream in streams):
        outdate_rankings(store)  # they name the other fields, whose readings outdate no day
    _note_utc_offset(store, (r for r, row in new if row.plot and row.timed and not row.simulated))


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
        is_view=bool(reading.view_name),
        plot=placement.plot_of(stream, at, reading.plot, bool(reading.view_name)),
        disputed=reading.board not in (None, stream.board) and stream.board is not None,
        received_at=now_s,
        body=msgspec.json.encode(reading).decode(),
    )


def _adopt_field(store: Store, batch: list[Reading]) -> None:
    """Unless told its field, a hub takes the first to send a reading; a real one if any does."""
    if not batch or store.setting("field_is_settled"):
        return
    if store.field is None:
        set_field(store, min(batch, key=lambda one: one.simulated).field, is_settled=False)
    coming = Counter(reading.field for reading in batch if not reading.simulated)
    if not coming.keys() - {field := str(store.field)}:
        return
    counts = {name: _real_readings(store, name) + coming[name] for name in (field, *coming)}
    fullest = max(counts, key=counts.__getitem__)
    if counts[field] >= _READINGS_TO_SETTLE:
        set_field(store, field)
    elif counts[fullest] > _TIMES_TO_TAKE_OVER * counts[field]:
        set_field(store, fullest, is_settled=False)


def _real_readings(store: Store, field: str) -> int:
    """Counted only as far as matters for the choice of a field."""
    query = """SELECT count(*) FROM (
        SELECT 1 FROM streams CROSS JOIN readings ON stream_id = streams.id
        WHERE field = ? AND NOT simulated LIMIT ?)"""
    return int(store.value(query, (field, _TIMES_TO_TAKE_OVER * _READINGS_TO_SETTLE)))


def _note_utc_offset(store: Store, readings: Iterable[Reading]) -> None:
    """The first that a reading spells stands in for a zone. A time in UTC says nothing of one."""
    if store.setting("utc_offset_s"):
        return
    if offset := next(filter(None, (reading.taken_at.utcoffset() for reading in readings)), None):
        store.set_setting("utc_offset_s", int(offset.total_seconds()))


def _record_again(store: Store, reading: Reading, row: _Row, tally: Tally) -> _Row | None:
    """Deal with a reading whose key is taken. Return its row if it was stored after all."""
    for reuses in range(MAX_CLASHES_PER_KEY):
        row = row._replace(seq=reading.seq - reuses * (MAX_SEQ + 1))
        if reuses and store.connection().execute(_INSERT, row).rowcount:
            store.count("reused numbers")
            return row
        [(id, plot, at, body)] = store.rows(
            "SELECT id, plot, at, body FROM readings WHERE stream_id = ? AND seq = ?",
            (row.stream_id, row.seq),
        )
        if body == row.body or _is_copy(stored := _decode(body), reading):
            tally.repeats += 1
            return None
        if not _is_from_restored_card(reading, stored):
            break
    tally.clashes += 1
    _dispute(store, id, row)
    mark_days(store, [(plot, at)])
    return None


def _is_copy(stored: Reading, reading: Reading) -> bool:
    """A hub of release 0.1.0 stored a newer camera's readings without the keys that it lacked."""
    return stored in (reading, replace(reading, view=None, region=None))


def _is_from_restored_card(one: Reading, other: Reading) -> bool:
    """Whether one board can have written both, at different times. If not, it has a clone."""
    if one.capture == other.capture:
        return one.board == other.board and one.model != other.model
    are_rivals = one.slot and one.slot == other.slot and not (one.missed or other.missed)
    return one.board == other.board and not are_rivals


def _dispute(store: Store, id: int, row: _Row) -> None:
    """Keep both readings, and trust neither."""
    kept = store.value("SELECT count(*) FROM clashes WHERE reading_id = ?", (id,))
    if kept < MAX_CLASHES_PER_KEY:
        store.write(
            "INSERT OR IGNORE INTO clashes VALUES (?, ?, ?)", (id, row.body, row.received_at)
        )
    store.write("UPDATE readings SET disputed = 1 WHERE id = ?", (id,))
