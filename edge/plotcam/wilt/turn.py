"""Telling that a picture is upside down or on its side, by which way its leaves hang.

How upright leaves look differs from field to field, and from straight above they hang no way at
all. So no fixed limit will do: a picture is turned only if it looks clearly better another way up.
"""

import numpy as np

from plotcam.core.images import FRAME_HEIGHT, FRAME_WIDTH, RGB
from plotcam.wilt.look import Look
from plotcam.wilt.model import WiltModel
from plotcam.wilt.region import WHOLE_FRAME, Region

_SURELY_UPRIGHT = 1.6  # sound frames of the eight plots that set the gate's limits reach 1.68
_CLEAR_GAIN = 1.0  # with less, cameras that are rolled by 30 degrees would be refused


def quarter_turns(frame: RGB, region: Region | None, model: WiltModel, look: Look) -> int:
    """How many, anticlockwise, would set the picture upright. `look` is at it as it is."""
    if look.uprightness >= _SURELY_UPRIGHT:
        return 0
    part = frame[(region or WHOLE_FRAME).slices(FRAME_HEIGHT, FRAME_WIDTH)]
    turned = [model.look(_filling_a_frame(np.rot90(part, turns))) for turns in (1, 2, 3)]
    return int(np.argmax([look.uprightness + _CLEAR_GAIN, *(one.uprightness for one in turned)]))


def _filling_a_frame(part: RGB) -> RGB:
    """Repeated, since a mirror would turn its leaves over and a zoom would change their size."""
    part = part[:FRAME_HEIGHT, :FRAME_WIDTH]
    height, width = part.shape[:2]
    return np.pad(part, ((0, FRAME_HEIGHT - height), (0, FRAME_WIDTH - width), (0, 0)), mode="wrap")
