"""Finding a ColorChecker in a photo, and reading its squares."""

from typing import NamedTuple

import cv2
import numpy as np

from plotcam.core.errors import PlotcamError
from plotcam.core.images import RGB
from plotcam.idc.calibration import LUMA, BadChartError, Calibration, calibrate
from plotcam.idc.hues import Plane
from plotcam.idc.spots import likely_places
from plotcam.idc.squares import find_squares

_DETECTOR_SIDE_PX = 1000  # the size that OpenCV's own thresholds are made for
_QUICK_WINDOW_PX = 87  # the middle one of the nine with which the detector thresholds
# Each try's margin, as a share of the chart's length, and whether it is a quick one.
_CLOSE_UPS = ((0.6, True), (0.6, False), (0.25, False))
_SPOTS_MARGIN = 1.5  # of the length of a cluster of spots, which may be one corner of a chart
_ENLARGED_SIDE_PX = 600
_BORDER = 1.12  # the card reaches this far beyond its squares
_SAMPLED = 0.6  # of the part of a square that the detector marks
_MAX_UNEVENNESS = 0.3  # the spread within one square, over its brightness
# Of the squares' median brightness. Whole charts reach 0.5, and a leaf on one gives more.
_MAX_GAP_EXCESS = 0.6
_MIDWAY = np.linspace(0.3, 0.7, 21)[:, None, None]  # from the centre of a square to the next
_NOISE = 12  # in 8-bit levels


class Chart(NamedTuple):
    outline: Plane  # a convex polygon, N x 2
    calibration: Calibration


def find_chart(rgb: RGB) -> Chart | None:
    """None if there is no chart; BadChartError if there is one that cannot be trusted."""
    if not (places := likely_places(rgb)):
        return None
    squares = find_squares(rgb)
    if squares is None:
        squares = _small_squares(rgb, places)
    if not hasattr(cv2, "mcc"):
        if squares is None:
            return None
        raise PlotcamError(
            "a photo shows a colour chart, and reading one needs the 'photos' extra (OpenCV "
            f"{cv2.__version__} has no chart detector). "
            "In plotcam's source folder, run: pip install '.[photos]'"
        )
    if squares is None and (squares := _detect(rgb)) is None:
        return None
    # The detector is rough at a distance, so it gets a close-up, and another if that one fails.
    problem = BadChartError("it is partly out of view, too small, or of another make")
    for margin, is_quick in _CLOSE_UPS:
        close_up, corner = _close_up(rgb, squares.reshape(-1, 2), margin)
        if close_up.size and (quads := _detect(close_up, is_quick=is_quick)) is not None:
            quads += corner
            try:
                return Chart(_outline(quads, squares), calibrate(_colours(rgb, quads)))
            except BadChartError as error:
                problem = error
    raise problem


def _small_squares(rgb: RGB, places: list[Plane]) -> Plane | None:
    """Squares that are too small to make out in the whole frame show in an enlarged close-up."""
    for spots in places:
        close_up, corner = _close_up(rgb, spots, _SPOTS_MARGIN)
        if close_up.size:
            scale = _ENLARGED_SIDE_PX / max(close_up.shape[:2])
            enlarged = np.asarray(cv2.resize(close_up, None, fx=scale, fy=scale), np.uint8)
            if (squares := find_squares(enlarged)) is not None:
                return np.asarray(squares / scale + corner, np.float32)
    return None


def _detect(rgb: RGB, *, is_quick: bool = False) -> Plane | None:
    """The corners of the middle of each square: 24 x 4 x 2. They may be wrong."""
    scale = _DETECTOR_SIDE_PX / max(rgb.shape[:2])
    if min(rgb.shape[:2]) * scale < _DETECTOR_SIDE_PX / 10:
        return None
    bgr = cv2.cvtColor(cv2.resize(rgb, None, fx=scale, fy=scale), cv2.COLOR_RGB2BGR)
    detector = cv2.mcc.CCheckerDetector.create()
    if is_quick:  # seven times as fast, and enough for a sharp chart
        settings = cv2.mcc.DetectorParametersMCC()
        settings.adaptiveThreshWinSizeMin = settings.adaptiveThreshWinSizeMax = _QUICK_WINDOW_PX
        settings.minImageSize = 0  # or it enlarges the picture again
        detector.setDetectionParams(settings)
    try:
        if not detector.process(bgr):
            return None
    except cv2.error:  # degenerate grids trip its assertions
        return None
    corners = np.array(detector.getBestColorChecker().getColorCharts(), np.float32)
    return np.asarray(corners.reshape(24, 4, 2) / scale, np.float32)


def _close_up(rgb: RGB, points: Plane, margin: float) -> tuple[RGB, Plane]:
    """The part of the picture around the points, and its top left corner."""
    margin_px = margin * np.ptp(points, axis=0).max()
    left, top = np.maximum(points.min(axis=0) - margin_px, 0).astype(int)
    right, bottom = np.maximum(points.max(axis=0) + margin_px, 0).astype(int)
    return rgb[top:bottom, left:right], np.array([left, top], np.float32)


def _colours(rgb: RGB, quads: Plane) -> Plane:
    height, width = rgb.shape[:2]
    if quads.min() < 0 or (quads >= (width, height)).any():
        raise BadChartError("it is partly out of view")
    colours = []
    for quad in quads:
        side_px = max(1, round(_SAMPLED * float(np.linalg.norm(quad[0] - quad[2])) / 2**0.5))
        square = cv2.getRectSubPix(rgb, (side_px, side_px), quad.mean(axis=0).tolist())
        quartile = side_px**2 // 4
        levels = np.sort(square.reshape(-1, 3), axis=0)[quartile : side_px**2 - quartile]
        # Not the median: that is a whole level, and one level turns a dark square by 3 degrees.
        middle = levels.mean(axis=0)
        if np.ptp(levels, axis=0).max() > _MAX_UNEVENNESS * middle.max() + _NOISE:
            raise BadChartError("it is partly covered or shaded, or too small")
        colours.append(middle)
    gaps = _gap_levels(rgb, quads)
    if gaps.max() - np.median(gaps) > _MAX_GAP_EXCESS * np.median(np.array(colours) @ LUMA):
        raise BadChartError("it is partly covered")
    return np.array(colours, np.float32)


def _gap_levels(rgb: RGB, quads: Plane) -> Plane:
    """How bright the black line is between each two squares.

    A leaf that hides a whole square may pass for that square, but it hides a line too.
    """
    grid = quads.mean(axis=1).reshape(4, 6, 2)
    starts, ends = (
        np.concatenate([grid[part].reshape(-1, 2), grid[:, part].reshape(-1, 2)])
        for part in (slice(-1), slice(1, None))
    )
    x, y = np.rint(starts + _MIDWAY * (ends - starts)).astype(int).T
    return np.asarray((rgb[y, x] @ LUMA).min(axis=1))


def _outline(quads: Plane, other_squares: Plane) -> Plane:
    """Around the whole card, with any second page of squares."""
    centres = quads.mean(axis=1).reshape(4, 6, 2)
    along, across = (np.diff(centres, axis=axis).mean(axis=(0, 1)) for axis in (1, 0))
    reach = [(along * x + across * y) / 2 for x in (-1, 1) for y in (-1, 1)]
    corners = np.concatenate([centres.reshape(-1, 2) + step for step in reach])
    points = np.concatenate([corners, other_squares.reshape(-1, 2)])
    middle = points.mean(axis=0)
    hull = cv2.convexHull((middle + (points - middle) * _BORDER).astype(np.float32))
    return np.asarray(hull, np.float32).reshape(-1, 2)
