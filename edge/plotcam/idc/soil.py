"""What lies behind the plant: painted black, or soil of a colour that is measured in each photo."""

import cv2
import numpy as np

from plotcam.idc.hues import GREEN_UNTIL_DEG, YELLOW_FROM_DEG, Hsv, Mask, Plane, rim

_SAMPLES_ACROSS = 160

_BLACK_VALUE = 8  # give or take a JPEG's ringing
_BLACK_PATCH = np.ones((5, 5), np.uint8)
_MIN_BLACK_RIM = 0.35
_FRAMED_SOLIDITY = 0.97
_MAX_FRAMED_LEAF_SHARE = 0.75

_MARGIN = 0.15  # of each side: the plant is in the middle
_MIN_SAMPLES = 100
_EDGE = 0.03
_MIN_SECOND_SAMPLES = 20
_MIN_SECOND_SHARE = 0.2
_SOIL_UNTIL_DEG = 45
_GREY_SATURATION = 0.12
# Warm light can turn grey soil a pale yellow.
_PALE_SATURATION = 0.22
_PALE_UNTIL_DEG = 62

_MIN_SPREAD = 2.0  # in 8-bit levels
_TYPICAL_SD = 2.5
_REFITS = 6
_MIN_CHROMA_RATIO = 0.7

_MAX_SUN_WARMTH = 1.7  # red over blue, in sun against shade
_MIN_SUNLIT_BLUE = 0.75  # sun takes no blue away, but soil varies
_MIN_SUNLIT_GRAIN = 0.5  # a leaf is smoother
_GRAIN_PX = (5, 5)


def is_cut_out(hsv: Hsv) -> bool:
    """Whether the plant stands on black, so that everything with a colour is plant."""
    coarse = _coarse(hsv)
    is_black = (coarse.value <= _BLACK_VALUE) & ~np.isnan(coarse.hue_deg)
    black = np.asarray(cv2.morphologyEx(is_black.view(np.uint8), cv2.MORPH_OPEN, _BLACK_PATCH))
    if rim(black.view(np.bool_)).mean() < _MIN_BLACK_RIM:
        return False
    # A photo that was padded or rotated onto black shows ground, is convex, and spans the frame.
    if black.all() or _is_leaf(coarse.at(black == 0)).mean() > _MAX_FRAMED_LEAF_SHARE:
        return True
    points = cv2.findNonZero(1 - black)
    _, _, width, height = cv2.boundingRect(points)
    spans = height == black.shape[0] or width == black.shape[1]
    return not (spans and len(points) > _FRAMED_SOLIDITY * cv2.contourArea(cv2.convexHull(points)))


def may_be_sunlit_soil(hsv: Hsv) -> Mask:
    """Pixels that are like the frame's soil, with warm light added."""
    margin = _ground(_coarse(hsv), _MARGIN)
    if margin.value.size < _MIN_SAMPLES:
        return np.zeros(hsv.value.shape, np.bool_)
    paleness, soil_paleness = 1 - hsv.saturation, 1 - float(np.median(margin.saturation))
    blue = paleness * hsv.value  # a brown's weakest channel
    grain = cv2.absdiff(blue, cv2.blur(blue, _GRAIN_PX))
    return np.asarray(
        (paleness > soil_paleness / _MAX_SUN_WARMTH)
        & (blue > _MIN_SUNLIT_BLUE * soil_paleness * float(np.median(margin.value)))
        & (grain >= _MIN_SUNLIT_GRAIN * np.median(rim(grain)))
    )


def distance_from_soil_sd(hsv: Hsv, where: Mask) -> Plane:
    """How far the pixels at `where` are from any of the photo's soils, in standard deviations."""
    pixels, coarse = hsv.at(where), _coarse(hsv)
    margin = _ground(coarse, _MARGIN)
    if margin.value.size < _MIN_SAMPLES:  # nothing shows that brown is not soil
        return np.where(pixels.hue_deg < YELLOW_FROM_DEG, np.float32(0), np.float32(np.inf))
    soil = _Soil(margin)
    distance_sd = soil.distance_sd(pixels)
    # Much of the very edge in another brown is a second soil: sunlit, say, or damp.
    edge = _ground(coarse, _EDGE)
    other = (soil.distance_sd(edge) > _TYPICAL_SD) & (edge.hue_deg < _SOIL_UNTIL_DEG)
    if other.sum() >= max(_MIN_SECOND_SAMPLES, _MIN_SECOND_SHARE * other.size):
        distance_sd = np.minimum(distance_sd, _Soil(edge.at(other)).distance_sd(pixels))
    return distance_sd


class _Soil:
    """Tint as a straight line in brightness, with Gaussian scatter about it."""

    def __init__(self, sample: Hsv) -> None:
        tint, light = _tint(sample), np.stack([sample.value, np.ones_like(sample.value)])
        # Dead leaves may be in the sample, so start from its greyer half, and take in what fits.
        typical = sample.saturation <= np.median(sample.saturation)
        for _ in range(_REFITS):
            self._line = np.linalg.lstsq(light[:, typical].T, tint[:, typical].T, rcond=None)[0].T
            scatter = tint - self._line @ light
            covariance = np.cov(scatter[:, typical]) + _MIN_SPREAD**2 * np.eye(2)
            self._whiten = np.linalg.inv(np.linalg.cholesky(covariance)).astype(np.float32)
            typical = _squared_length(self._whiten @ scatter) < _TYPICAL_SD**2

    def distance_sd(self, pixels: Hsv) -> Plane:
        """Brown that is much greyer than equally bright soil is a stone, and gets 0."""
        tint, expected = _tint(pixels), self._line[:, :1] * pixels.value + self._line[:, 1:]
        distance_sd = np.sqrt(_squared_length(self._whiten @ (tint - expected)))
        greyer = _squared_length(tint) < _MIN_CHROMA_RATIO**2 * _squared_length(expected)
        distance_sd[greyer & (pixels.hue_deg < YELLOW_FROM_DEG)] = 0
        return distance_sd


def _ground(hsv: Hsv, border: float) -> Hsv:
    """The pixels within `border` of the frame's edge that are neither leaf nor chart."""
    rows, columns = (max(1, round(side * border)) for side in hsv.value.shape)
    usable = ~np.isnan(hsv.hue_deg)
    usable[rows:-rows, columns:-columns] = False
    return hsv.at(usable & ~_is_leaf(hsv))


def _is_leaf(hsv: Hsv) -> Mask:
    least = np.where(hsv.hue_deg < _PALE_UNTIL_DEG, _PALE_SATURATION, _GREY_SATURATION)
    return hsv.between(YELLOW_FROM_DEG, GREEN_UNTIL_DEG) & (hsv.saturation >= least)


def _tint(pixels: Hsv) -> Plane:
    """Each pixel's place on the colour wheel, in 8-bit levels from grey: 2 x N."""
    chroma, angle = pixels.saturation * pixels.value, pixels.hue_deg * np.float32(np.pi / 180)
    return np.stack([chroma * np.cos(angle), chroma * np.sin(angle)])


def _squared_length(vectors: Plane) -> Plane:
    return np.asarray(vectors[0] ** 2 + vectors[1] ** 2)


def _coarse(hsv: Hsv) -> Hsv:
    step = max(1, round(max(hsv.value.shape) / _SAMPLES_ACROSS))
    return hsv.at(np.s_[::step, ::step])
