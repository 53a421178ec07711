"""Iron deficiency chlorosis: from a photo of a canopy to a rating from 1 to 5."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from plotcam.idc.anchors import Anchor as Anchor
    from plotcam.idc.balance import Balance as Balance
    from plotcam.idc.balance import Clues as Clues
    from plotcam.idc.batch import rate_photos as rate_photos
    from plotcam.idc.calibration import Calibration as Calibration
    from plotcam.idc.calibration import latest_before as latest_before
    from plotcam.idc.gate import Quality as Quality
    from plotcam.idc.graph import RATING_COLOURS as RATING_COLOURS
    from plotcam.idc.graph import Mark as Mark
    from plotcam.idc.graph import canopy_graph_svg as canopy_graph_svg
    from plotcam.idc.model import RATING_NAMES as RATING_NAMES
    from plotcam.idc.model import IdcModel as IdcModel
    from plotcam.idc.photo import Photo as Photo
    from plotcam.idc.photo import capture_time as capture_time
    from plotcam.idc.photo import rate_photo as rate_photo
    from plotcam.idc.result import Result as Result
    from plotcam.idc.shares import Shares as Shares
    from plotcam.idc.shares import colour_shares as colour_shares
    from plotcam.idc.walk import balance_walks as balance_walks

_EXPORTS = {
    "anchors": ("Anchor",),
    "balance": ("Balance", "Clues"),
    "batch": ("rate_photos",),
    "calibration": ("Calibration", "latest_before"),
    "gate": ("Quality",),
    "graph": ("RATING_COLOURS", "Mark", "canopy_graph_svg"),
    "model": ("RATING_NAMES", "IdcModel"),
    "photo": ("Photo", "capture_time", "rate_photo"),
    "result": ("Result",),
    "shares": ("Shares", "colour_shares"),
    "walk": ("balance_walks",),
}


def __getattr__(name: str) -> object:
    """Import on first use: a camera needs the colour shares, and has no memory for the rest."""
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
