"""Everything that leaves the hub as a file."""

from plotcam.hub.exports.files import DOWNLOADS, notes_on
from plotcam.hub.exports.options import ExportOptions
from plotcam.hub.exports.rankings import RANKINGS
from plotcam.hub.exports.tables import TABLES, export_table

__all__ = [
    "DOWNLOADS",
    "RANKINGS",
    "TABLES",
    "ExportOptions",
    "export_table",
    "notes_on",
]
