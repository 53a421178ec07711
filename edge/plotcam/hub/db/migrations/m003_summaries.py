"""What the hub works out: days, rankings and alerts."""

from sqlite_utils import Database


def apply(database: Database) -> None:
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
