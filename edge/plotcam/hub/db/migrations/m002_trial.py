"""The layout, assignments and events."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        CREATE TABLE plots (
            id TEXT PRIMARY KEY,
            genotype TEXT,
            treatment TEXT,
            site TEXT,
            rep TEXT,
            block TEXT,
            row INTEGER,
            column INTEGER,
            alias TEXT  -- a plot number, where the id is a longer unique one
        ) STRICT;

        CREATE TABLE assignments (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            camera TEXT NOT NULL,
            plot TEXT,
            since INTEGER,
            board TEXT
        ) STRICT;

        CREATE TABLE events (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            kind TEXT NOT NULL,
            start_at INTEGER NOT NULL,
            end_at INTEGER,
            plot TEXT,
            treatment TEXT,
            amount_mm REAL,
            note TEXT NOT NULL
        ) STRICT;
    """)
