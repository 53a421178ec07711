"""The layout of the season in view, and the plots that only cameras or ratings have named."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import msgspec

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.write import Row
from plotcam.hub.db.events import outdate_treatment_exclusions
from plotcam.hub.db.outdated import discard_rankings
from plotcam.hub.db.placing import placing
from plotcam.hub.db.renamed_treatments import follow_renamed_treatments
from plotcam.hub.db.seasons import RATED_IN_SEASON, season_bounds, season_id, season_in_view
from plotcam.hub.db.store import Store

MAX_ID_CHARS = 64
DESIGN = ("genotype", "treatment", "site", "rep", "block", "row", "column")

_VALUES = (*DESIGN, "is_check", "number", "unit_db_id", "study_db_id")
# These take what `_times_and_days` gives.
_HAS_DAYS = "EXISTS (SELECT 1 FROM days WHERE plot = id AND day BETWEEN ?4 AND ?5)"
_RATED_PLOTS = f"SELECT plot FROM idc_ratings WHERE {RATED_IN_SEASON}"
# The tables that name a plot, each with a condition that takes `season_bounds`.
_NAMING_PLOTS = {
    "assignments": "season_id = ?1",
    "events": "start_at >= ?2 AND start_at < ?3",
    "idc_ratings": RATED_IN_SEASON,
}
# Hops along the index from each plot to the next, rather than reading every day.
_PLOTS_WITH_DAYS = f"""
    WITH RECURSIVE seen (id) AS (
        SELECT min(plot) FROM days
        UNION ALL
        SELECT (SELECT min(plot) FROM days WHERE plot > id) FROM seen WHERE id IS NOT NULL
    ) SELECT id FROM seen WHERE {_HAS_DAYS}"""


@dataclass(frozen=True)
class Plot:
    id: str
    genotype: str | None = None
    treatment: str | None = None
    site: str | None = None
    rep: str | None = None
    block: str | None = None
    row: int | None = None
    column: int | None = None
    is_check: bool | None = None  # None if the layout does not say
    extras: Mapping[str, str] = field(default_factory=dict, hash=False)  # other columns, by header
    number: str | None = None  # as on its stake, where the id is a longer name; need not be unique
    unit_db_id: str | None = None  # a BrAPI server's own ids for it and its study
    study_db_id: str | None = None


design_of = attrgetter(*DESIGN)

_SELECT = f"SELECT {', '.join(Plot.__match_args__)} FROM plots WHERE season_id = ?"
_IS_CHECK, _EXTRAS = map(Plot.__match_args__.index, ("is_check", "extras"))


def checked_plot(plot: str) -> str:
    if not 0 < len(plot) <= MAX_ID_CHARS:
        raise PlotcamError(f"a plot's id has 1 to {MAX_ID_CHARS} characters, not {len(plot)}")
    return plot


def layout(store: Store) -> list[Plot]:
    """The imported plots, in their file's order."""
    return [
        _plot(row) for row in store.rows(f"{_SELECT} ORDER BY line, rowid", (season_id(store),))
    ]


def unlisted_plots(store: Store) -> list[str]:
    """Those with days or chlorosis ratings that the layout lacks."""
    listed = "SELECT id FROM plots WHERE season_id = ?1"
    query = f"{_PLOTS_WITH_DAYS} UNION {_RATED_PLOTS} EXCEPT {listed}"
    return [id for (id,) in store.rows(query, _times_and_days(store))]


def find_plot(store: Store, id: str) -> Plot | None:
    if rows := store.rows(f"{_SELECT} AND id = ?", (season_id(store), id)):
        return _plot(rows[0])
    named = f"SELECT {_HAS_DAYS} OR id IN ({_RATED_PLOTS}) FROM (SELECT ?6 AS id)"
    return Plot(id) if store.value(named, (*_times_and_days(store), id)) else None


def layout_table(store: Store) -> tuple[list[str], list[Row]]:
    """All that was imported, under headers by which it can be imported again."""
    plots = layout(store)
    others: dict[str, list[object]] = {
        "plot_number": [plot.number for plot in plots],
        "check": [plot.is_check for plot in plots],
        "observationUnitDbId": [plot.unit_db_id for plot in plots],
        "studyDbId": [plot.study_db_id for plot in plots],
    }
    for header in extra_columns(plots):
        name = header
        while name in ("plot", *DESIGN, *others):  # as when `--column` chose another for it
            name += " (unused)"
        others[name] = [plot.extras.get(header) for plot in plots]
    filled = {name: cells for name, cells in others.items() if set(cells) - {None}}
    return ["plot", *DESIGN, *filled], [
        (plot.id, *design_of(plot), *cells)
        for plot, *cells in zip(plots, *filled.values(), strict=True)
    ]


def extra_columns(plots: Iterable[Plot]) -> list[str]:
    return list(dict.fromkeys(header for plot in plots for header in plot.extras))


def aliases(store: Store) -> dict[str, str]:
    """The id of each plot that can also be named by its number."""
    query = "SELECT alias, id FROM plots WHERE season_id = ? AND alias IS NOT NULL"
    return dict(store.rows(query, (season_id(store),)))


def is_plot_in_use(store: Store, id: str) -> bool:
    """Whether it is in the layout, or has readings."""
    query = """SELECT EXISTS (SELECT 1 FROM plots WHERE id = ?1 AND season_id = ?2)
        OR EXISTS (SELECT 1 FROM readings WHERE plot = ?1 AND current)"""
    return bool(store.value(query, (id, season_id(store))))


