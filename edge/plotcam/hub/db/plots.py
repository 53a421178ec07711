"""The trial's layout, and the plots that only cameras or ratings have named."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.write import Row
from plotcam.hub.db.events import outdate_treatment_exclusions
from plotcam.hub.db.outdated import discard_rankings
from plotcam.hub.db.placement import place_readings
from plotcam.hub.db.store import Store

MAX_ID_CHARS = 64

_SELECT = "SELECT id, genotype, treatment, site, rep, block, row, column FROM plots"
# Hops along the index from each plot to the next, rather than reading every day.
_PLOTS_WITH_DAYS = """
    WITH RECURSIVE seen (id) AS (
        SELECT min(plot) FROM days
        UNION ALL
        SELECT (SELECT min(plot) FROM days WHERE plot > id) FROM seen WHERE id IS NOT NULL
    ) SELECT id FROM seen WHERE id IS NOT NULL"""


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


def checked_plot(plot: str) -> str:
    if not 0 < len(plot) <= MAX_ID_CHARS:
        raise PlotcamError(f"a plot's id has 1 to {MAX_ID_CHARS} characters, not {len(plot)}")
    return plot


def layout(store: Store) -> list[Plot]:
    """The imported plots, in their file's order."""
    return [Plot(*row) for row in store.rows(f"{_SELECT} ORDER BY rowid")]


def unlisted_plots(store: Store) -> list[str]:
    """Those with days or chlorosis ratings that the layout lacks."""
    query = f"{_PLOTS_WITH_DAYS} UNION SELECT plot FROM idc_ratings EXCEPT SELECT id FROM plots"
    return [id for (id,) in store.rows(query)]


def find_plot(store: Store, id: str) -> Plot | None:
    if rows := store.rows(f"{_SELECT} WHERE id = ?", (id,)):
        return Plot(*rows[0])
    named = "SELECT 1 FROM days WHERE plot = ?1 UNION ALL SELECT 1 FROM idc_ratings WHERE plot = ?1"
    return Plot(id) if store.value(f"{named} LIMIT 1", (id,)) else None


def layout_table(store: Store) -> tuple[list[str], list[Row]]:
    """All that was imported, under headers by which it can be imported again."""
    columns = ["plot", *Plot.__match_args__[1:], "plot_number"]
    rows = store.rows("SELECT * FROM plots ORDER BY rowid")
    width = len(columns) if any(row[-1] for row in rows) else -1
    return columns[:width], [row[:width] for row in rows]


def aliases(store: Store) -> dict[str, str]:
    """The id of each plot that can also be named by its number."""
    return dict(store.rows("SELECT alias, id FROM plots WHERE alias IS NOT NULL"))


def is_plot_in_use(store: Store, id: str) -> bool:
    """Whether it is in the layout, or has readings."""
    query = """SELECT EXISTS (SELECT 1 FROM plots WHERE id = ?1)
        OR EXISTS (SELECT 1 FROM readings WHERE plot = ?1 AND current)"""
    return bool(store.value(query, (id,)))


def has_treatment(store: Store, treatment: str) -> bool:
    query = "SELECT 1 FROM plots WHERE treatment = ? COLLATE NOCASE LIMIT 1"
    return bool(store.value(query, (treatment,)))


def store_plots(
    store: Store, plots_and_aliases: Iterable[tuple[Plot, str | None]], *, replace: bool = False
) -> None:
    """Add or update plots, where None changes nothing; or with `replace`, make them the layout."""
    columns = *Plot.__match_args__[1:], "alias"
    updates = ", ".join(f"{name} = coalesce(excluded.{name}, {name})" for name in columns)
    with store.writing():
        earlier_aliases = aliases(store)
        if replace:
            store.write("DELETE FROM plots")
        store.write_many(
            f"""INSERT INTO plots VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
                ON CONFLICT DO UPDATE SET {updates}""",
            ((*astuple(plot), alias) for plot, alias in plots_and_aliases),
        )
        _keep_aliases(store, earlier_aliases)
        if aliases(store) != earlier_aliases:
            _follow_aliases(store)
        outdate_treatment_exclusions(store)
        discard_rankings(store)


def _keep_aliases(store: Store, earlier: Mapping[str, str]) -> None:
    """Cameras may know a plot only by its number, so that lasts until it could mean two plots."""
    store.write_many("UPDATE plots SET alias = ? WHERE id = ? AND alias IS NULL", earlier.items())
    store.write(
        """UPDATE plots SET alias = NULL WHERE alias IN (
            SELECT id FROM plots UNION SELECT alias FROM plots GROUP BY 1 HAVING count(*) > 1
        )"""
    )


def _follow_aliases(store: Store) -> None:
    place_readings(store)
    for named in ("events", "idc_ratings"):
        store.write(f"UPDATE {named} SET plot = plots.id FROM plots WHERE {named}.plot = alias")
