"""The hub's tables. Times are Unix seconds, and days are local ISO dates."""

from plotcam.core.database import Database, Migrations

MIGRATIONS = Migrations("hub")


@MIGRATIONS()
def readings(database: Database) -> None:
    database.executescript("""
        CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
        CREATE TABLE counters (name TEXT PRIMARY KEY, count INTEGER NOT NULL) STRICT;

        CREATE TABLE cameras (
            field TEXT NOT NULL,
            name TEXT NOT NULL,
            heard_at INTEGER,       -- by the hub's clock; a retained message does not count
            clock_error_s INTEGER,
            schedule TEXT,
            status TEXT,
            PRIMARY KEY (field, name)
        ) STRICT;

        CREATE TABLE streams (
            id INTEGER PRIMARY KEY,
            field TEXT NOT NULL,
            camera TEXT NOT NULL,
            name TEXT NOT NULL,
            board TEXT,
            from_folder INTEGER NOT NULL DEFAULT 0,  -- scored here: no camera holds this log
            held INTEGER NOT NULL DEFAULT 0,         -- how many of its rows the hub has
            last_seq INTEGER NOT NULL DEFAULT 0,
            claimed_seq INTEGER NOT NULL DEFAULT 0,  -- the last seq, by the camera's status
            gone TEXT NOT NULL DEFAULT '[]',         -- ranges that the camera no longer has
            first_at INTEGER,                        -- of its frames with a trusted time
            last_at INTEGER,
            moved_at INTEGER,
            UNIQUE (field, camera, name)
        ) STRICT;

        CREATE TABLE readings (
            id INTEGER PRIMARY KEY,
            stream_id INTEGER NOT NULL REFERENCES streams,
            seq INTEGER NOT NULL,
            capture TEXT NOT NULL,
            at INTEGER NOT NULL,                 -- the slot, or else when the frame was taken
            timed INTEGER NOT NULL,              -- whether the clock could be trusted
            missed INTEGER NOT NULL,
            moved INTEGER NOT NULL,
            simulated INTEGER NOT NULL,
            quality TEXT NOT NULL,
            model TEXT,
            wilt REAL,
            declared_plot TEXT,                  -- by the camera's config
            plot TEXT,                           -- after assignments; null counts for no plot
            current INTEGER NOT NULL DEFAULT 1,  -- 0 once a correction replaces it
            disputed INTEGER NOT NULL DEFAULT 0, -- a clone may have sent it
            received_at INTEGER NOT NULL,
            body TEXT NOT NULL,                  -- the whole reading, as JSON
            UNIQUE (stream_id, seq)
        ) STRICT;
        CREATE INDEX readings_by_capture ON readings (stream_id, capture) WHERE current;
        -- Holds all that a day's traits need, so that they never touch the wide rows.
        CREATE INDEX readings_by_plot ON readings (
            plot, at, stream_id, seq, model, simulated, wilt, timed, disputed, missed, current
        ) WHERE current;

        CREATE TABLE clashes (
            reading_id INTEGER NOT NULL REFERENCES readings,
            body TEXT NOT NULL,
            received_at INTEGER NOT NULL,
            UNIQUE (reading_id, body)
        ) STRICT;

        -- When frames are taken: the only clue to the time zone if no camera states it.
        CREATE TABLE shooting_hours (
            utc_offset_s INTEGER NOT NULL,
            utc_hour INTEGER NOT NULL,
            frames INTEGER NOT NULL,
            PRIMARY KEY (utc_offset_s, utc_hour)
        ) STRICT;
    """)


@MIGRATIONS()
def trial(database: Database) -> None:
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


@MIGRATIONS()
def summaries(database: Database) -> None:
    database.executescript("""
        -- Written in the same commit as whatever made them stale.
        CREATE TABLE stale_days (
            plot TEXT NOT NULL,
            utc_day INTEGER NOT NULL,
            PRIMARY KEY (plot, utc_day)
        ) STRICT, WITHOUT ROWID;

        CREATE TABLE days (
            plot TEXT NOT NULL,
            day TEXT NOT NULL,
            model TEXT NOT NULL,  -- empty if no reading names one
            simulated INTEGER NOT NULL,
            midday_mean REAL,
            p90 REAL,
            hours_wilted REAL,
            onset INTEGER,
            morning_mean REAL,
            usable INTEGER NOT NULL,
            expected INTEGER NOT NULL,
            note TEXT,
            PRIMARY KEY (plot, day, model, simulated)
        ) STRICT, WITHOUT ROWID;
        CREATE INDEX days_by_day ON days (day, usable);
        CREATE INDEX days_by_model ON days (simulated, model, day, midday_mean) WHERE usable > 0;

        CREATE TABLE rankings (
            query TEXT PRIMARY KEY,
            revision INTEGER NOT NULL,
            body TEXT NOT NULL
        ) STRICT;

        CREATE TABLE alerts (
            plot TEXT NOT NULL,
            day TEXT NOT NULL,
            at INTEGER NOT NULL,
            body TEXT NOT NULL,
            sent INTEGER NOT NULL DEFAULT 0,
            PRIMARY KEY (day, plot)
        ) STRICT;
    """)


@MIGRATIONS()
def frames_and_ratings(database: Database) -> None:
    database.executescript("""
        -- A row with neither a file nor an error is a request that waits for its camera.
        CREATE TABLE frames (
            camera TEXT NOT NULL,
            capture TEXT NOT NULL,
            at INTEGER NOT NULL,  -- when it was asked for, or answered
            file TEXT,
            fetched_bytes INTEGER NOT NULL DEFAULT 0,
            error TEXT,
            PRIMARY KEY (camera, capture)
        ) STRICT;
        CREATE INDEX frames_waiting ON frames (camera, at) WHERE file IS NULL AND error IS NULL;

        CREATE TABLE ratings (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            reading_id INTEGER NOT NULL REFERENCES readings,
            rater TEXT NOT NULL,
            rating INTEGER NOT NULL,
            rated_at INTEGER NOT NULL,
            source TEXT NOT NULL
        ) STRICT;
        CREATE INDEX ratings_by_rater ON ratings (rater, rated_at);

        CREATE TABLE idc_ratings (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            plot TEXT NOT NULL,
            rating REAL NOT NULL,
            taken_at INTEGER,
            yellow_pct REAL,
            brown_pct REAL,
            hue_deg REAL,
            file TEXT,
            model TEXT,
            photo TEXT
        ) STRICT;
        CREATE INDEX idc_ratings_by_plot ON idc_ratings (plot);
    """)
