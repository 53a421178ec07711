"""Noting each row that an import changes, as it was and as it became.

SQLite triggers do the noting, so an importer writes through the usual functions and cannot forget
a change. Receipts, dry runs and undoing all rest on these notes. To include a table, add it to
`JOURNALLED`, and to `undoing._AFTERMATH` if anything is worked out from it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from plotcam.hub.db.store import Store

Image = dict[str, Any]  # a row, by column


class Journalled(NamedTuple):
    noun: str | None  # what a receipt calls a row; None if it does not count them
    key: tuple[str, ...]
    label: str = ""  # how a receipt names a row, from its columns
    derived: tuple[str, ...] = ()  # columns that the hub keeps up: a change in one is nobody's
    only: str = "1"  # a condition on `{row}`; other rows are as good as absent
    is_append_only: bool = False  # so its keys are all that need noting


_PROVENANCE = ("source", "origin", "trait")
JOURNALLED = {
    "plots": Journalled("plot", ("season_id", "id"), "plot {id}", derived=("line", "alias")),
    "assignments": Journalled("assignment", ("id",), "camera {camera}", derived=("since",)),
    "events": Journalled("event", ("id",), "event {id}", derived=("start_at", "end_at")),
    "ratings": Journalled(
        "wilt rating",
        ("id",),
        "plot {plot}",
        derived=(*_PROVENANCE, "rated_at", "reading_id", "within_s"),
    ),
    "idc_ratings": Journalled(
        "IDC rating",
        ("id",),
        "plot {plot}",
        derived=(*_PROVENANCE, "taken_at", "file", "season_id"),
    ),
    "readings": Journalled("reading", ("id",), is_append_only=True),
    "clashes": Journalled(None, ("reading_id", "body"), is_append_only=True),
    "frames": Journalled("frame", ("camera", "capture"), only="{row}.file NOT NULL"),
    "weather": Journalled("weather row", ("at",)),
    "seasons": Journalled(None, ("id",), derived=("name", "site", "model", "model_kept_at")),
    "settings": Journalled(
        None, ("name",), only="{row}.name IN ('timezone', 'utc_offset_s', 'layout_columns')"
    ),
}

_ROWS_OF_EVENT = {"INSERT": ("new",), "UPDATE": ("old", "new"), "DELETE": ("old",)}


class Change(NamedTuple):
    table: str
    key: tuple[object, ...]
    before: Image | None
    after: Image | None

    def differences(self) -> dict[str, tuple[Any, Any]]:
        """The old and new value of each column that differs, in a row that was there and stays."""
        if not (self.before and self.after):
            return {}
        derived = JOURNALLED[self.table].derived
        return {
            column: (old, self.after[column])
            for column, old in self.before.items()
            if old != self.after.get(column, old) and column not in derived
        }


class Journal:
    """Watches this thread's writes while it is open, and notes those inside `noting`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._columns = {table: imaged_columns(store, table) for table in JOURNALLED}
        self._changes: dict[tuple[str, tuple[object, ...]], Change] | None = None

    def open(self) -> None:
        connection = self._store.connection()
        connection.create_function("note_row", -1, self._note)
        connection.execute("PRAGMA recursive_triggers = ON")  # or REPLACE would delete unseen
        for name, table, event in self._triggers():
            notes = "".join(
                f"""SELECT note_row('{table}', {row == "new"}, {self._values(table, row)})
                    WHERE {JOURNALLED[table].only.format(row=row)};"""
                for row in _ROWS_OF_EVENT[event]
            )
            connection.execute(
                f"CREATE TEMP TRIGGER {name} AFTER {event} ON {table} BEGIN {notes} END"
            )

    def close(self) -> None:
        for name, _, _ in self._triggers():
            self._store.connection().execute(f"DROP TRIGGER IF EXISTS temp.{name}")

    @contextmanager
    def noting(self) -> Iterator[list[Change]]:
        """Once the block ends, the list holds the net change of each row."""
        net: list[Change] = []
        self._changes = {}
        try:
            yield net
            net += (one for one in self._changes.values() if one.before != one.after)
        finally:
            self._changes = None

    def _triggers(self) -> Iterator[tuple[str, str, str]]:
        for table, kind in JOURNALLED.items():
            for event in ("INSERT",) if kind.is_append_only else _ROWS_OF_EVENT:
                yield f"note_{event}_{table}", table, event

    def _values(self, table: str, row: str) -> str:
        return ", ".join(f'{row}."{column}"' for column in self._columns[table])

    def _note(self, table: str, is_new: bool, *values: object) -> None:
        """An update comes as the old row's going, and then the new row's coming."""
        if self._changes is None:
            return
        row = dict(zip(self._columns[table], values, strict=True))
        key = tuple(row[column] for column in JOURNALLED[table].key)
        earlier = self._changes.get((table, key))
        before = earlier.before if earlier else None if is_new else row
        self._changes[table, key] = Change(table, key, before, row if is_new else None)


@contextmanager
def transaction(store: Store, *, dry_run: bool) -> Iterator[None]:
    """In a dry run, the block sees its own writes, and nobody else ever does."""
    with store.writing():
        store.write("SAVEPOINT dry_run")
        yield
        if dry_run:
            store.write("ROLLBACK TO dry_run")


def imaged_columns(store: Store, table: str) -> tuple[str, ...]:
    if JOURNALLED[table].is_append_only:
        return JOURNALLED[table].key
    return tuple(name for (name,) in store.rows("SELECT name FROM pragma_table_info(?)", (table,)))
