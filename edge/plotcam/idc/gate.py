"""Refusing a bad photo while the photographer still stands at the plot."""

import math
from enum import StrEnum

import cv2
import numpy as np

from plotcam.core.images import RGB
from plotcam.idc.hues import YELLOW_FROM_DEG, Hsv, Mask, Plane, rim, shrunk


class Quality(StrEnum):
    OK = "ok"
    CHART = "chart"
    NO_PLANT = "no_plant"
    CUT_OFF = "cut_off"
    BLUR = "blur"
    GLARE = "glare"
    DARK = "dark"
    BAD_CHART = "bad_chart"
    UNREADABLE = "unreadable"


ADVICE = {
    Quality.NO_PLANT: "No plant was found. Shoot from above, close enough to fill half the frame.",
    Quality.CUT_OFF: "The plant runs off the frame. Step back and centre it.",
    Quality.BLUR: "The photo is blurred. Focus on the plant and hold still.",
    Quality.GLARE: "The leaves are burnt out. Shade the plot, or lower the exposure.",
    Quality.DARK: "The photo is too dark to show colour. Raise the exposure.",
}

_MIN_SIDE_PX = 32
_MIN_VALUE = 50  # of the brightest tenth of the canopy
_BURNT_VALUE = 250
_WHITE_VALUE = 240
_MAX_BURNT_SHARE = 0.12
_MAX_LEAF_DEG = 165  # bluer than this all over, it is water, sky or plastic
_MIN_LIVING_SHARE = 0.05
_MIN_CUT_OUT_SHARE = 0.001  # of the frame: the sickest plants are the smallest
MIN_PLANT_SHARE = 0.01  # anything smaller on soil may be a weed
_MIN_DEAD_PLANT_SHARE = 0.02  # or, if it is all brown, a stone

_MAX_RIM_SHARE = 0.6  # of the frame's whole edge
_MAX_CONTACT_SHARE = 0.25  # of the plant's width, along one edge
# How far from that edge its centroid must then be, by either measure:
_MIN_DEPTH_RADII = 0.7  # a disc that has lost a sixth
_MIN_DEPTH_SHARE = 0.4  # of the frame

_BLUR_SIDE_PX = 400
# Each is a Gaussian's sigma, over the frame's length:
_DENOISE = 0.003  # or grain would pass for sharp edges
_REBLUR = 0.0075
_MAX_BLUR = 0.006
_MAX_CUT_OUT_BLUR = 0.0165  # cut-outs come from other programs, often enlarged from few pixels


