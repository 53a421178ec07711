"""The hub's tables by name."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.write import Row
from plotcam.hub.db.store import Store
from plotcam.hub.exports import fieldbook, rankings, records, results, statgenhtp
from plotcam.hub.exports.options import ExportOptions, Table


class Export(NamedTuple):
    make: Callable[[Store, ExportOptions], Table]
    description: str


TABLES = {
    "ranking": Export(rankings.ranking_table, "Genotypes by wilt, with intervals"),
    "days": Export(results.days_table, "Each plot's traits, day by day"),
    "season": Export(results.season_table, "Each plot's traits over the whole season"),
    "readings": Export(records.readings_table, "Every reading, once"),
    "plots": Export(results.plots_table, "The trial's layout"),
    "statgenhtp": Export(statgenhtp.statgenhtp_table, "The long table that statgenHTP takes"),
    "fieldbook": Export(fieldbook.fieldbook_table, "A Field Book field file, with the results"),
    "cameras": Export(records.cameras_table, "The morning list, then the cameras that are fine"),
    "assignments": Export(records.assignments_table, "Which camera stood on which plot, and when"),
    "events": Export(records.events_table, "Irrigation, rain, notes and excluded periods"),
    "weather": Export(records.weather_table, "Air, VPD, wind, rain, radiation and soil water"),
    "ratings": Export(records.ratings_table, "People's ratings of wilt, beside the model's"),
    "idc": Export(records.idc_table, "Iron chlorosis ratings by plot"),
    "idc-ranking": Export(rankings.idc_ranking_table, "Genotypes by iron chlorosis"),
    "left-out": Export(rankings.left_out_table, "Each plot-day that the ranking lacks, and why"),
    "plot-values": Export(rankings.plot_values_table, "Each plot's mean, trend and adjusted value"),
    "variances": Export(rankings.variances_table, "The ranking's variance components"),
    "contrasts": Export(rankings.contrasts_table, "Each genotype's dry less its watered estimate"),
    "imports": Export(records.imports_table, "What each import read and changed"),
    "clashes": Export(records.clashes_table, "Readings whose key already had other content"),
}


def export_table(
    store: Store, what: str, options: ExportOptions | None = None
) -> tuple[Sequence[str], Iterator[Row]]:
    """Bad options raise here. The rows may then be taken from any thread, in constant memory."""
    if what not in TABLES:
        raise PlotcamError(f"there is no table {what!r}: choose from {', '.join(TABLES)}")
    columns, rows = TABLES[what].make(store, (options or ExportOptions()).resolved(store))
    return columns, iter(rows)
