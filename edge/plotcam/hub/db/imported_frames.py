"""Frames that were imported from folders or cards, and which of them a model has yet to score."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from plotcam.core.plot_views import Edges
from plotcam.core.protocol.reading import NOTHING_LEFT_OUT, Reading
from plotcam.core.quality import OK, Reason
from plotcam.hub.db.cameras import card_only_cameras
from plotcam.hub.db.imports import add_to_import_of
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.seasons import season_in_view
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import find_stream, hubs_stream_beside

# These are about a reading `last`, in `streams`. ?1 is a model, and ?2 a region that the user gave.
_ROWS_OF_FRAME = """FROM streams AS kin CROSS JOIN readings AS other ON other.stream_id = kin.id
    WHERE (kin.field, kin.camera) = (streams.field, streams.camera)
    AND other.capture = last.capture AND other.current"""
# Release 0.1.0 named none. What the user gives for such a frame stays in the hub's row of it.
_REGION = f"""coalesce(last.body ->> 'region', ?2, (
    SELECT other.body ->> 'region' AS region {_ROWS_OF_FRAME} AND region NOT NULL
    ORDER BY other.id DESC))"""
# Whether it is its frame's newest row in its stream, and the model has no row of that frame.
# One from before the frame's plot, time or region was corrected does not count.
_LACKS_SCORE = f"""last.current AND NOT EXISTS (
    SELECT 1 {_ROWS_OF_FRAME} AND (
        other.stream_id = last.stream_id AND other.seq > last.seq
        OR (other.model, other.at, other.declared_plot) IS (?1, last.at, last.declared_plot)
            AND (NOT kin.is_hubs OR other.body ->> 'region' IS {_REGION})))"""
# A camera in reach rescores the frames that the hub lacks. What it refused stays refused: only the
# camera can tell a frame that is stale.
_CAME_BY_CARD = f"""field = ?5 AND NOT from_folder AND NOT is_hubs
    AND streams.camera IN (SELECT value FROM json_each(?6))
    AND quality IN ('{OK}', '{Reason.UNSCORED}') AND timed AND NOT disputed"""
# Put so that SQLite goes from the few pictures to their readings, and not through all of those.
_IS_HELD = """last.capture IN (
    SELECT capture FROM frames WHERE frames.camera = streams.camera AND file NOT NULL)"""


class ImportedFrame(NamedTuple):
    reading_id: int  # its newest
    camera: str
    plot: str
    path: Path | None  # None if it was imported without its picture
    region: Edges | None  # the part to score; None if that is unknown


def folder_frames_lacking(store: Store, model: str) -> list[ImportedFrame]:
    """Those of the season in view, the oldest first."""
    return _frames_lacking(store, model, NOTHING_LEFT_OUT, "from_folder")


def card_frames_lacking(
    store: Store, model: str, cameras: Sequence[str] | None, region: Edges | None
) -> list[ImportedFrame]:
    """Likewise, of those cameras, or of all that have come by card.

    `region` is for the frames whose camera named none.
    """
    out_of_reach = card_only_cameras(store)
    if cameras is None:
        query = "SELECT DISTINCT camera FROM frames WHERE file NOT NULL AND fetched_bytes = 0"
        cameras = [*out_of_reach, *(camera for (camera,) in store.rows(query))]
    chosen = set(cameras)
    groups = {
        _CAME_BY_CARD: chosen.intersection(out_of_reach),
        f"{_CAME_BY_CARD} AND {_IS_HELD}": chosen.difference(out_of_reach),
    }
    return [
        frame
        for condition, names in groups.items()
        for frame in _frames_lacking(
            store, model, region, condition, store.field, json.dumps([*names])
        )
    ]


def add_verdict(store: Store, frame: ImportedFrame, fields: Mapping[str, Any]) -> None:
    """A row like the frame's newest, but for `fields`. Another command may have been first."""
    with store.writing():
        for stream_id, body in store.rows(
            f"""SELECT stream_id, body FROM readings AS last JOIN streams ON stream_id = streams.id
                WHERE last.id = ?3 AND {_LACKS_SCORE}""",
            (fields["model"], _as_in_body(frame.region), frame.reading_id),
        ):
            last, stream = msgspec.json.decode(body, type=Reading), find_stream(store, stream_id)
            if not stream.from_folder:
                stream = hubs_stream_beside(store, stream)
            numbered = replace(
                last, stream=stream.name, seq=stream.last_seq + 1, region=frame.region
            )
            record_readings(store, [replace(numbered, moved=False, detail=None, **fields)])
            add_to_import_of(store, frame.reading_id, store.value("SELECT max(id) FROM readings"))


def import_progress(store: Store) -> int:
    """A number that changes whenever there may be more frames to rescore."""
    query = """SELECT (SELECT total(held) FROM streams WHERE from_folder)
        + (SELECT count(*) FROM imports)"""
    return int(store.value(query))


def cameras_added_to(store: Store, import_id: int) -> list[str]:
    """Those of which that import brought a reading or a picture, in the season in view."""
    times = season_in_view(store).times
    query = """SELECT DISTINCT camera FROM (
            SELECT camera, at FROM import_changes CROSS JOIN readings ON readings.id = key ->> 0
            CROSS JOIN streams ON streams.id = stream_id
            WHERE import_id = ?1 AND table_name = 'readings'
            UNION ALL
            SELECT camera, at FROM import_changes CROSS JOIN streams ON camera = key ->> 0
            CROSS JOIN readings ON stream_id = streams.id AND capture = key ->> 1 AND current
            WHERE import_id = ?1 AND table_name = 'frames'
        ) WHERE at >= ?2 AND at < ?3"""
    return [camera for (camera,) in store.rows(query, (import_id, times.start, times.stop))]


def _frames_lacking(
    store: Store, model: str, region: Edges | None, condition: str, *parameters: object
) -> list[ImportedFrame]:
    times = season_in_view(store).times
    rows = store.rows(
        f"""SELECT last.id, streams.camera, coalesce(plot, declared_plot, streams.camera), file,
                {_REGION}
            FROM streams CROSS JOIN readings AS last ON stream_id = streams.id
            LEFT JOIN frames ON (frames.camera, frames.capture) = (streams.camera, last.capture)
            WHERE {condition} AND last.at >= ?3 AND last.at < ?4 AND {_LACKS_SCORE}
            ORDER BY last.at""",
        (model, _as_in_body(region), times.start, times.stop, *parameters),
    )
    return [
        ImportedFrame(
            id, camera, plot, file and store.data_dir / file, edges and tuple(json.loads(edges))
        )
        for id, camera, plot, file, edges in rows
    ]


def _as_in_body(region: Edges | None) -> str | None:
    return msgspec.json.encode(region).decode() if region else None
