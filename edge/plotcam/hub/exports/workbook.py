"""An Excel workbook of the chief tables. A season has too many readings for a sheet."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import partial
from typing import IO, Any

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.write import Row, cell_text
from plotcam.hub.analysis.ranking import IDC
from plotcam.hub.db.store import Store
from plotcam.hub.exports.options import ExportOptions
from plotcam.hub.exports.rankings import RANKINGS, export_notes
from plotcam.hub.exports.tables import export_table

_SHEETS = (
    "ranking", "season", "days", "plots", "idc-ranking", "idc",
    "ratings", "events", "assignments", "cameras",
    "left-out", "plot-values", "variances", "contrasts",
)  # fmt: skip
_MAX_SHEET_ROWS = 1_048_575


def workbook_chunks(store: Store, options: ExportOptions) -> Iterator[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the iterator closes it)
    _write_workbook(store, file, options)
    return _file_chunks(file)


def _file_chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, 65_536), b"")


def _write_workbook(store: Store, target: IO[bytes], options: ExportOptions) -> None:
    from xlsxwriter import Workbook

    wilt = options if options.trait == IDC else options.for_wilt(store)
    own = {name: options if name == "idc-ranking" else wilt for name in _SHEETS}
    tables = {name: export_table(store, name, own[name]) for name in _SHEETS}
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
            if value is None:
                continue
            if isinstance(value, bool):
                sheet.write_boolean(line, place, value)
            elif isinstance(value, (int, float)):
                sheet.write_number(line, place, value)
            elif type(value) is date:
                sheet.write_datetime(line, place, value, styles["date"])
            else:
                sheet.write_string(line, place, cell_text(value), styles["text"])
