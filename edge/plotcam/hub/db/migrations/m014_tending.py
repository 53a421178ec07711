"""When someone tended a camera."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        CREATE TABLE tendings (
            camera TEXT NOT NULL,
            at INTEGER NOT NULL,
            -- JSON: the kinds of problem that were marked as checked. Null if it was aimed.
            checked TEXT
        ) STRICT;
    """)
