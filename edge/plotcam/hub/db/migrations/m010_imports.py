"""Imports, each with its receipt and with what it changed, so that it can be taken back."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        CREATE TABLE imports (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            receipt TEXT NOT NULL,  -- JSON
            undone_at INTEGER
        ) STRICT;

        CREATE TABLE import_changes (
            import_id INTEGER NOT NULL REFERENCES imports,
            table_name TEXT NOT NULL,
            key TEXT NOT NULL,  -- JSON, like the two rows
            before TEXT,        -- null if the import added the row
            after TEXT,         -- null if it removed the row
            PRIMARY KEY (import_id, table_name, key)
        ) STRICT, WITHOUT ROWID;

        ALTER TABLE plots ADD line INTEGER NOT NULL DEFAULT 0;  -- its order in the layout
        UPDATE plots SET line = rowid;
    """)
