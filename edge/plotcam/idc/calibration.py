"""What a ColorChecker says about the light, and the correction that follows from it."""

import math
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, Literal, Self

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from plotcam.core.images import RGB
from plotcam.idc.casts import Gains
from plotcam.idc.hues import Hsv, Plane

_FRESH_FOR = timedelta(minutes=20)
_USABLE_FOR = timedelta(hours=12)

# The maker's sRGB values, row by row from "dark skin".
# fmt: off
REFERENCE: Plane = np.array([
    (115, 82, 68), (194, 150, 130), (98, 122, 157), (87, 108, 67), (133, 128, 177), (103, 189, 170),
    (214, 126, 44), (80, 91, 166), (193, 90, 99), (94, 60, 108), (157, 188, 64), (224, 163, 46),
    (56, 61, 150), (70, 148, 73), (175, 54, 60), (231, 199, 31), (187, 86, 149), (8, 133, 161),
    (243, 243, 242), (200, 200, 200), (160, 160, 160), (122, 122, 121), (85, 85, 85), (52, 52, 52),
], np.float32)
# fmt: on

_COLOURED = slice(0, 18)
_MID_GREYS = slice(19, 23)  # white often clips, and black is noisy
# Brown, yellow, yellow-green and green. The paper does without the third, but ratings part at
# about its hue, and cameras shift it by up to 14 degrees more than its neighbours suggest.
_ANCHORS = [0, 15, 10, 13]
_YELLOWS = _ANCHORS[1:3]
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_CLIPPED = 253.5  # JPEG can bring a clipped 255 back as 254

# Set a little beyond what photos of whole, evenly lit charts give.
_MAX_HUE_ERROR_DEG = 28
_MAX_DRIFT_DEG = (18, 12, 12, 24)  # small enough that the anchors keep their order
_MAX_CLIPPED_SQUARES = 8
_MIN_CONTRAST = 0.55  # the slope of log brightness against the reference's
_MAX_SQUARE_SHADE = 0.4  # in log brightness
_MAX_YELLOW_SHADE = 0.16  # on which a tinted shadow moves ratings most
_MAX_HALF_SHADE = 0.2
_MIN_GREY_VALUE = 35
_MAX_GAIN = 2.2


class BadChartError(ValueError):
    """A chart is in view, but nothing can be learnt from it."""


class Calibration(Struct, frozen=True, kw_only=True):
    v: Literal[1] = 1
    gains: tuple[float, float, float]  # for red, green and blue
    drifts_deg: tuple[float, float, float, float]  # of the anchors, once white-balanced
    taken_at: datetime | None = None
    camera: str | None = None

    def corrected(self, rgb: RGB) -> Hsv:
        gained = np.arange(256, dtype=np.float32)[None, :, None] * np.array(self.gains, np.float32)
        hsv = Hsv.of(np.asarray(cv2.LUT(rgb, gained), np.float32))
        if not any(self.drifts_deg):
            return hsv
        # The drift is interpolated between the anchors, and held beyond them. As a sum of ramps,
        # that is several times quicker than np.interp.
        seen_deg = (_hues_deg(REFERENCE)[_ANCHORS] + self.drifts_deg).tolist()
        hue_deg = hsv.hue_deg - self.drifts_deg[0]
        for (start, end), rise in zip(pairwise(seen_deg), np.diff(self.drifts_deg), strict=True):
            hue_deg -= (hsv.hue_deg.clip(start, end) - start) * float(rise / (end - start))
        return hsv._replace(hue_deg=hue_deg)

    def after(self, cast: Gains) -> Self:
        """This correction, for a picture that is first multiplied by `cast`."""
        return replace(self, gains=_rounded(cast * self.gains))

    def age_at(self, taken_at: datetime | None) -> timedelta | None:
        if self.taken_at is None or taken_at is None:
            return None
        return wall_clock(taken_at) - wall_clock(self.taken_at)

    def suits(self, camera: str | None) -> bool:
        return None in (camera, self.camera) or camera == self.camera


UNCORRECTED = Calibration(gains=(1, 1, 1), drifts_deg=(0, 0, 0, 0))


