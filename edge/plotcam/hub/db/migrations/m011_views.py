"""Several plots from one camera."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        -- The reading is of one of its camera's views: the one named by `declared_plot`.
        ALTER TABLE readings ADD is_view INTEGER NOT NULL DEFAULT 0;
        -- The plot that the camera's config gives the view. Null for the camera as a whole.
        ALTER TABLE assignments ADD view TEXT;
        -- JSON: where the camera's views lie in a preview.
        ALTER TABLE frames ADD views TEXT;
    """)
