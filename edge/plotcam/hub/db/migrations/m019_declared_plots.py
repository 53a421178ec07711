"""Where in its stream each day's readings lie, so that a change of plot need not read them all."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        -- The day comes first, so that a batch from a whole field dirties few pages.
        CREATE TABLE declared_plots (
            utc_day INTEGER NOT NULL,
            stream_id INTEGER NOT NULL,
            plot TEXT NOT NULL,  -- by the camera's config; empty if that names none
            is_view INTEGER NOT NULL,
            first_seq INTEGER NOT NULL,
            last_seq INTEGER NOT NULL,
            PRIMARY KEY (utc_day, stream_id, plot, is_view)
        ) STRICT, WITHOUT ROWID;
        INSERT INTO declared_plots
            SELECT at / 86400, stream_id, coalesce(declared_plot, ''), is_view, min(seq), max(seq)
            FROM readings NOT INDEXED GROUP BY 1, 2, 3, 4;
    """)