def wall_clock(taken_at: datetime) -> datetime:
    """Some photos record their offset and some do not, but one camera has one clock."""
    return taken_at.replace(tzinfo=None)


def latest_before(
    charts: Iterable[Calibration], taken_at: datetime | None, camera: str | None = None
) -> Calibration | None:
    """The chart that was shot last before a photo."""
    ages = ((chart.age_at(taken_at), chart) for chart in charts if chart.suits(camera))
    earlier = [(age, chart) for age, chart in ages if age is not None and age >= timedelta()]
    return min(reversed(earlier), key=lambda pair: pair[0])[1] if earlier else None


def carry(
    chart: Calibration | None, taken_at: datetime | None, camera: str | None
) -> tuple[Calibration | None, str | None]:
    """An earlier photo's chart if it applies to this one, and what the user should know."""
    if chart is None:
        return None, None
    if not chart.suits(camera):
        return None, "The chart was not used: it was shot with another camera."
    if (age := chart.age_at(taken_at)) is None:
        return None, "The chart was not used: it or the photo has no capture time."
    if age < timedelta():
        return None, "The chart was not used: it was shot after this photo."
    if age > _USABLE_FOR:
        return None, "The chart was not used: it is from another day."
    if age > _FRESH_FOR:
        minutes = math.ceil(age / timedelta(minutes=1))
        return chart, f"The chart is {minutes} minutes old: shoot it every 20 minutes."
    return chart, None


def calibrate(squares: Plane) -> Calibration:
    """From the 24 squares' colours. Raises BadChartError unless they are a ColorChecker's."""
    clipped = squares.max(axis=1) > _CLIPPED
    greys = squares[_MID_GREYS][~clipped[_MID_GREYS]]
    if len(greys) < 2 or clipped[_ANCHORS].sum() > 2 or clipped.sum() > _MAX_CLIPPED_SQUARES:
        raise BadChartError("it is overexposed")
    grey = greys.mean(axis=0) + 1e-3
    gains = (grey @ LUMA) / grey
    balanced = squares * gains

    errors_deg = (_hues_deg(balanced) - _hues_deg(REFERENCE) + 180) % 360 - 180
    if abs(errors_deg[_COLOURED]).max() > _MAX_HUE_ERROR_DEG:
        raise BadChartError("it is partly covered or shaded, or not a 24-square ColorChecker")
    if greys.max() < _MIN_GREY_VALUE:
        raise BadChartError("it is too dark")
    _check_lighting(balanced)
    # A clipped square's hue is false, so it takes the drift between its neighbours.
    true_deg, sound = _hues_deg(REFERENCE), [index for index in _ANCHORS if not clipped[index]]
    drifts_deg = np.interp(true_deg[_ANCHORS], true_deg[sound], errors_deg[sound])
    if (abs(drifts_deg) > _MAX_DRIFT_DEG).any() or abs(np.log(gains)).max() > np.log(_MAX_GAIN):
        raise BadChartError("its colours are too far off to correct")
    return Calibration(gains=_rounded(gains), drifts_deg=_rounded(drifts_deg))


def _check_lighting(squares: Plane) -> None:
    """One tone curve must explain every square's brightness."""
    seen, true = (np.log(colours @ LUMA + 3) for colours in (squares, REFERENCE))
    contrast, offset = np.polyfit(true, seen, 1)
    if contrast < _MIN_CONTRAST:
        raise BadChartError("it is glaring or partly shaded")
    shade = ((seen - offset) / contrast - true).reshape(4, 6)
    halves = shade[:2].mean() - shade[2:].mean(), shade[:, :3].mean() - shade[:, 3:].mean()
    if (
        abs(shade).max() > _MAX_SQUARE_SHADE
        or abs(shade.flat[_YELLOWS]).max() > _MAX_YELLOW_SHADE
        or np.abs(halves).max() > _MAX_HALF_SHADE
    ):
        raise BadChartError("it is partly shaded or glaring")


def _hues_deg(colours: Plane) -> Plane:
    return np.asarray(Hsv.of(colours[None]).hue_deg[0])


def _rounded(figures: NDArray[np.floating]) -> tuple[Any, ...]:
    return tuple(round(float(figure), 4) for figure in figures)
