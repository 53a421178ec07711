"""The field's weather."""

from sqlite_utils import Database


def apply(database: Database) -> None:
    database.executescript("""
        CREATE TABLE weather (
            at INTEGER PRIMARY KEY,
            utc_offset_s INTEGER NOT NULL,  -- of the time as it was stamped
            air_c REAL,
            rh_pct REAL,
            vpd_kpa REAL,
            wind_m_s REAL,
            gust_m_s REAL,
            rain_mm REAL,
            solar_w_m2 REAL,
            soil_water_m3_m3 REAL,
            rain_from INTEGER,              -- the period in which rain_mm fell
            rain_until INTEGER
        ) STRICT;
    """)
