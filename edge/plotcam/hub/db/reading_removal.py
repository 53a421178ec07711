"""Removing the readings of an import that is taken back. Nothing else ever removes one."""

import json
from collections.abc import Sequence

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.outdated import mark_days
from plotcam.hub.db.placing import set_field
from plotcam.hub.db.recording import BEATS
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import retime_stream
from plotcam.hub.times import DAY_S

_LISTED = "(SELECT value FROM json_each(?1))"


def remove_readings(
    store: Store, ids: Sequence[object], clashes: Sequence[Sequence[object]]
) -> None:
    """A reading that one of them had corrected, or disputed, counts again."""
    with store.writing():
        _remove_clashes(store, clashes)
        if not ids:
            return
        listed = (json.dumps(ids),)
        _move_ratings_off(store, listed)
        store.write(f"DELETE FROM clashes WHERE reading_id IN {_LISTED}", listed)
        removed = store.write(
            f"DELETE FROM readings WHERE id IN {_LISTED} RETURNING stream_id, plot, at", listed
        )
        mark_days(store, ((plot, at) for _, plot, at in removed))
        for stream_id in {stream_id for stream_id, _, _ in removed}:
            _recount(store, stream_id)
        _forget_idle_days(store)


def _remove_clashes(store: Store, clashes: Sequence[Sequence[object]]) -> None:
    store.write_many("DELETE FROM clashes WHERE reading_id = ? AND body = ?", clashes)
    cleared = store.write(
        f"""UPDATE readings SET disputed = 0 WHERE id IN {_LISTED}
            AND id NOT IN (SELECT reading_id FROM clashes) RETURNING plot, at""",
        (json.dumps([id for id, _ in clashes]),),
    )
    mark_days(store, cleared)


def _move_ratings_off(store: Store, listed: tuple[str]) -> None:
    """A rating is of a frame, so any other reading of that frame will do for it."""
    store.write(
        f"""UPDATE ratings SET reading_id = other.id
            FROM readings AS rated CROSS JOIN readings AS other USING (stream_id, capture)
            WHERE rated.id = reading_id AND rated.id IN {_LISTED} AND other.id NOT IN {_LISTED}""",
        listed,
    )
    if stranded := store.value(
        f"SELECT count(*) FROM ratings WHERE reading_id IN {_LISTED}", listed
    ):
        raise PlotcamError(
            f"{stranded:,} ratings are of its frames, and would be lost with them. "
            "If they were imported, undo that import first"
        )


def _recount(store: Store, stream_id: int) -> None:
    # Not a correlated subquery: no index finds the corrected readings of a capture.
    restored = store.write(
        f"""UPDATE readings SET current = 1 WHERE stream_id = ?1 AND NOT current AND id NOT IN (
                WITH own AS MATERIALIZED (
                    SELECT id, capture, seq, missed, model FROM readings WHERE stream_id = ?1
                ) SELECT loser.id FROM own AS loser JOIN own AS winner USING (capture)
                WHERE {BEATS.format(winner="winner", loser="loser")}
            ) RETURNING plot, at""",
        (stream_id,),
    )
    mark_days(store, restored)
    [(field, camera)] = store.write(
        """UPDATE streams SET (held, last_seq) = (
               SELECT count(*), coalesce(max(seq), 0) FROM readings WHERE stream_id = ?1 AND seq > 0
           ) WHERE id = ?1 RETURNING field, camera""",
        (stream_id,),
    )
    retime_stream(store, stream_id)
    store.write("DELETE FROM streams WHERE id = ? AND NOT held AND NOT claimed_seq", (stream_id,))
    _forget_if_unknown(store, field, camera)


def _forget_if_unknown(store: Store, field: str, camera: str) -> None:
    """A camera that only the import had named goes, and a field that only such cameras had."""
    store.write(
        """DELETE FROM cameras WHERE field = ?1 AND name = ?2 AND heard_at IS NULL
           AND status IS NULL AND name NOT IN (SELECT camera FROM streams WHERE field = ?1)""",
        (field, camera),
    )
    if field == store.field and not store.value("SELECT 1 FROM cameras WHERE field = ?", (field,)):
        other = store.value("SELECT field FROM streams WHERE held AND NOT from_folder")
        set_field(store, other or field, is_settled=bool(other))


def _forget_idle_days(store: Store) -> None:
    store.write(
        f"""DELETE FROM active_days WHERE NOT EXISTS (
                SELECT 1 FROM declared_plots AS own CROSS JOIN streams ON streams.id = own.stream_id
                CROSS JOIN readings ON readings.stream_id = own.stream_id
                    AND seq BETWEEN own.first_seq AND own.last_seq
                WHERE own.utc_day = active_days.utc_day AND at / {DAY_S} = own.utc_day
                AND iif(from_folder, '', streams.field) = active_days.field
                AND readings.simulated = active_days.simulated AND timed AND wilt NOT NULL
            )"""
    )