def has_treatment(store: Store, treatment: str) -> bool:
    query = "SELECT 1 FROM plots WHERE season_id = ? AND treatment = ? COLLATE NOCASE LIMIT 1"
    return bool(store.value(query, (season_id(store), treatment)))


def is_another_trial(store: Store, plots: Collection[Plot]) -> bool:
    """Whether most of those plots are new to the layout, or have another genotype in it."""
    ids, known = aliases(store), {plot.id: plot.genotype for plot in layout(store) if plot.genotype}
    named = [plot for plot in plots if plot.genotype]
    changed = sum(
        all(
            known.get(ids.get(name, name)) != plot.genotype for name in (plot.id, plot.number or "")
        )
        for plot in named
    )
    return bool(known) and changed > max(len(named), len(known)) / 2


def store_plots(store: Store, plots: Collection[Plot], *, replace: bool = False) -> None:
    """Add or update plots, where None changes nothing; or with `replace`, make them the layout."""
    updates = ", ".join(f"{name} = coalesce(excluded.{name}, {name})" for name in _VALUES)
    values_of = attrgetter(*_VALUES)
    with placing(store):
        season, earlier, earlier_aliases = season_id(store), layout(store), aliases(store)
        if not earlier or is_another_trial(store, plots):
            store.write("UPDATE seasons SET layout_at = ? WHERE id = ?", (store.now_s(), season))
        if replace:
            store.write("DELETE FROM plots WHERE season_id = ?", (season,))
        last_line = store.value("SELECT coalesce(max(line), 0) FROM plots")
        store.write_many(
            f"""INSERT INTO plots (line, season_id, id, extras, {", ".join(_VALUES)})
                VALUES (?, ?, ?, ?{", ?" * len(_VALUES)}) ON CONFLICT
                DO UPDATE SET {updates}, extras = json_patch(extras, excluded.extras)""",
            (
                (line, season, plot.id, _json(plot.extras), *values_of(plot))
                for line, plot in enumerate(plots, last_line + 1)
            ),
        )
        _settle_aliases(store, earlier)
        _follow_new_ids(store, earlier_aliases)
        follow_aliases(store)
        follow_renamed_treatments(store, {plot.id: plot.treatment for plot in earlier})
        outdate_treatment_exclusions(store)
        discard_rankings(store)


def follow_aliases(store: Store) -> None:
    """Events and IDC ratings that name a plot by its number take its id."""
    _rename_in(store, ("events", "idc_ratings"), aliases(store))


def remembered_columns(store: Store) -> dict[str, str]:
    """The headers that the user named for earlier layouts, by our name for each column."""
    return dict(store.setting("layout_columns") or {})


def remember_columns(store: Store, headers: Mapping[str, str]) -> None:
    if headers != remembered_columns(store):
        store.set_setting("layout_columns", headers)


def _json(extras: Mapping[str, str]) -> str:
    """As SQLite writes it, so that the same values are the same text."""
    return json.dumps(extras, separators=(",", ":"))


def _plot(row: Sequence[Any]) -> Plot:
    values = list(row)
    if values[_IS_CHECK] is not None:
        values[_IS_CHECK] = bool(values[_IS_CHECK])
    values[_EXTRAS] = msgspec.json.decode(values[_EXTRAS])
    return Plot(*values)


def _times_and_days(store: Store) -> tuple[int, int, int, str, str]:
    season = season_in_view(store)
    return *season_bounds(store), str(season.first_day), str(season.last_day)


def _settle_aliases(store: Store, earlier: Iterable[Plot]) -> None:
    """Cameras may know a plot only by its number, so that outlasts a file that lacks it."""
    season = season_id(store)
    store.write_many(
        "UPDATE plots SET number = ? WHERE id = ? AND season_id = ? AND number IS NULL",
        [(plot.number, plot.id, season) for plot in earlier if plot.number],
    )
    store.write(
        """WITH ambiguous AS (
            SELECT id FROM plots WHERE season_id = ?1 UNION
            SELECT number FROM plots WHERE season_id = ?1 AND number NOT NULL
            GROUP BY 1 HAVING count(*) > 1
        ) UPDATE plots SET alias = iif(number IN ambiguous, NULL, number)
        WHERE season_id = ?1 AND alias IS NOT iif(number IN ambiguous, NULL, number)""",
        (season,),
    )


def _follow_new_ids(store: Store, earlier_aliases: Mapping[str, str]) -> None:
    """A plot whose id has gone is the one that has its number now, as its readings are."""
    ids, now = {plot.id for plot in layout(store)}, aliases(store)
    new_ids = {
        old: new
        for number, old in earlier_aliases.items()
        if old not in ids and (new := now.get(number, number)) in ids
    }
    _rename_in(store, _NAMING_PLOTS, new_ids)


def _rename_in(store: Store, tables: Iterable[str], new_names: Mapping[str, str]) -> None:
    for table in tables:
        store.write(
            f"""WITH renamed AS MATERIALIZED (SELECT key, value FROM json_each(?4))
                UPDATE {table} SET plot = renamed.value FROM renamed
                WHERE plot = renamed.key AND {_NAMING_PLOTS[table]}""",
            (*season_bounds(store), json.dumps(new_names)),
        )
