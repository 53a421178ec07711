"""Fitted rankings, kept as JSON under the JSON of the query that asked for them."""

import json
from collections.abc import Collection

from plotcam.hub.db.store import Store


def revision(store: Store) -> int:
    """A number that grows whenever a ranking's data do."""
    return int(store.setting("revision") or 0)


def kept_queries(store: Store) -> list[str]:
    return [query for (query,) in store.rows("SELECT query FROM rankings")]


def kept_fit(store: Store, query: str, at_revision: int | None = None) -> str | None:
    """The fit made at that revision, or with none given, the last that has not been discarded."""
    body: str | None = store.value(
        "SELECT body FROM rankings WHERE query = ?1 AND (?2 IS NULL OR revision = ?2)",
        (query, at_revision),
    )
    return body or None


def keep_fit(store: Store, query: str, at_revision: int, body: str) -> None:
    """Does nothing if a correction or a newer fit came while this one was being made."""
    store.write(
        """INSERT INTO rankings VALUES (?, ?, ?)
           ON CONFLICT DO UPDATE SET revision = ?2, body = ?3 WHERE revision <= ?2""",
        (query, at_revision, body),
    )


def drop_fit(store: Store, query: str) -> None:
    store.write("DELETE FROM rankings WHERE query = ?", (query,))


def drop_older_fits(store: Store, sparing: Collection[str], newest: int) -> None:
    """Keep only the fits of those queries, and the `newest` of the others."""
    store.write(
        """DELETE FROM rankings WHERE rowid IN (
            SELECT rowid FROM rankings WHERE query NOT IN (SELECT value FROM json_each(?))
            ORDER BY rowid DESC LIMIT -1 OFFSET ?
        )""",
        (json.dumps(list(sparing)), newest),
    )
