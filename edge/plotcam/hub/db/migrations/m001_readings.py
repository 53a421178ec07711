"""Cameras, their streams and their readings."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
        CREATE TABLE counters (name TEXT PRIMARY KEY, count INTEGER NOT NULL) STRICT;

        CREATE TABLE cameras (
            field TEXT NOT NULL,
            name TEXT NOT NULL,
            heard_at INTEGER,       -- by the hub's clock; a retained message does not count
            clock_error_s INTEGER,
            schedule TEXT,
            status TEXT,
            PRIMARY KEY (field, name)
        ) STRICT;

        CREATE TABLE streams (
            id INTEGER PRIMARY KEY,
            field TEXT NOT NULL,
            camera TEXT NOT NULL,
            name TEXT NOT NULL,
            board TEXT,
            from_folder INTEGER NOT NULL DEFAULT 0,  -- scored here: no camera holds this log
            held INTEGER NOT NULL DEFAULT 0,         -- how many of its rows the hub has
            last_seq INTEGER NOT NULL DEFAULT 0,
            claimed_seq INTEGER NOT NULL DEFAULT 0,  -- the last seq, by the camera's status
            gone TEXT NOT NULL DEFAULT '[]',         -- ranges that the camera no longer has
            first_at INTEGER,                        -- of its frames with a trusted time
            last_at INTEGER,
            moved_at INTEGER,
            UNIQUE (field, camera, name)
        ) STRICT;

        CREATE TABLE readings (
            id INTEGER PRIMARY KEY,
            stream_id INTEGER NOT NULL REFERENCES streams,
            seq INTEGER NOT NULL,
            capture TEXT NOT NULL,
            at INTEGER NOT NULL,                 -- the slot, or else when the frame was taken
            timed INTEGER NOT NULL,              -- whether the clock could be trusted
            missed INTEGER NOT NULL,
            moved INTEGER NOT NULL,
            simulated INTEGER NOT NULL,
            quality TEXT NOT NULL,
            model TEXT,
            wilt REAL,
            declared_plot TEXT,                  -- by the camera's config
            plot TEXT,                           -- after assignments; null counts for no plot
            current INTEGER NOT NULL DEFAULT 1,  -- 0 once a correction replaces it
            disputed INTEGER NOT NULL DEFAULT 0, -- a clone may have sent it
            received_at INTEGER NOT NULL,
            body TEXT NOT NULL,                  -- the whole reading, as JSON
            UNIQUE (stream_id, seq)
        ) STRICT;
        CREATE INDEX readings_by_capture ON readings (stream_id, capture) WHERE current;
        -- Holds all that a day's traits need, so that they never touch the wide rows.
        CREATE INDEX readings_by_plot ON readings (
            plot, at, stream_id, seq, model, simulated, wilt, timed, disputed, missed, current
        ) WHERE current;

        CREATE TABLE clashes (
            reading_id INTEGER NOT NULL REFERENCES readings,
            body TEXT NOT NULL,
            received_at INTEGER NOT NULL,
            UNIQUE (reading_id, body)
        ) STRICT;

        -- When frames are taken: the only clue to the time zone if no camera states it.
        CREATE TABLE shooting_hours (
            utc_offset_s INTEGER NOT NULL,
            utc_hour INTEGER NOT NULL,
            frames INTEGER NOT NULL,
            PRIMARY KEY (utc_offset_s, utc_hour)
        ) STRICT;
    """)
