"""Cards that were moved to another Pi, or restored from an image."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        -- The camera that now has the stream's card, where that is not the one that wrote it.
        ALTER TABLE streams ADD COLUMN heir TEXT;

        -- Release 0.1.0 took the rows of a restored card for a clone's.
        INSERT INTO settings SELECT 'has_unreviewed_clashes', 'true' FROM clashes LIMIT 1;
    """)
