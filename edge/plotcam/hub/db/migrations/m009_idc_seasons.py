"""An IDC rating with no date belongs to the season that was in view when it was stored."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("ALTER TABLE idc_ratings ADD season_id INTEGER NOT NULL DEFAULT 1")
