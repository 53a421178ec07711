"""Everything that leaves the hub as a file."""

from plotcam.hub.exports.dataset import write_dataset
from plotcam.hub.exports.files import DOWNLOADS, RANKINGS, Download, notes_on, write_workbook
from plotcam.hub.exports.options import ExportOptions
from plotcam.hub.exports.tables import TABLES, export_table

__all__ = [
    "DOWNLOADS",
    "RANKINGS",
    "TABLES",
    "Download",
    "ExportOptions",
    "export_table",
    "notes_on",
    "write_dataset",
    "write_workbook",
]
