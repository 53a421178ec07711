"""Each camera's streams: how much of each the hub holds, and how much there is to hold."""

import json
from collections import defaultdict
from typing import NamedTuple

from plotcam.core.plot_views import MAX_VIEWS
from plotcam.core.protocol.messages import Status
from plotcam.core.protocol.ranges import merged, without
from plotcam.core.protocol.reading import Reading
from plotcam.hub.db.store import Store
from plotcam.hub.times import HOUR_S

_NAME_CHARS_KEPT = 50  # of the 64 that a stream's name may have
_DOUBTED_BEFORE_REUSE = 1000  # rows: about three weeks' worth
# A card in a new board may score the old board's frames. That does not make it a clone.
_RESCORES = """EXISTS (
    SELECT 1 FROM readings AS old WHERE old.current AND old.plot = readings.plot
    AND old.at = readings.at AND old.stream_id != readings.stream_id AND old.id < readings.id
    AND old.model IS NOT readings.model AND old.capture = readings.capture)"""
# Whether a reading is a frame that shows when its stream was at work in the field.
_IS_SHOT = f"timed AND NOT missed AND plot IS NOT NULL AND NOT {_RESCORES}"
_EXTEND_STREAMS = f"""
    UPDATE streams SET
        held = held + new.rows,
        last_seq = max(last_seq, new.seq),
        first_at = coalesce(min(first_at, new.first), first_at, new.first),
        last_at = coalesce(max(last_at, new.last), last_at, new.last),
        moved_at = coalesce(max(moved_at, new.moved), moved_at, new.moved)
    FROM (
        SELECT stream_id, sum(seq > 0) AS rows, max(seq) AS seq, min(shot_at) AS first,
            max(shot_at) AS last, max(iif(moved, shot_at, NULL)) AS moved
        FROM (
            SELECT stream_id, seq, moved, iif({_IS_SHOT}, at, NULL) AS shot_at
            FROM readings NOT INDEXED WHERE id > ?
        ) GROUP BY stream_id
    ) AS new WHERE id = new.stream_id"""
_GAPS = """
    SELECT before + 1, seq - 1 FROM (
        SELECT seq, lag(seq, 1, 0) OVER (ORDER BY seq) AS before FROM readings
        WHERE stream_id = ? AND seq > 0
    ) WHERE seq > before + 1"""


class Stream(NamedTuple):
    id: int
    field: str
    camera: str
    name: str
    board: str | None
    from_folder: bool  # its frames were imported and scored here: no camera holds its log
    last_seq: int


class Holding(NamedTuple):
    """How far the hub's copy of a stream is from whole. Ranges include both ends."""

    name: str
    last_seq: int
    claimed_seq: int  # the last seq, by the camera's word
    gaps: list[tuple[int, int]]  # below `last_seq`, with the numbers that may stand for two rows
    gone: list[tuple[int, int]]  # what the camera no longer has


class Activity(NamedTuple):
    """When a stream's frames were shot, and its last row."""

    id: int
    board: str
    first_at: int | None
    last_at: int | None
    moved_at: int | None
    # Of its last row:
    received_at: int
    at: int
    timed: bool
    model: str | None
    declared_plot: str | None
    is_view: bool


_COLUMNS = ", ".join(Stream._fields)


def stream_of(store: Store, field: str, camera: str, name: str, board: str | None) -> Stream:
    """The stream, added with its camera if this is the first that the hub hears of it."""
    store.write("INSERT OR IGNORE INTO cameras (field, name) VALUES (?, ?)", (field, camera))
    [row] = store.write(
        f"""INSERT INTO streams (field, camera, name, board) VALUES (?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET board = coalesce(board, excluded.board)
            RETURNING {_COLUMNS}""",
        (field, camera, name, board),
    )
    return Stream._make(row)


