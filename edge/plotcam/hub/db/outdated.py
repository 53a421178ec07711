"""Marks on the days and rankings that a write has outdated.

Only this package makes them, in the write's own commit. `analysis.refresh` acts on them.
"""

from collections.abc import Iterable
from datetime import date

from plotcam.hub.db.rankings import revision
from plotcam.hub.db.store import Store
from plotcam.hub.times import DAY_S


def mark_days(store: Store, plots_and_times: Iterable[tuple[str | None, int]]) -> None:
    """Marks are by UTC day, so that they hold whatever the time zone turns out to be."""
    marks = {(plot, at // DAY_S) for plot, at in plots_and_times if plot is not None}
    store.write_many("INSERT OR IGNORE INTO stale_days VALUES (?, ?)", marks)
    mark_storm_days(store, {utc_day for _, utc_day in marks})


def mark_storm_days(store: Store, utc_days: Iterable[int]) -> None:
    """With their neighbours, since a storm may run past midnight."""
    marks = {(day + shift,) for day in utc_days for shift in (-1, 0, 1)}
    store.write_many("INSERT OR IGNORE INTO stale_storm_days VALUES (?)", marks)


def mark_every_storm_day(store: Store) -> None:
    """Those that have weather or a storm."""
    query = f"SELECT at / {DAY_S} FROM weather UNION SELECT start_at / {DAY_S} FROM storms"
    mark_storm_days(store, (day for (day,) in store.rows(query)))


def mark_period(store: Store, start: int, end: int, plot: str | None = None) -> None:
    """Mark the UTC days from `start` up to `end`, where a plot has a made day that may overlap."""
    store.write(
        f"""INSERT OR IGNORE INTO stale_days
            SELECT plot, unixepoch(day) / {DAY_S} + shift.value AS utc_day
            FROM days, json_each('[-1, 0, 1]') AS shift
            WHERE unixepoch(day) / {DAY_S} BETWEEN ?1 - 1 AND ?2 + 1
                AND utc_day BETWEEN ?1 AND ?2 AND (?3 IS NULL OR plot = ?3)""",
        (start // DAY_S, (end - 1) // DAY_S, plot),
    )


def mark_every_day(store: Store, first_day: date = date.min, last_day: date = date.max) -> None:
    """Mark the days that have been made in a period, and those that a new zone may add to them."""
    store.write(
        f"""INSERT OR IGNORE INTO stale_days
            SELECT plot, unixepoch(day) / {DAY_S} + shift.value
            FROM days, json_each('[-1, 0, 1]') AS shift WHERE day BETWEEN ? AND ?""",
        (str(first_day), str(last_day)),
    )


def outdate_rankings(store: Store) -> None:
    """There is more data. A page may show the old fit until the new one is ready."""
    with store.writing():
        store.set_setting("revision", revision(store) + 1)


def discard_rankings(store: Store) -> None:
    """Something was corrected, so neither the old fit nor one now under way may be shown."""
    with store.writing():
        outdate_rankings(store)
        store.write("UPDATE rankings SET body = '', revision = ?", (revision(store),))


def are_days_outdated(store: Store, plot: str | None = None) -> bool:
    """Of one plot, or of any."""
    query = """SELECT 1 FROM stale_storm_days
        UNION ALL SELECT 1 FROM stale_days WHERE ?1 IS NULL OR plot = ?1 LIMIT 1"""
    return bool(store.value(query, (plot,)))


def are_rankings_outdated(store: Store) -> bool:
    """Whether a fit that a page would show has yet to take in the newest data."""
    query = "SELECT 1 FROM rankings WHERE revision < ? AND body != ''"
    return are_days_outdated(store) or bool(store.value(query, (revision(store),)))
