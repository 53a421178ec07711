"""Keep what people wrote beside what the hub made of it: values, scales, and times by the clock."""

from sqlite_utils import Database

_AS_WRITTEN = """
    ALTER TABLE {table} ADD as_written TEXT;
    ALTER TABLE {table} ADD scale TEXT;       -- that it was converted from, such as 1-9
    ALTER TABLE {table} ADD trait TEXT;       -- as its table calls it
    ALTER TABLE {table} ADD origin TEXT;      -- that table's path
    ALTER TABLE {table} ADD written_at TEXT;  -- ISO 8601: a date, or a time with or without offset
"""


def apply(database: Database) -> None:
    database.executescript(f"""
        ALTER TABLE ratings RENAME TO whole_ratings;
        CREATE TABLE ratings (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            reading_id INTEGER REFERENCES readings,  -- null if a new zone has left it no frame
            rater TEXT NOT NULL,
            rating ANY NOT NULL,                     -- from 0 to 4, and not always whole
            rated_at INTEGER NOT NULL,
            source TEXT NOT NULL,
            plot TEXT,                               -- where and how far to look for its frame
            within_s INTEGER
        ) STRICT;
        INSERT INTO ratings SELECT *, NULL, NULL FROM whole_ratings;
        DROP TABLE whole_ratings;
        CREATE INDEX ratings_by_rater ON ratings (rater, rated_at);
        {_AS_WRITTEN.format(table="ratings")}

        {_AS_WRITTEN.format(table="idc_ratings")}
        ALTER TABLE idc_ratings ADD rater TEXT;
        ALTER TABLE idc_ratings ADD source TEXT;
        -- Release 0.1.0 read a date as midnight in UTC while it knew no zone.
        UPDATE idc_ratings SET written_at = date(taken_at, 'unixepoch')
        WHERE photo IS NULL AND model IS NULL AND taken_at % 86400 = 0;

        -- As typed, where that was with no offset.
        ALTER TABLE events ADD written_start TEXT;
        ALTER TABLE events ADD written_end TEXT;
        ALTER TABLE assignments ADD written_since TEXT;
    """)