def folder_stream(store: Store, field: str, camera: str, name: str) -> Stream:
    """The same, for a stream that the hub writes itself from imported frames."""
    id = stream_of(store, field, camera, name, None).id
    [row] = store.write(
        f"UPDATE streams SET from_folder = 1 WHERE id = ? RETURNING {_COLUMNS}", (id,)
    )
    return Stream._make(row)


def hubs_stream_beside(store: Store, own: Stream) -> Stream:
    """For the hub's scores of a camera's frames, which in its own would take its numbers."""
    name = f"{own.name[:_NAME_CHARS_KEPT]} at the hub"
    # A stream with no board stands for one, and these two must not look like clones.
    stream = stream_of(store, own.field, own.camera, name, own.board or own.name)
    store.write("UPDATE streams SET is_hubs = 1 WHERE id = ?", (stream.id,))
    return stream


def find_stream(store: Store, id: int) -> Stream:
    [row] = store.rows(f"SELECT {_COLUMNS} FROM streams WHERE id = ?", (id,))
    return Stream._make(row)


def streams(store: Store, camera: str | None = None) -> list[Stream]:
    """Those of every field."""
    query = f"SELECT {_COLUMNS} FROM streams WHERE ?1 IS NULL OR camera = ?1"
    return list(map(Stream._make, store.rows(query, (camera,))))


def holdings(store: Store, field: str, camera: str) -> list[Holding]:
    """The streams on one camera's card, the newest first."""
    found = []
    for id, name, held, last_seq, claimed_seq, gone, doubted in store.rows(
        """SELECT id, name, held, last_seq, claimed_seq, gone, doubted FROM streams
           WHERE field = ?1 AND (camera = ?2 OR heir = ?2) AND NOT from_folder AND NOT is_hubs
           ORDER BY camera != ?2, last_at DESC, id DESC""",
        (field, camera),
    ):
        gaps = store.rows(_GAPS, (id,)) if held < last_seq else []
        gaps = merged([*gaps, *json.loads(doubted)])
        found.append(Holding(name, last_seq, claimed_seq, gaps, json.loads(gone)))
    return found


def capture_at(store: Store, field: str, camera: str, stream: str, seq: int) -> str | None:
    capture: str | None = store.value(
        """SELECT capture FROM streams CROSS JOIN readings ON stream_id = streams.id
           WHERE field = ? AND camera = ? AND name = ? AND seq = ?""",
        (field, camera, stream, seq),
    )
    return capture


def activity_by_camera(store: Store) -> defaultdict[str, list[Activity]]:
    """Of the hub's field. The stream that a camera writes now comes last."""
    found = defaultdict(list)
    for camera, *activity in store.rows(
        """SELECT camera, streams.id, coalesce(board, name), first_at, last_at, moved_at,
               received_at, at, timed, model, declared_plot, is_view
           FROM streams CROSS JOIN readings ON stream_id = streams.id AND seq = last_seq
           WHERE field = ? AND NOT is_hubs ORDER BY received_at / ?, last_at, readings.id""",
        (store.field, HOUR_S),
    ):
        found[camera].append(Activity(*activity))
    return found


def last_views(store: Store, stream_id: int) -> list[str]:
    """The views of the last still in a stream, in the camera's order."""
    rows = store.rows(
        """SELECT at, declared_plot FROM readings WHERE stream_id = ? AND is_view
           ORDER BY seq DESC LIMIT ?""",
        (stream_id, MAX_VIEWS),
    )
    return list(dict.fromkeys(view for at, view in rows if at == rows[0][0]))[::-1]


def reading_count(store: Store) -> int:
    return int(store.value("SELECT total(held) FROM streams"))


def newest_shot_s(store: Store) -> int | None:
    """When the last frame was shot. A clock that has run ahead counts only if every one has."""
    newest: int | None = store.value(
        "SELECT coalesce(max(last_at) FILTER (WHERE last_at <= ?), max(last_at)) FROM streams",
        (store.now_s() + HOUR_S,),
    )
    return newest


