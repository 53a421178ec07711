"""What lies behind the plant: painted black, or soil of a colour that is measured in each photo."""

import cv2
import numpy as np

from plotcam.idc.hues import GREEN_UNTIL_DEG, MIN_VALUE, YELLOW_FROM_DEG, Hsv, Plane, rim

_SAMPLES_ACROSS = 160

_BLACK_VALUE = 8  # give or take a JPEG's ringing
_BLACK_PATCH = np.ones((5, 5), np.uint8)
_MIN_BLACK_RIM = 0.35
_FRAMED_SOLIDITY = 0.97

_MARGIN = 0.15  # of each side: the plant is in the middle
_MIN_SAMPLES = 100
_GREY_SATURATION = 0.12
# Warm light can turn grey soil a pale yellow.
_PALE_SATURATION = 0.22
_PALE_UNTIL_DEG = 62

_MIN_SPREAD = 2.0  # in 8-bit levels
_TYPICAL_SD = 2.5
_REFITS = 6


def is_cut_out(hsv: Hsv) -> bool:
    """Whether the plant stands on black, so that everything with a colour is plant."""
    coarse = _coarse(hsv)
    is_black = (coarse.value <= _BLACK_VALUE) & ~np.isnan(coarse.hue_deg)
    black = np.asarray(cv2.morphologyEx(is_black.view(np.uint8), cv2.MORPH_OPEN, _BLACK_PATCH))
    if rim(black.view(np.bool_)).mean() < _MIN_BLACK_RIM:
        return False
    if black.all():
        return True
    # A photo that was padded or rotated onto black is convex, and spans the frame.
    points = cv2.findNonZero(1 - black)
    _, _, width, height = cv2.boundingRect(points)
    spans = height == black.shape[0] or width == black.shape[1]
    return not (spans and len(points) > _FRAMED_SOLIDITY * cv2.contourArea(cv2.convexHull(points)))


def soil_sample(hsv: Hsv) -> Hsv:
    """Some thousands of pixels from near the frame's edge that are neither leaf nor chart."""
    coarse = _coarse(hsv)
    rows, columns = (round(side * _MARGIN) for side in coarse.value.shape)
    usable = (coarse.value >= MIN_VALUE) & ~np.isnan(coarse.hue_deg)
    usable[rows:-rows, columns:-columns] = False
    least = np.where(coarse.hue_deg < _PALE_UNTIL_DEG, _PALE_SATURATION, _GREY_SATURATION)
    leaf = coarse.between(YELLOW_FROM_DEG, GREEN_UNTIL_DEG) & (coarse.saturation >= least)
    return coarse.at(usable & ~leaf)


def distance_from_soil_sd(pixels: Hsv, soil: Hsv) -> Plane:
    """How far each pixel's tint is from that of equally bright soil, in standard deviations.

    Brown that is greyer than the soil is a stone or straw, and gets 0.
    """
    brown = pixels.hue_deg < YELLOW_FROM_DEG
    if soil.value.size < _MIN_SAMPLES:  # nothing shows that brown is not soil
        return np.where(brown, np.float32(0), np.float32(np.inf))
    line, whiten = _fit(soil)
    tint, expected = _tint(pixels), line[:, :1] * pixels.value + line[:, 1:]
    distance_sd = np.sqrt(_squared_length(whiten @ (tint - expected)))
    distance_sd[brown & (_squared_length(tint) < _squared_length(expected))] = 0
    return distance_sd


def _fit(soil: Hsv) -> tuple[Plane, Plane]:
    """Tint as a straight line in brightness, and the matrix that whitens the scatter about it."""
    tint, light = _tint(soil), np.stack([soil.value, np.ones_like(soil.value)])
    # Dead leaves may reach the margin, so start from its greyer half, and take in what fits.
    typical = soil.saturation <= np.median(soil.saturation)
    for _ in range(_REFITS):
        line = np.linalg.lstsq(light[:, typical].T, tint[:, typical].T, rcond=None)[0].T
        scatter = tint - line @ light
        covariance = np.cov(scatter[:, typical]) + _MIN_SPREAD**2 * np.eye(2)
        whiten = np.linalg.inv(np.linalg.cholesky(covariance)).astype(np.float32)
        typical = _squared_length(whiten @ scatter) < _TYPICAL_SD**2
    return line.astype(np.float32), whiten


def _tint(pixels: Hsv) -> Plane:
    """Each pixel's place on the colour wheel, in 8-bit levels from grey: 2 x N."""
    chroma, angle = pixels.saturation * pixels.value, pixels.hue_deg * np.float32(np.pi / 180)
    return np.stack([chroma * np.cos(angle), chroma * np.sin(angle)])


def _squared_length(vectors: Plane) -> Plane:
    return np.asarray(vectors[0] ** 2 + vectors[1] ** 2)


def _coarse(hsv: Hsv) -> Hsv:
    step = max(1, round(max(hsv.value.shape) / _SAMPLES_ACROSS))
    return hsv.at(np.s_[::step, ::step])
