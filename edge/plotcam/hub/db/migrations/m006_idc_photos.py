"""Keep IDC photos, so that they can be rated again, and say what each rating rests on."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        ALTER TABLE idc_ratings ADD COLUMN score REAL;
        ALTER TABLE idc_ratings ADD COLUMN rating_low INTEGER;
        ALTER TABLE idc_ratings ADD COLUMN rating_high INTEGER;
        ALTER TABLE idc_ratings ADD COLUMN anchor TEXT;
        ALTER TABLE idc_ratings ADD COLUMN detail TEXT;

        -- A row with no rating is a shot of a colour chart.
        CREATE TABLE idc_photos (
            digest TEXT PRIMARY KEY,
            device TEXT NOT NULL,
            received_at INTEGER NOT NULL,
            clues TEXT NOT NULL,  -- JSON: what the photo says about its light
            rating_id INTEGER UNIQUE REFERENCES idc_ratings,
            rated_with TEXT,  -- JSON: the model and the white balance
            named_plot TEXT,  -- by its file name or EXIF
            is_healthy INTEGER NOT NULL DEFAULT 0
        ) STRICT;

        -- Photos that were sent together, and wait for their plots to be confirmed.
        CREATE TABLE idc_waiting (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            device TEXT NOT NULL,
            digest TEXT NOT NULL,
            picture TEXT,
            arrival TEXT NOT NULL,  -- JSON
            walk_from TEXT,
            typed_plot TEXT,  -- empty if the user gave it no plot
            UNIQUE (device, digest)
        ) STRICT;

        INSERT INTO idc_photos (digest, device, received_at, clues)
        SELECT 'chart ' || chart.key, chart.value ->> 'device', 0, json_object(
            'taken_at', chart.value ->> '$.calibration.taken_at',
            'camera', chart.value ->> '$.calibration.camera',
            'chart', chart.value -> 'calibration'
        ) FROM settings, json_each(settings.value) AS chart WHERE name = 'idc_charts';
        DELETE FROM settings WHERE name = 'idc_charts';
    """)
