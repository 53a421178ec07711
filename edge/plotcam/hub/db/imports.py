"""The record of imports: each one's receipt, and the rows that it changed."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import json

from plotcam.hub.db.journal import Change
from plotcam.hub.db.store import Store


class StoredImport(NamedTuple):
    id: int
    receipt: str  # JSON
    undone_at: int | None


def stored_imports(store: Store, limit: int = -1) -> list[StoredImport]:
    """The newest first."""
    query = "SELECT id, receipt, undone_at FROM imports ORDER BY id DESC LIMIT ?"
    return list(map(StoredImport._make, store.rows(query, (limit,))))


def save_import(store: Store, id: int | None, receipt: str, changes: Iterable[Change]) -> int:
    """Start the record of an import, or with its `id`, add to it."""
    with store.writing():
        [(saved,)] = store.write(
            """INSERT INTO imports (id, receipt) VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET receipt = ?2 RETURNING id""",
            (id, receipt),
        )
        store.write_many(
            """INSERT INTO import_changes VALUES (?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET after = excluded.after""",
            ((saved, table, *map(_text, rest)) for table, *rest in changes),
        )
    return int(saved)


def next_import_id(store: Store) -> int:
    return int(store.value("SELECT coalesce(max(id), 0) + 1 FROM imports"))


def add_to_import_of(store: Store, source_id: int, reading_id: int) -> None:
    """A reading that was made from an imported one goes with it, if that import is undone."""
    store.write(
        """INSERT INTO import_changes
           SELECT import_id, table_name, ?2, NULL, ?3 FROM import_changes
           WHERE import_id IN (SELECT id FROM imports) AND table_name = 'readings' AND key = ?1""",
        (_text([source_id]), _text([reading_id]), _text({"id": reading_id})),
    )


def changes_of(store: Store, id: int) -> list[Change]:
    query = "SELECT table_name, key, before, after FROM import_changes WHERE import_id = ?"
    return [
        Change(table, tuple(json.decode(key)), *(row and json.decode(row) for row in rows))
        for table, key, *rows in store.rows(query, (id,))
    ]


def later_imports_of_same_rows(store: Store, id: int) -> list[int]:
    """Those that still stand, the newest first."""
    query = """SELECT id FROM imports WHERE id > ?1 AND undone_at IS NULL AND EXISTS (
            SELECT 1 FROM import_changes AS own CROSS JOIN import_changes AS later
            USING (table_name, key) WHERE own.import_id = ?1 AND later.import_id = imports.id
            AND table_name NOT IN ('seasons', 'settings')  -- these are put back column by column
        ) ORDER BY id DESC"""
    return [later for (later,) in store.rows(query, (id,))]


def mark_undone(store: Store, id: int) -> None:
    with store.writing():
        store.write("UPDATE imports SET undone_at = ? WHERE id = ?", (store.now_s(), id))
        store.write("DELETE FROM import_changes WHERE import_id = ?", (id,))


def _text(value: object) -> str | None:
    return None if value is None else json.encode(value).decode()
