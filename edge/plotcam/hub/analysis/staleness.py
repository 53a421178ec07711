"""Marks on the summaries that a change has outdated. Make them in the change's own commit."""

from collections.abc import Iterable

from plotcam.hub.site import DAY_S
from plotcam.hub.store import Store


def mark_stale(store: Store, plots_and_times: Iterable[tuple[str | None, int]]) -> None:
    """Marks are by UTC day, so that they hold whatever the time zone turns out to be."""
    marks = {(plot, at // DAY_S) for plot, at in plots_and_times if plot is not None}
    with store.writing() as database:
        database.executemany("INSERT OR IGNORE INTO stale_days VALUES (?, ?)", marks)


def mark_period_stale(store: Store, start: int, end: int, plot: str | None = None) -> None:
    """Mark the days that have been made, of one plot or all, that may touch a period."""
    store.write(
        f"""INSERT OR IGNORE INTO stale_days SELECT plot, unixepoch(day) / {DAY_S} FROM days
            WHERE unixepoch(day) BETWEEN ?1 AND ?2 AND (?3 IS NULL OR plot = ?3)""",
        *(start - 2 * DAY_S, end + DAY_S, plot),
    )


def revision(store: Store) -> int:
    """A number that grows whenever a ranking's data do."""
    return int(store.setting("revision") or 0)


def outdate_rankings(store: Store) -> None:
    """There is more data. A page may show the old fit until the new one is ready."""
    with store.writing():
        store.set_setting("revision", revision(store) + 1)


def forget_rankings(store: Store) -> None:
    """Something was corrected, so neither the old fit nor one now under way may be shown."""
    with store.writing():
        outdate_rankings(store)
        store.write("UPDATE rankings SET body = '', revision = ?", revision(store))
