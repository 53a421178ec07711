"""Dividing, joining and naming seasons. `trial.seasons` decides when."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from enum import Flag, auto
from itertools import pairwise

from plotcam.hub.db.days import count_score_sets
from plotcam.hub.db.events import outdate_season_bound_exclusions
from plotcam.hub.db.outdated import discard_rankings, mark_every_day
from plotcam.hub.db.placing import placing
from plotcam.hub.db.plots import follow_aliases
from plotcam.hub.db.seasons import Season, in_season
from plotcam.hub.db.store import Store


class Side(Flag):
    EARLIER = auto()
    LATER = auto()
    BOTH = EARLIER | LATER


@contextmanager
def changing_seasons(store: Store) -> Iterator[None]:
    """A transaction that may add or remove seasons. It outdates the days that this bears on."""
    with placing(store):
        before = _sites(store)
        yield
        after = _sites(store)
        if after == before:
            return
        for first, next_first in pairwise([*sorted(before | after), date.max]):
            if _site_on(first, before) != _site_on(first, after):
                mark_every_day(store, first, next_first - timedelta(days=1))
        outdate_season_bound_exclusions(store)
        count_score_sets(store)
        discard_rankings(store)


def divide_season(
    store: Store, season: Season, at: int, first_day: date, side_of: Callable[[int | None], Side]
) -> int:
    """Start another season within this one, and return its id.

    `side_of` says which of the two get the layout or an assignment, by when the hub was told of it.
    """
    with changing_seasons(store):
        [(later,)] = store.write(
            """INSERT INTO seasons (start_at, first_day, whole_until, latitude, longitude, site)
               SELECT ?, ?, whole_until, latitude, longitude, site FROM seasons WHERE id = ?
               RETURNING id""",
            (at, str(first_day), season.id),
        )
        if Side.LATER in side_of(season.layout_at):
            _copy(store, "plots", "season_id = ?2", later, season.id)
            _set_layout_time(store, later, season.layout_at)
        if Side.EARLIER not in side_of(season.layout_at):
            store.write("DELETE FROM plots WHERE season_id = ?", (season.id,))
            _set_layout_time(store, season.id, None)
        for id, since, made_at in store.rows(
            "SELECT id, since, made_at FROM assignments WHERE season_id = ?", (season.id,)
        ):
            side = Side.LATER if since and since >= at else side_of(made_at)
            if side == Side.BOTH:
                _copy(store, "assignments", "id = ?2", later, id)
            elif side == Side.LATER:
                store.write("UPDATE assignments SET season_id = ? WHERE id = ?", (later, id))
    return int(later)


def join_seasons(store: Store, earlier: Season, later: Season, whole_until: int) -> None:
    """Make one of two that follow each other. The later layout and place win, if there are any."""
    ids = earlier.id, later.id
    with changing_seasons(store):
        if store.value("SELECT 1 FROM plots WHERE season_id = ?", (later.id,)):
            store.write("DELETE FROM plots WHERE season_id = ?", (earlier.id,))
            _set_layout_time(store, earlier.id, later.layout_at)
        store.write(
            """DELETE FROM assignments AS own WHERE season_id = ?2 AND EXISTS (
                SELECT 1 FROM assignments WHERE season_id = ?1
                AND (camera, plot, since, board, view)
                    IS (own.camera, own.plot, own.since, own.board, own.view)
            )""",
            ids,
        )
        store.write(
            """UPDATE assignments SET since = ?3 WHERE season_id = ?2 AND since IS NULL
               AND camera IN (SELECT camera FROM assignments WHERE season_id = ?1)""",
            (*ids, later.times.start),
        )
        for table in ("plots", "assignments", "idc_ratings"):
            store.write(f"UPDATE {table} SET season_id = ? WHERE season_id = ?", ids)
        store.write(
            """UPDATE seasons SET whole_until = ?, latitude = coalesce(?, latitude),
               longitude = coalesce(?, longitude) WHERE id = ?""",
            (whole_until, later.latitude, later.longitude, earlier.id),
        )
        store.write("DELETE FROM seasons WHERE id = ?", (later.id,))
        follow_aliases(in_season(store, earlier.id))


def sort_assignments_by_date(store: Store) -> None:
    """For when a season comes back. Those made meanwhile for its time are its own."""
    store.write(
        """UPDATE assignments SET season_id = (
               SELECT id FROM seasons WHERE start_at <= since ORDER BY start_at DESC
           ) WHERE since NOT NULL"""
    )


def name_season(store: Store, id: int, name: str | None, *, is_named: bool) -> None:
    with store.writing():
        store.write("UPDATE seasons SET name = ?, is_named = ? WHERE id = ?", (name, is_named, id))
        discard_rankings(store)


def _copy(store: Store, table: str, condition: str, season_id: int, parameter: int) -> None:
    """Copy rows into another season, with whatever columns they have."""
    names = "SELECT name FROM pragma_table_info(?) WHERE name != 'season_id' AND pk != 1"
    columns = ", ".join(f'"{name}"' for (name,) in store.rows(names, (table,)))
    store.write(
        f"""INSERT INTO {table} (season_id, {columns})
            SELECT ?1, {columns} FROM {table} WHERE {condition} ORDER BY rowid""",
        (season_id, parameter),
    )


def _set_layout_time(store: Store, id: int, at: int | None) -> None:
    store.write("UPDATE seasons SET layout_at = ? WHERE id = ?", (at, id))


def _sites(store: Store) -> dict[date, str | None]:
    """The zone and place that each season's days are made with, by its first day."""
    rows = store.rows("SELECT first_day, site FROM seasons")
    return {date.fromisoformat(first_day): site for first_day, site in rows}


def _site_on(day: date, sites: dict[date, str | None]) -> str | None:
    return sites[max(first_day for first_day in sites if first_day <= day)]
