"""Frames that the hub holds, and ratings of wilt and of chlorosis."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        -- A row with neither a file nor an error is a request that waits for its camera.
        CREATE TABLE frames (
            camera TEXT NOT NULL,
            capture TEXT NOT NULL,
            at INTEGER NOT NULL,  -- when it was asked for, or answered
            file TEXT,
            fetched_bytes INTEGER NOT NULL DEFAULT 0,
            error TEXT,
            PRIMARY KEY (camera, capture)
        ) STRICT;
        CREATE INDEX frames_waiting ON frames (camera, at) WHERE file IS NULL AND error IS NULL;

        CREATE TABLE ratings (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            reading_id INTEGER NOT NULL REFERENCES readings,
            rater TEXT NOT NULL,
            rating INTEGER NOT NULL,
            rated_at INTEGER NOT NULL,
            source TEXT NOT NULL
        ) STRICT;
        CREATE INDEX ratings_by_rater ON ratings (rater, rated_at);

        CREATE TABLE idc_ratings (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            plot TEXT NOT NULL,
            rating REAL NOT NULL,
            taken_at INTEGER,
            yellow_pct REAL,
            brown_pct REAL,
            hue_deg REAL,
            file TEXT,
            model TEXT,
            photo TEXT
        ) STRICT;
        CREATE INDEX idc_ratings_by_plot ON idc_ratings (plot);
    """)
