"""Seasons, each with a layout and assignments of its own. All that a hub held is one season."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        -- Each lasts until the next starts, and the first reaches back for ever.
        CREATE TABLE seasons (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            name TEXT,                            -- null while it holds nothing
            is_named INTEGER NOT NULL DEFAULT 0,  -- by the user; otherwise after its year
            start_at INTEGER NOT NULL UNIQUE,
            first_day TEXT NOT NULL,              -- the local day of start_at
            whole_until INTEGER NOT NULL DEFAULT 0,  -- no gap before this time divides it
            layout_at INTEGER,                    -- by the hub's clock; corrections do not count
            latitude REAL,                        -- as the user gave them
            longitude REAL,
            site TEXT                             -- the zone and place that its days were made with
        ) STRICT;
        INSERT INTO seasons (id, start_at, first_day) VALUES (1, 0, '1970-01-01');

        -- The days on which frames were scored, whatever their plots. Gaps here divide seasons.
        CREATE TABLE active_days (
            field TEXT NOT NULL,  -- empty for imported frames, which count in any field
            simulated INTEGER NOT NULL,
            utc_day INTEGER NOT NULL,
            PRIMARY KEY (field, simulated, utc_day)
        ) STRICT, WITHOUT ROWID;
        INSERT INTO active_days
            SELECT DISTINCT iif(from_folder, '', field), simulated, at / 86400
            FROM readings JOIN streams ON streams.id = stream_id WHERE timed AND wilt NOT NULL;
        CREATE TRIGGER note_active_day AFTER INSERT ON readings
        WHEN new.timed AND new.wilt NOT NULL BEGIN
            INSERT INTO active_days
            SELECT iif(from_folder, '', field), new.simulated, new.at / 86400
            FROM streams WHERE id = new.stream_id ON CONFLICT DO NOTHING;
        END;

        ALTER TABLE plots RENAME TO plots_of_no_season;
        CREATE TABLE plots (
            season_id INTEGER NOT NULL REFERENCES seasons,
            id TEXT NOT NULL,
            genotype TEXT,
            treatment TEXT,
            site TEXT,
            rep TEXT,
            block TEXT,
            row INTEGER,
            column INTEGER,
            is_check INTEGER,
            extras TEXT NOT NULL DEFAULT '{}',  -- the layout's other columns: text by header
            alias TEXT,                         -- a plot number, where the id is a longer one
            PRIMARY KEY (season_id, id)
        ) STRICT;
        INSERT INTO plots (season_id, id, genotype, treatment, site, rep, block, row, column, alias)
            SELECT 1, id, genotype, treatment, site, rep, block, row, column, alias
            FROM plots_of_no_season ORDER BY rowid;
        DROP TABLE plots_of_no_season;

        ALTER TABLE assignments ADD season_id INTEGER NOT NULL DEFAULT 1;
        ALTER TABLE assignments ADD made_at INTEGER;  -- by the hub's clock

        DELETE FROM rankings;
        DELETE FROM settings WHERE name = 'series';
    """)
