"""What each camera last said of itself, and when the hub last heard it."""

import json
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from plotcam.core.protocol.messages import State, Status
from plotcam.core.protocol.ranges import merged
from plotcam.core.protocol.reading import Reading
from plotcam.hub.analysis.series import note_model_in_use
from plotcam.hub.ingest.readings import source_of
from plotcam.hub.store import Store, epoch


def record_status(store: Store, status: Status, *, is_prompt: bool = False) -> None:
    """`is_prompt` says that it did not wait at the broker, so its time shows the clock's error."""
    schedule = status.schedule and replace(  # to the field, not the pole, so that cameras agree
        status.schedule,
        latitude=round(status.schedule.latitude, 1),
        longitude=round(status.schedule.longitude, 1),
    )
    key = status.field, status.camera
    with store.writing():
        old_model = store.value(
            "SELECT status ->> 'model' FROM cameras WHERE field = ? AND name = ?", *key
        )
        store.write(
            """INSERT INTO cameras (field, name, schedule, status) VALUES (?, ?, ?, ?) ON CONFLICT
               DO UPDATE SET schedule = coalesce(excluded.schedule, schedule), status = ?4""",
            *(*key, schedule and _json(schedule), _json(status)),
        )
        if status.model != old_model:
            note_model_in_use(store)
        if is_prompt and status.at and status.state != State.LOST:
            store.write(
                "UPDATE cameras SET clock_error_s = ? WHERE field = ? AND name = ?",
                *(epoch(status.at) - store.now_s(), *key),
            )
        for stream in dict.fromkeys([*status.streams, *status.gone]):
            _record_claims(store, status, stream)


def record_latest(store: Store, reading: Reading) -> None:
    """A retained `latest` shows how far a stream runs, even if its camera sends no status."""
    source = source_of(store, reading.field, reading.camera, reading.stream, reading.board)
    store.write(
        "UPDATE streams SET claimed_seq = max(claimed_seq, ?) WHERE id = ?", reading.seq, source.id
    )


def record_heard(store: Store, cameras: Iterable[tuple[str, str]]) -> None:
    now_s = store.now_s()
    with store.writing() as database:
        database.executemany(
            "UPDATE cameras SET heard_at = ? WHERE field = ? AND name = ?",
            ((now_s, *camera) for camera in cameras),
        )


def statuses(store: Store) -> list[Status]:
    rows = store.rows("SELECT status FROM cameras WHERE status IS NOT NULL ORDER BY field, name")
    return [stored_status(text) for (text,) in rows]


def stored_status(text: str) -> Status:
    return msgspec.json.decode(text, type=Status)


def _record_claims(store: Store, status: Status, stream: str) -> None:
    # A cloned card lists the streams of its original, so only a reading tells a stream's board.
    source = source_of(store, status.field, status.camera, stream, None)
    gone = json.loads(store.value("SELECT gone FROM streams WHERE id = ?", source.id))
    if source.board in (None, status.board) or status.board is None:
        gone = merged([*gone, *status.gone.get(stream, ())])
    store.write(
        "UPDATE streams SET claimed_seq = max(claimed_seq, ?), gone = ? WHERE id = ?",
        *(status.streams.get(stream, 0), json.dumps(gone), source.id),
    )


def _json(message: msgspec.Struct) -> str:
    return msgspec.json.encode(message).decode()
