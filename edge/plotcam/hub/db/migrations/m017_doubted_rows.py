"""Asking again for the rows whose numbers a restored card may have used twice."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("ALTER TABLE streams ADD doubted TEXT NOT NULL DEFAULT '[]'")
