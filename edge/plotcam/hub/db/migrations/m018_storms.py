"""Storms, whose frames count for no trait, and what the season's traits need of each day."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        -- Each lies within one UTC day.
        CREATE TABLE storms (
            start_at INTEGER NOT NULL,
            end_at INTEGER NOT NULL,
            cause TEXT NOT NULL,
            simulated INTEGER  -- of the frames that showed it; null if a station did
        ) STRICT;
        CREATE INDEX storms_by_start ON storms (start_at);
        CREATE TABLE stale_storm_days (utc_day INTEGER PRIMARY KEY) STRICT;

        ALTER TABLE days ADD stormy INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE days ADD cover_pct REAL;
        ALTER TABLE days ADD hourly BLOB NOT NULL DEFAULT x'';
        ALTER TABLE days ADD last_at INTEGER;
        ALTER TABLE days ADD last_wilt REAL;
        CREATE INDEX stormy_days ON days (day) WHERE stormy > 0;

        INSERT OR IGNORE INTO stale_days
            SELECT plot, unixepoch(day) / 86400 + shift.value
            FROM days, json_each('[-1, 0, 1]') AS shift;
        INSERT INTO stale_storm_days
            SELECT utc_day FROM stale_days UNION SELECT at / 86400 FROM weather;
        DELETE FROM rankings;
    """)
