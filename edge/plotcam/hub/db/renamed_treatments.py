"""When a layout renames a treatment, its events must stay with its plots."""

from collections import defaultdict
from collections.abc import Mapping

from plotcam.hub.db.seasons import season_bounds, season_id
from plotcam.hub.db.store import Store


def follow_renamed_treatments(store: Store, earlier: Mapping[str, str | None]) -> None:
    """`earlier` has each plot's treatment as it was. One that is still in use keeps its events."""
    query = "SELECT id, treatment FROM plots WHERE season_id = ?"
    now: dict[str, str | None] = dict(store.rows(query, (season_id(store),)))
    in_use = {name.casefold() for name in now.values() if name}
    for old in {name for name in earlier.values() if name and name.casefold() not in in_use}:
        heirs: dict[str | None, list[str]] = defaultdict(list)
        for plot in filter(now.__contains__, earlier):
            if earlier[plot] == old:
                heirs[now[plot]].append(plot)
        # A name that other plots have had too would spread the events to those.
        shared = {None} | {now[plot] for plot in now if earlier.get(plot, old) != old}
        targets: list[tuple[str | None, str | None]] = []
        for heir, plots in heirs.items():
            targets += [(plot, None) for plot in plots] if heir in shared else [(None, heir)]
        if targets:
            _hand_on(store, old, targets)


def _hand_on(store: Store, treatment: str, targets: list[tuple[str | None, str | None]]) -> None:
    """Give a treatment's events to each of those plots or treatments."""
    names = "SELECT name FROM pragma_table_info('events') WHERE name NOT IN (?, ?, ?)"
    others = ", ".join(name for (name,) in store.rows(names, ("id", "plot", "treatment")))
    for (id,) in store.rows(
        """SELECT id FROM events WHERE treatment = ?4 COLLATE NOCASE
           AND start_at >= ?2 AND start_at < ?3""",
        (*season_bounds(store), treatment),
    ):
        store.write_many(
            f"""INSERT INTO events (plot, treatment, {others})
                SELECT ?2, ?3, {others} FROM events WHERE id = ?1 AND plot IS NULL""",
            [(id, *target) for target in targets[1:]],
        )
        store.write(
            """UPDATE events SET plot = coalesce(plot, ?2), treatment = iif(plot IS NULL, ?3, NULL)
               WHERE id = ?1""",
            (id, *targets[0]),
        )
