"""Putting back the rows that an import changed, and all that the hub works out from them."""

from collections.abc import Callable, Sequence

from plotcam.hub.db.events import outdate_treatment_exclusions
from plotcam.hub.db.journal import JOURNALLED, Change, Image, imaged_columns
from plotcam.hub.db.outdated import discard_rankings, mark_every_day, mark_every_storm_day
from plotcam.hub.db.reading_removal import remove_readings
from plotcam.hub.db.season_changes import changing_seasons, sort_assignments_by_date
from plotcam.hub.db.seasons import seasons_with_entries
from plotcam.hub.db.store import Store

# What must be worked out again once rows of a table are put back.
_AFTERMATH: dict[str, tuple[Callable[[Store], None], ...]] = {
    "plots": (outdate_treatment_exclusions,),
    "events": (mark_every_day,),
    "weather": (mark_every_storm_day,),
    "seasons": (sort_assignments_by_date,),
}


def revert(store: Store, changes: Sequence[Change]) -> list[Change]:
    """Put back what has not been changed again since. Return the changes that had to be left."""
    with changing_seasons(store):
        remove_readings(
            store,
            ids=[change.key[0] for change in changes if change.table == "readings"],
            clashes=[change.key for change in changes if change.table == "clashes"],
        )
        rest = [change for change in changes if not JOURNALLED[change.table].is_append_only]
        # A season goes last, and only if nothing is left in it.
        rest.sort(key=lambda change: change.table == "seasons")
        left = [change for change in rest if not _put_back(store, change)]
        tables = {change.table for change in changes}
        for work in dict.fromkeys(work for table in tables for work in _AFTERMATH.get(table, ())):
            work(store)
        discard_rankings(store)
    return left


def _put_back(store: Store, change: Change) -> bool:
    table, key, before, after = change
    is_keyed = " AND ".join(f'"{column}" = ?' for column in JOURNALLED[table].key)
    now = _row(store, table, is_keyed, key)
    if (now is None) != (after is None):
        return False
    if before is None:
        if (table == "seasons" and key[0] in seasons_with_entries(store)) or (
            table == "settings" and now != after
        ):
            return False
        store.write(f"DELETE FROM {table} WHERE {is_keyed}", key)
        return True
    old = {
        column: before[column]
        for column in imaged_columns(store, table)  # a later release may have other columns
        if column in before and (after is None or after[column] != before[column])
    }
    if old.keys() & Change(table, key, after, now).differences().keys():
        return False
    names, marks = ", ".join(f'"{column}"' for column in old), ", ".join("?" * len(old))
    if now is None:
        # Another row may have taken a value that must be unique, such as a season's start.
        query = f"INSERT INTO {table} ({names}) VALUES ({marks}) ON CONFLICT DO NOTHING RETURNING 1"
        return bool(store.write(query, [*old.values()]))
    if old:
        query = f"UPDATE {table} SET ({names}) = ({marks}) WHERE {is_keyed}"
        store.write(query, [*old.values(), *key])
    return True


def _row(store: Store, table: str, condition: str, key: Sequence[object]) -> Image | None:
    cursor = store.connection().execute(f"SELECT * FROM {table} WHERE {condition}", key)
    names = [name for name, *_ in cursor.description]
    return next((dict(zip(names, row, strict=True)) for row in cursor.fetchall()), None)
