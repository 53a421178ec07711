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

        ALTER TABLE active_days ADD first_heard_at INTEGER NOT NULL DEFAULT 0;
        UPDATE active_days SET first_heard_at = heard.at FROM (
            SELECT iif(from_folder, '', field) AS field, simulated, at / 86400 AS utc_day,
                   min(received_at) AS at
            FROM readings JOIN streams ON streams.id = stream_id
            WHERE timed AND wilt NOT NULL GROUP BY 1, 2, 3
        ) AS heard
        WHERE (active_days.field, active_days.simulated, active_days.utc_day)
            = (heard.field, heard.simulated, heard.utc_day);
        DROP TRIGGER note_active_day;
        CREATE TRIGGER note_active_day AFTER INSERT ON readings
        WHEN new.timed AND new.wilt NOT NULL BEGIN
            INSERT INTO active_days
            SELECT iif(from_folder, '', field), new.simulated, new.at / 86400, new.received_at
            FROM streams WHERE id = new.stream_id ON CONFLICT DO NOTHING;
        END;

        -- The hub writes it, with its own scores of the frames in one of that camera's streams.
        ALTER TABLE streams ADD is_hubs INTEGER NOT NULL DEFAULT 0;
    """)
