"""Exports as files: each table as CSV, BrAPI observations, and an Excel workbook."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.write import Row, cell_text, csv_chunks
from plotcam.hub.analysis.ranking import IDC
from plotcam.hub.db.store import Store
from plotcam.hub.exports.fieldbook import fieldbook_notes
from plotcam.hub.exports.observations import brapi_chunks, brapi_notes
from plotcam.hub.exports.options import ExportOptions
from plotcam.hub.exports.rankings import export_notes
from plotcam.hub.exports.statgenhtp import statgenhtp_notes
from plotcam.hub.exports.tables import TABLES, export_table

WORKBOOK_SHEETS = (
    "ranking", "season", "days", "plots", "idc-ranking", "idc",
    "ratings", "events", "assignments", "cameras",
    "left-out", "plot-values", "variances", "contrasts",
)  # fmt: skip

RANKINGS = "ranking", "idc-ranking"
_MAX_SHEET_ROWS = 1_048_575


def write_workbook(
    store: Store, target: Path | IO[bytes], options: ExportOptions | None = None
) -> None:
    """Every table but the readings, which a season makes too many of for a sheet."""
    from xlsxwriter import Workbook

    options = options or ExportOptions()
    wilt = options if options.trait == IDC else options.for_wilt(store)
    own = {name: options if name == "idc-ranking" else wilt for name in WORKBOOK_SHEETS}
    tables = {name: export_table(store, name, own[name]) for name in WORKBOOK_SHEETS}
    notes = [(note, name) for name in RANKINGS for note in export_notes(store, name, own[name])]
    with Workbook(target, {"constant_memory": True}) as workbook:
        styles = {
            "header": workbook.add_format({"bold": True}),
            "text": workbook.add_format({"num_format": "@"}),  # stays text when edited, too
            "date": workbook.add_format({"num_format": "yyyy-mm-dd"}),
        }
        for name, (columns, rows) in {**tables, "notes": (("note", "sheet"), notes)}.items():
            _write_sheet(workbook.add_worksheet(name), columns, rows, styles)


def _write_sheet(
    sheet: Any, columns: Sequence[str], rows: Iterable[Row], styles: dict[str, Any]
) -> None:
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(columns) - 1, 15)
    sheet.write_row(0, 0, columns, styles["header"])
    for line, row in enumerate(rows, 1):
        if line > _MAX_SHEET_ROWS:
            raise PlotcamError(f"{sheet.name} has more rows than a sheet holds: export it as CSV")
        for place, value in enumerate(row):
            if isinstance(value, bool):
                sheet.write_boolean(line, place, value)
            elif isinstance(value, int | float):
                sheet.write_number(line, place, value)
            elif isinstance(value, date) and not isinstance(value, datetime):
                sheet.write_datetime(line, place, value, styles["date"])
            elif value is not None:
                sheet.write_string(line, place, cell_text(value), styles["text"])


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
    return own[what](store, options) if what in own else export_notes(store, what, options)


def _workbook_chunks(store: Store, options: ExportOptions) -> Iterator[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the iterator closes it)
    write_workbook(store, file, options)
    return _file_chunks(file)


def _file_chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, 65_536), b"")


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
        "An Excel workbook of every table but the readings",
        _workbook_chunks,
    ),
}
