"""Say which IDC photos may share a colour cast."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        -- Numbered among the hub's own photos, or within the table that it came from.
        ALTER TABLE idc_ratings ADD stretch INTEGER;
        -- So that the kept photos are given theirs, and ranked with them.
        DELETE FROM settings WHERE name = 'idc_ratings_last_current';
        DELETE FROM rankings;
    """)
