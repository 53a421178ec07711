"""Exports as files: each table as CSV, BrAPI observations, and an Excel workbook."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from plotcam.core.tables.write import csv_chunks
from plotcam.hub.db.store import Store
from plotcam.hub.exports.fieldbook import fieldbook_notes
from plotcam.hub.exports.observations import brapi_chunks, brapi_notes
from plotcam.hub.exports.options import ExportOptions
from plotcam.hub.exports.rankings import export_notes
from plotcam.hub.exports.statgenhtp import statgenhtp_notes
from plotcam.hub.exports.tables import TABLES, export_table
from plotcam.hub.exports.workbook import workbook_chunks
from plotcam.hub.trial.layout import plots


class Download(NamedTuple):
    file_name: str
    media_type: str
    description: str
    chunks: Callable[[Store, ExportOptions], Iterator[str] | Iterator[bytes]]


def _csv_chunks(what: str, store: Store, options: ExportOptions) -> Iterator[str]:
    """With a byte order mark, without which Excel takes UTF-8 for another encoding."""
    return chain(["\ufeff"], csv_chunks(*export_table(store, what, options)))


def notes_on(store: Store, what: str, options: ExportOptions) -> list[str]:
    """What a reader of the download `what` must be told."""
    own = {"statgenhtp": statgenhtp_notes, "fieldbook": fieldbook_notes, "brapi": brapi_notes}
    options = options.resolved(store)
    notes = own[what](store, options) if what in own else export_notes(store, what, options)
    if options.plot and all(plot.id != options.plot for plot in plots(store)):
        notes.append(f"This season has no plot {options.plot!r}: 'export plots' lists its plots.")
    return notes


DOWNLOADS = {
    **{
        what: Download(f"{what}.csv", "text/csv", export.description, partial(_csv_chunks, what))
        for what, export in TABLES.items()
    },
    "brapi": Download(
        "observations.json",
        "application/json",
        "Daily traits and IDC as BrAPI 2.1 observations",
        brapi_chunks,
    ),
    "workbook": Download(
        "trial.xlsx",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        "An Excel workbook of the rankings, days, plots and diary",
        workbook_chunks,
    ),
}
