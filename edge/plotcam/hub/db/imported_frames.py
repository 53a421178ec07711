"""Frames that were imported from folders, and which of them a model has yet to score."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from plotcam.core.protocol.reading import Reading
from plotcam.hub.db.imports import add_to_import_of
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.seasons import season_in_view
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import find_stream

# Whether `last` is a frame's newest row, and model ?1 has no row of it. One from before the
# frame's plot or time was corrected does not count.
_LACKS_SCORE = """last.current AND NOT EXISTS (
    SELECT 1 FROM readings AS other
    WHERE (other.stream_id, other.capture) = (last.stream_id, last.capture) AND other.current
    AND (other.seq > last.seq
         OR (other.model, other.at, other.declared_plot) = (?1, last.at, last.declared_plot)))"""


class ImportedFrame(NamedTuple):
    stream_id: int
    capture: str
    plot: str
    path: Path | None  # None if it was imported without its picture


def frames_lacking(store: Store, model: str) -> list[ImportedFrame]:
    """Those of the season in view, the oldest first."""
    times = season_in_view(store).times
    rows = store.rows(
        f"""SELECT stream_id, last.capture, declared_plot, file
            FROM streams CROSS JOIN readings AS last ON stream_id = streams.id
            LEFT JOIN frames ON (frames.camera, frames.capture) = (streams.camera, last.capture)
            WHERE from_folder AND last.at >= ?2 AND last.at < ?3 AND {_LACKS_SCORE}
            ORDER BY last.at""",
        (model, times.start, times.stop),
    )
    return [
        ImportedFrame(id, capture, plot, file and store.data_dir / file)
        for id, capture, plot, file in rows
    ]


def add_verdict(store: Store, frame: ImportedFrame, fields: Mapping[str, Any]) -> None:
    """A row like the frame's newest, but for `fields`. Another command may have been first."""
    with store.writing():
        for id, body in store.rows(
            f"""SELECT id, body FROM readings AS last
                WHERE stream_id = ?2 AND capture = ?3 AND {_LACKS_SCORE}""",
            (fields["model"], frame.stream_id, frame.capture),
        ):
            last = msgspec.json.decode(body, type=Reading)
            seq = find_stream(store, frame.stream_id).last_seq + 1
            record_readings(store, [replace(last, seq=seq, moved=False, **fields)])
            add_to_import_of(store, id, store.value("SELECT max(id) FROM readings"))


def imported_row_count(store: Store) -> int:
    return int(store.value("SELECT total(held) FROM streams WHERE from_folder"))
