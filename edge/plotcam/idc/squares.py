"""Noticing a cluster of painted squares.

OpenCV's detector misses charts that are small or cut in half, and OpenCV 4 has none. A missed
chart's yellow square would be rated as a plant.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from plotcam.core.images import RGB
from plotcam.idc.hues import Hsv, Plane, shrunk

_SEARCH_SIDES_PX = (1200, 400)  # the second finds a large chart in a soft or noisy photo
_MIN_AREA_PX = 25
_MAX_ELONGATION = 2.0
_MIN_FILL = 0.8  # of the enclosing rectangle
_MAX_SIZE_RATIO = 1.6
_REACH_SIDES = 9
_MIN_SQUARES = 6
_VIVID_SATURATION = 0.25
_BLUE_FROM_DEG = 170
_BLUE_UNTIL_DEG = 260
_RED_UNTIL_DEG = 10


def find_squares(rgb: RGB) -> Plane | None:
    """The corners (N x 2) of like-sized neighbouring squares in colours that no field has."""
    small = shrunk(rgb, _SEARCH_SIDES_PX[0], cv2.INTER_LINEAR)  # far quicker than averaging
    for side_px in _SEARCH_SIDES_PX:
        small = shrunk(small, side_px)
        if (corners := _cluster(small)) is not None:
            return np.asarray(corners * (rgb.shape[1] / small.shape[1]), np.float32)
    return None


def _cluster(small: RGB) -> Plane | None:
    boxes = _even_rectangles(small)
    if len(boxes) < _MIN_SQUARES:
        return None
    centres = boxes.mean(axis=1)
    sides = np.linalg.norm(boxes[:, 0] - boxes[:, 2], axis=1) / 2**0.5
    x, y = np.minimum(centres.astype(int), (small.shape[1] - 1, small.shape[0] - 1)).T
    blue, red, leafy = _colour_families(Hsv.of(small[y, x][None]))

    best = np.zeros(len(boxes), bool)
    for seed in np.flatnonzero(red):
        near = np.linalg.norm(centres - centres[seed], axis=1) < _REACH_SIDES * sides[seed]
        cluster = near & (abs(np.log(sides / sides[seed])) < np.log(_MAX_SIZE_RATIO))
        if blue[cluster].any() and leafy[cluster].any() and cluster.sum() > best.sum():
            best = cluster
    return boxes[best].reshape(-1, 2) if best.sum() >= _MIN_SQUARES else None


def _colour_families(colours: Hsv) -> NDArray[np.bool_]:
    blue = colours.between(_BLUE_FROM_DEG, _BLUE_UNTIL_DEG)
    leafy = colours.between(_RED_UNTIL_DEG, _BLUE_FROM_DEG)
    families = np.concatenate([blue, ~blue & ~leafy, leafy])
    return np.asarray(families & (colours.saturation > _VIVID_SATURATION))


def _even_rectangles(rgb: RGB) -> Plane:
    """The corners (N x 4 x 2) of squarish regions of one colour."""
    red, green, blue = cv2.split(cv2.blur(rgb, (3, 3)))
    value = cv2.max(cv2.max(red, green), blue)
    step = cv2.morphologyEx(value, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    even = step <= value // 10 + 3
    contours, _ = cv2.findContours(even.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    boxes = []
    for contour in contours:
        # Outer outlines run anticlockwise, so a hole's area comes out negative here.
        if len(contour) < 4 or (area_px := -cv2.contourArea(contour, oriented=True)) < _MIN_AREA_PX:
            continue
        rectangle = cv2.minAreaRect(contour)
        short, long = sorted(rectangle[1])
        if long <= _MAX_ELONGATION * short and area_px >= _MIN_FILL * short * long:
            boxes.append(cv2.boxPoints(rectangle))
    return np.array(boxes, np.float32)