def judge(rgb: RGB, hsv: Hsv, canopy: Mask, *, is_cut_out: bool) -> Quality:
    """The first fault, in an order that names causes before their effects."""
    if min(canopy.shape) < _MIN_SIDE_PX:
        return Quality.NO_PLANT
    stride = max(1, max(canopy.shape) // 500)
    coarse = np.s_[::stride, ::stride]
    has_plant = _is_plant(hsv.hue_deg[coarse], canopy[coarse], is_cut_out)
    value = hsv.value[coarse]
    # A cut-out's background is black however well it was lit.
    by_leaves = has_plant or (is_cut_out and canopy[coarse].any())
    brightness = np.percentile(value[canopy[coarse]], 90) if by_leaves else np.percentile(value, 99)
    if brightness < _MIN_VALUE:
        return Quality.DARK
    if not has_plant:
        return Quality.GLARE if _white(rgb[coarse]).mean() > 0.5 else Quality.NO_PLANT
    if _burnt_share(rgb[coarse], canopy[coarse]) > _MAX_BURNT_SHARE:
        return Quality.GLARE
    if blur_width(rgb) > (_MAX_CUT_OUT_BLUR if is_cut_out else _MAX_BLUR):
        return Quality.BLUR
    return Quality.CUT_OFF if _is_cut_off(canopy[coarse]) else Quality.OK


def is_dead(hues_deg: Plane) -> bool:
    return bool((hues_deg >= YELLOW_FROM_DEG).mean() < _MIN_LIVING_SHARE)


def _is_plant(hue_deg: Plane, canopy: Mask, is_cut_out: bool) -> bool:
    share = canopy.mean()
    if share < _MIN_CUT_OUT_SHARE or np.median(hue_deg[canopy]) > _MAX_LEAF_DEG:
        return False
    if is_cut_out:
        return True
    if is_dead(hue_deg[canopy]):  # with no green to vouch for it, it must be what was aimed at
        return bool(share >= _MIN_DEAD_PLANT_SHARE and not rim(canopy).any())
    return bool(share >= MIN_PLANT_SHARE)


def _white(rgb: RGB) -> Mask:
    return np.minimum(np.minimum(rgb[..., 0], rgb[..., 1]), rgb[..., 2]) >= _WHITE_VALUE


def _burnt_share(rgb: RGB, canopy: Mask) -> float:
    """How much of the plant has lost its hue: clipped green reads as yellow, white as none."""
    white = _white(rgb)
    hull = np.zeros(canopy.shape, np.uint8)
    outlines, _ = cv2.findContours(
        canopy.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    cv2.fillConvexPoly(hull, cv2.convexHull(np.concatenate(outlines)), 1)
    among_leaves = hull.view(np.bool_)
    on_white = 2 * np.count_nonzero(white & ~among_leaves) > np.count_nonzero(~among_leaves)
    lost = 0 if on_white else np.count_nonzero(white & among_leaves)
    clipped = np.count_nonzero(canopy & (rgb[..., 1] >= _BURNT_VALUE))
    return float((clipped + lost) / (np.count_nonzero(canopy) + lost))


def _is_cut_off(canopy: Mask) -> bool:
    """Leaf tips may touch the edges, but the plant's middle must be in view, and some ground."""
    if rim(canopy).mean() > _MAX_RIM_SHARE:
        return True
    return any(_runs_off_the_top(np.rot90(canopy, turns)) for turns in range(4))


def _runs_off_the_top(canopy: Mask) -> bool:
    widths, heights = (np.count_nonzero(canopy, axis=axis) for axis in (1, 0))
    depth_px = np.average(np.arange(len(widths)), weights=widths)
    radius_px = 2 * np.cov(np.arange(len(heights)), fweights=heights, ddof=0) ** 0.5  # as of a disc
    return bool(
        widths[0] > _MAX_CONTACT_SHARE * widths.max()
        and depth_px < min(_MIN_DEPTH_RADII * radius_px, _MIN_DEPTH_SHARE * len(widths))
    )


def blur_width(rgb: RGB) -> float:
    """How wide the sharpest edges are, in the direction where they are widest.

    Blurring an edge of width s by r more lowers its slope by sqrt(s^2 + r^2) / s, whatever its
    contrast. So the loss of slope gives s.
    """
    green = shrunk(np.ascontiguousarray(rgb[..., 1]), _BLUR_SIDE_PX).astype(np.float32)
    length_px = max(green.shape)
    denoised, soft = (
        _steepest(np.asarray(cv2.GaussianBlur(green, (0, 0), sigma * length_px), np.float32))
        for sigma in (_DENOISE, math.hypot(_DENOISE, _REBLUR))
    )
    loss = min(before / max(after, 1e-3) for before, after in zip(denoised, soft, strict=True))
    return math.sqrt(max(_REBLUR**2 / max(loss**2 - 1, 1e-3) - _DENOISE**2, 0))


def _steepest(plane: Plane) -> list[float]:
    """The slope of the steepest edges across, down and on both diagonals."""
    steps = (
        plane[:, 1:] - plane[:, :-1],
        plane[1:] - plane[:-1],
        plane[1:, 1:] - plane[:-1, :-1],
        plane[1:, :-1] - plane[:-1, 1:],
    )
    count = max(1, plane.size // 1000)
    return [float(np.partition(abs(step).ravel(), -count)[-count:].mean()) for step in steps]
