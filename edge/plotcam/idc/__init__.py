"""Iron deficiency chlorosis: from a photo of a canopy to a rating from 1 to 5."""

from plotcam.idc.batch import rate_photos
from plotcam.idc.calibration import Calibration, latest_before
from plotcam.idc.gate import Quality
from plotcam.idc.graph import RATING_COLOURS, Mark, canopy_graph_svg
from plotcam.idc.model import RATING_NAMES, IdcModel
from plotcam.idc.photo import Result, capture_time, rate_photo
from plotcam.idc.shares import Shares, colour_shares

__all__ = [
    "RATING_COLOURS",
    "RATING_NAMES",
    "Calibration",
    "IdcModel",
    "Mark",
    "Quality",
    "Result",
    "Shares",
    "canopy_graph_svg",
    "capture_time",
    "colour_shares",
    "latest_before",
    "rate_photo",
    "rate_photos",
]
