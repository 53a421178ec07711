"""The frame: the 480x640 RGB array that cameras keep and the wilt model takes."""

import cv2
import numpy as np
from numpy.typing import NDArray

from plotcam.core.errors import PlotcamError
from plotcam.core.frame_size import FRAME_HEIGHT, FRAME_WIDTH
from plotcam.core.plot_views import View

RGB = NDArray[np.uint8]  # height x width x 3


def fit_frame(rgb: RGB) -> RGB:
    """The largest 4:3 part at the centre of a picture, at 480x640. Nothing is stretched."""
    _check_rgb(rgb)
    height, width = rgb.shape[:2]
    if (height, width) == (FRAME_HEIGHT, FRAME_WIDTH):
        return np.ascontiguousarray(rgb)
    scale = min(height / FRAME_HEIGHT, width / FRAME_WIDTH)
    kept_height, kept_width = max(1, round(FRAME_HEIGHT * scale)), round(FRAME_WIDTH * scale)
    top, left = (height - kept_height) // 2, (width - kept_width) // 2
    kept = rgb[top : top + kept_height, left : left + kept_width]
    method = cv2.INTER_AREA if scale > 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(kept, (FRAME_WIDTH, FRAME_HEIGHT), interpolation=method))


def cut_frame(still: RGB, view: View) -> RGB:
    """One view of a full-resolution still, at 480x640."""
    return fit_frame(still[view.slices(*still.shape[:2])])


def _check_rgb(rgb: object) -> None:
    if not isinstance(rgb, np.ndarray):
        given = f"a {type(rgb).__name__}"
    elif rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        given = f"{rgb.dtype} of shape {rgb.shape}"
    else:
        return
    raise PlotcamError(f"a picture must be an H x W x 3 uint8 RGB array, not {given}")
