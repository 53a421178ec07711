"""A quick look for paint, so that the slow search for a chart runs only where one may be.

Every chart has a red or purple square near blue ones of the same size. Soil, leaves and straw
have neither.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from plotcam.core.images import RGB
from plotcam.idc.hues import Plane, shrunk

_SIDE_PX = 1200
# OpenCV's 8-bit hue, in steps of 2 degrees; then saturation and value.
_BLUE = ((88, 60, 50), (130, 255, 255))
_PURPLE_TO_RED = ((135, 60, 50), (179, 255, 255))
_SPECK = np.ones((2, 2), np.uint8)
_MAX_ELONGATION = 3  # small neighbours of one colour run together
_MAX_SIZE_RATIO = 2.5
_REACH_SIDES = 9
_MAX_SPOTS = 400  # the largest of each colour
_MAX_PLACES = 3


def likely_places(rgb: RGB) -> list[Plane]:
    """Where a chart may be, likeliest first: the centres (N x 2) of each cluster of spots."""
    small = shrunk(rgb, _SIDE_PX, cv2.INTER_NEAREST)
    hsv = cv2.cvtColor(cv2.blur(small, (2, 2)), cv2.COLOR_RGB2HSV)
    reds = _spots(np.asarray(cv2.inRange(hsv, *_PURPLE_TO_RED)))
    if not len(reds):
        return []
    blues = _spots(np.asarray(cv2.inRange(hsv, *_BLUE)))
    spots = np.concatenate([reds, blues])
    distances_px = np.linalg.norm(reds[:, None, :2] - spots[:, :2], axis=2)
    like_sized = abs(np.log(reds[:, 2:] / spots[:, 2])) < np.log(_MAX_SIZE_RATIO)
    near = like_sized & (distances_px < _REACH_SIDES * reds[:, 2:])
    # A chart has several of each, and stray specks are small.
    merits = np.minimum(near[:, len(reds) :].sum(axis=1), 3) * reds[:, 2]
    places: list[Plane] = []
    while len(places) < _MAX_PLACES and merits.max() > 0:
        cluster = near[merits.argmax()]
        places.append(np.asarray(spots[cluster, :2] * (len(rgb) / len(small)), np.float32))
        merits[cluster[: len(reds)]] = 0
    return places


def _spots(mask: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The x, y and side of each squarish patch."""
    outlines, _ = cv2.findContours(cv2.erode(mask, _SPECK), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    x, y, width, height = np.reshape([cv2.boundingRect(line) for line in outlines], (-1, 4)).T
    spots = np.column_stack([x + width / 2, y + height / 2, np.minimum(width, height) + 1])
    squarish = spots[np.maximum(width, height) <= _MAX_ELONGATION * spots[:, 2]]
    return np.asarray(squarish[np.argsort(-squarish[:, 2])[:_MAX_SPOTS]])
