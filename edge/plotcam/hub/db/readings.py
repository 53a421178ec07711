"""Stored readings in bulk, for analysis and export. `recording` writes them."""

import json
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

import msgspec

from plotcam.core.protocol.reading import Reading
from plotcam.hub.db.store import Store

_SELECT_READING = """SELECT body,
    CASE WHEN stream_id IN (SELECT id FROM streams WHERE field != ?1 AND NOT from_folder)
         THEN declared_plot
         WHEN declared_plot IS NOT NULL OR plot != (SELECT camera FROM streams WHERE id = stream_id)
         THEN plot END,
    declared_plot, current, disputed FROM readings"""
# In any other order, each row is on another page of the file.
_EVERY_READING = f"{_SELECT_READING} WHERE ?2 IS NULL OR model = ?2 ORDER BY id"
_SOME_READINGS = f"""
    WITH RECURSIVE chosen (id) AS (
        SELECT coalesce(?3, (SELECT min(plot) FROM readings WHERE current))
        UNION ALL
        SELECT (SELECT min(plot) FROM readings WHERE current AND plot > chosen.id) FROM chosen
        WHERE ?3 IS NULL AND id IS NOT NULL
    )
    {_SELECT_READING}
    WHERE current AND plot IN chosen AND at >= ?4 AND at < ?5 AND (?2 IS NULL OR model = ?2)
    ORDER BY plot, at"""


# Its JSON, its plot after assignments and before them, and whether it is current and disputed.
StoredReading = tuple[str, str | None, str | None, int, int]


class SlotRow(NamedTuple):
    """What a day's traits need of a reading. The index `readings_by_plot` holds all of it."""

    at: int
    stream_id: int
    model: str | None
    simulated: bool
    wilt: float | None
    timed: bool  # its clock could be trusted
    disputed: bool  # a clone may have sent it
    missed: bool
    id: int


def slot_rows(store: Store, plot: str, start: int, end: int) -> list[SlotRow]:
    """A plot's current readings from `start` up to `end`, in order."""
    rows = store.rows(
        f"""SELECT {", ".join(SlotRow._fields)} FROM readings
            WHERE current AND plot = ? AND at >= ? AND at < ?
            ORDER BY at, stream_id, seq""",
        (plot, start, end),
    )
    return list(map(SlotRow._make, rows))


def has_several_streams(store: Store, plot: str, start: int, end: int) -> bool:
    query = """SELECT min(stream_id) != max(stream_id) FROM readings
        WHERE current AND plot = ? AND at >= ? AND at < ?"""
    return bool(store.value(query, (plot, start, end)))


def covers_pct(store: Store, ids: Sequence[int]) -> list[float]:
    """The canopy cover of those of the readings that give one."""
    query = f"""SELECT json_extract(body, '$.cover_pct') AS cover FROM readings
        WHERE id IN ({", ".join("?" * len(ids))}) AND cover NOT NULL"""
    return [cover for (cover,) in store.rows(query, ids)]


def plots_with_readings(store: Store) -> list[str]:
    query = """WITH RECURSIVE found (plot) AS (
            SELECT min(plot) FROM readings WHERE current
            UNION ALL
            SELECT (SELECT min(plot) FROM readings WHERE current AND plot > found.plot) FROM found
            WHERE plot NOT NULL
        ) SELECT plot FROM found WHERE plot NOT NULL"""
    return [plot for (plot,) in store.rows(query)]


def span_of_day(store: Store, day: date, start: int, end: int) -> tuple[int, int] | None:
    """The times of the first and last reading of a day that runs from `start` up to `end`."""
    within = "FROM readings WHERE current AND plot = days.plot AND at >= ?2 AND at < ?3"
    [(first, last)] = store.rows(
        f"""SELECT min((SELECT min(at) {within})), max((SELECT max(at) {within}))
            FROM days WHERE day = ?1""",
        (str(day), start, end),
    )
    return None if first is None else (first, last)


def last_qualities(
    store: Store, plot: str, stream_ids: Sequence[int], until: int, count: int
) -> list[tuple[int, str]]:
    """The time and quality of those streams' last readings of a plot, the newest first."""
    return store.rows(
        """SELECT at, quality FROM readings WHERE current AND plot = ? AND at <= ?
           AND +stream_id IN (SELECT value FROM json_each(?)) ORDER BY at DESC LIMIT ?""",
        (plot, until, json.dumps(stream_ids), count),
    )


def find_reading(store: Store, id: int) -> Reading | None:
    body = store.value("SELECT body FROM readings WHERE id = ?", (id,))
    return msgspec.json.decode(body, type=Reading) if body else None


def imported_readings(store: Store, capture: str) -> list[Reading]:
    """Those that count of one imported frame: one for each model that has scored it."""
    query = """SELECT body FROM streams CROSS JOIN readings ON stream_id = streams.id
        WHERE from_folder AND current AND capture = ? ORDER BY readings.id"""
    return [msgspec.json.decode(body, type=Reading) for (body,) in store.rows(query, (capture,))]


def every_reading(store: Store, model: str | None) -> Iterator[StoredReading]:
    """Of every field, as they arrived, corrected ones included."""
    return store.stream(_EVERY_READING, (store.field, model))


def current_readings(
    store: Store, model: str | None, plot: str | None, start: int, end: int
) -> Iterator[StoredReading]:
    """Those that count, of one plot or all, by plot and time."""
    return store.stream(_SOME_READINGS, (store.field, model, plot, start, end))


def clashes(store: Store) -> Iterator[tuple[str, int]]:
    """The JSON of each reading whose key already had other content, and when it came."""
    return store.stream("SELECT body, received_at FROM clashes ORDER BY rowid")


def clash_counts(store: Store, since: int) -> dict[int, int]:
    """By the id of their stream."""
    query = """SELECT stream_id, count(*) FROM clashes CROSS JOIN readings ON id = reading_id
        WHERE clashes.received_at > ? GROUP BY 1"""
    return dict(store.rows(query, (since,)))
