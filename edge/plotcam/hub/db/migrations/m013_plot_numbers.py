"""Keep a plot's number even where other plots share it, and its ids on a BrAPI server."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        ALTER TABLE plots ADD number TEXT;  -- `alias` is this, where it can mean no other plot
        ALTER TABLE plots ADD unit_db_id TEXT;
        ALTER TABLE plots ADD study_db_id TEXT;
        UPDATE plots SET number = alias;
    """)
