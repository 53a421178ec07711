"""A finished season keeps its model, and the hub may rescore frames that came by card."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        ALTER TABLE seasons ADD model TEXT;  -- void unless the season was finished when it was kept
        ALTER TABLE seasons ADD model_kept_at INTEGER;
        UPDATE seasons SET model = kept.value, model_kept_at = unixepoch()
            FROM settings, json_each(settings.value) AS kept
            WHERE settings.name = 'models_of_earlier_seasons'
            AND kept.key = CAST(seasons.id AS TEXT);
        DELETE FROM settings WHERE name = 'models_of_earlier_seasons';

        -- The hub writes it, with its own scores of the frames in one of that camera's streams.
        ALTER TABLE streams ADD is_hubs INTEGER NOT NULL DEFAULT 0;
    """)