def other_fields(store: Store) -> list[str]:
    """Those whose readings the hub keeps, but does not analyse."""
    query = "SELECT DISTINCT field FROM streams WHERE field != ? AND held AND NOT from_folder"
    return [field for (field,) in store.rows(query, (store.field,))]


def record_latest(store: Store, reading: Reading) -> None:
    """A retained `latest` shows how far a stream runs, even if its camera sends no status."""
    stream = stream_of(store, reading.field, reading.camera, reading.stream, reading.board)
    store.write(
        "UPDATE streams SET claimed_seq = max(claimed_seq, ?) WHERE id = ?",
        (reading.seq, stream.id),
    )


def record_claims(store: Store, status: Status) -> None:
    """Note how far a camera says that its streams run, and which rows it no longer has."""
    for name in dict.fromkeys([*status.streams, *status.gone]):
        # A cloned card lists its original's streams, so only a reading tells a stream's board.
        stream = stream_of(store, status.field, status.camera, name, None)
        gone = json.loads(store.value("SELECT gone FROM streams WHERE id = ?", (stream.id,)))
        if stream.board in (None, status.board) or status.board is None:
            gone = merged([*gone, *status.gone.get(name, ())])
        store.write(
            "UPDATE streams SET claimed_seq = max(claimed_seq, ?), gone = ? WHERE id = ?",
            (status.streams.get(name, 0), json.dumps(gone), stream.id),
        )
    for camera, claims in status.inherited.items():
        _record_inheritance(store, status, camera, claims)


def heir_of(store: Store, reading: Reading) -> str | None:
    """The camera that may send this reading besides its own, having been given its card."""
    heir: str | None = store.value(
        "SELECT heir FROM streams WHERE field = ? AND camera = ? AND name = ?",
        (reading.field, reading.camera, reading.stream),
    )
    return heir


def _record_inheritance(store: Store, heir: Status, camera: str, claims: dict[str, int]) -> None:
    """Streams have random names, so to know one of a camera's is to have held its card."""
    query = "SELECT name FROM streams WHERE field = ? AND camera = ?"
    known = {name for (name,) in store.rows(query, (heir.field, camera))}
    if known and known.isdisjoint(claims):
        return
    for name, last_seq in claims.items():
        store.write(
            """UPDATE streams SET claimed_seq = max(claimed_seq, ?), heir = ?
               WHERE id = ? AND NOT from_folder""",
            (last_seq, heir.camera, stream_of(store, heir.field, camera, name, None).id),
        )


def extend_streams(store: Store, after_reading_id: int) -> None:
    """Add the readings that were just stored to their streams' counts and times."""
    store.write(_EXTEND_STREAMS, (after_reading_id,))


def note_heard_again(store: Store, id: int, seqs: list[int], reused: list[int]) -> None:
    """Settle the numbers that came a second time, of which `reused` came with another row.

    A reused number leaves no gap if the broker drops its row. So one that is seen casts doubt on
    those around it, until the camera has sent each of them again.
    """
    [(text, last_seq)] = store.rows("SELECT doubted, last_seq FROM streams WHERE id = ?", (id,))
    doubted = merged(json.loads(text))
    if unexpected := next(without(merged((seq, seq) for seq in reused), doubted), None):
        doubted = merged([*doubted, (max(unexpected[0] - _DOUBTED_BEFORE_REUSE, 1), last_seq)])
    if doubted:
        left = list(without(doubted, merged((seq, seq) for seq in seqs)))
        store.write("UPDATE streams SET doubted = ? WHERE id = ?", (json.dumps(left), id))


def retime_stream(store: Store, id: int) -> None:
    """Work out a stream's times afresh, once some of its readings have gained or lost a plot."""
    store.write(
        f"""UPDATE streams SET (first_at, last_at, moved_at) = (
                SELECT min(at), max(at), max(iif(moved, at, NULL)) FROM readings
                WHERE stream_id = ?1 AND {_IS_SHOT}
            ) WHERE id = ?1""",
        (id,),
    )
