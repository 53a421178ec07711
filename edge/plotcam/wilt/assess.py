"""From a picture to its verdict: the one path that the daemon and batch scoring share."""

from typing import NamedTuple

import cv2
import numpy as np

from plotcam.core.images import RGB, fit_frame
from plotcam.core.reading import OK
from plotcam.wilt.model import Score, WiltModel
from plotcam.wilt.quality import inspect
from plotcam.wilt.region import Region


class Assessment(NamedTuple):
    quality: str  # OK, or why there is no score
    score: Score | None
    cover_pct: float | None
    gcc: float | None


def assess(rgb: RGB, model: WiltModel, region: Region | None = None) -> Assessment:
    """Pass a picture of any size through the quality gate, and score it if it is sound."""
    frame = fit_frame(rgb)
    quality, cover_pct, gcc = inspect(frame, region)
    if quality != OK:
        return Assessment(quality, None, cover_pct, gcc)
    score = model.score(_mirrored_over_the_rest(frame, region) if region else frame)
    return Assessment(quality, score, cover_pct, gcc)


def _mirrored_over_the_rest(frame: RGB, region: Region) -> RGB:
    """Nothing but the region, in its place. To crop it would change the size of the leaves."""
    height, width = frame.shape[:2]
    rows, columns = region.slices(height, width)
    margins = rows.start, height - rows.stop, columns.start, width - columns.stop
    return np.asarray(cv2.copyMakeBorder(frame[rows, columns], *margins, cv2.BORDER_REFLECT))
