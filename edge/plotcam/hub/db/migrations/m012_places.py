"""Make every day again: by its season's place, and no longer by the hours at which frames came."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        INSERT INTO settings SELECT 'utc_offset_s', utc_offset_s FROM shooting_hours
            WHERE utc_offset_s GROUP BY utc_offset_s ORDER BY sum(frames) DESC LIMIT 1;
        DROP TABLE shooting_hours;
        UPDATE seasons SET site = (SELECT value FROM settings WHERE name = 'site');
        DELETE FROM settings WHERE name = 'site';
        DELETE FROM rankings;
        ALTER TABLE days ADD midday_coverage REAL NOT NULL DEFAULT 1;
        INSERT OR IGNORE INTO stale_days
            SELECT plot, unixepoch(day) / 86400 + shift.value
            FROM days, json_each('[-1, 0, 1]') AS shift;
    """)
