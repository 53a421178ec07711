"""Mend the hubs whose map went blank when release 0.1.0 was given another `--field`."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        UPDATE streams SET (first_at, last_at, moved_at) = (
            SELECT min(at), max(at), max(iif(moved, at, NULL)) FROM readings
            WHERE stream_id = streams.id AND timed AND NOT missed AND plot IS NOT NULL
        )
        -- The field's own streams that have no span, and other fields' that still have one.
        WHERE NOT from_folder
        AND (last_at IS NULL) = (field = (SELECT value ->> '$' FROM settings WHERE name = 'field'));
    """)
