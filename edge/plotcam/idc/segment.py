"""Telling plant from background, by hue and saturation.

The paper's fixed thresholds keep any soil that is as brown as a dead leaf. So each photo's own soil
is measured first, and yellow or brown counts as plant only where it stands out from that soil.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from plotcam.idc.hues import (
    BROWN_FROM_DEG,
    GREEN_FROM_DEG,
    GREEN_UNTIL_DEG,
    MIN_VALUE,
    YELLOW_FROM_DEG,
    Hsv,
    Mask,
    Plane,
)
from plotcam.idc.soil import distance_from_soil_sd, is_cut_out, may_be_sunlit_soil

_MIN_SATURATION = 0.12
# No soil is both this yellow and this colourful.
_LEAF_FROM_DEG = 60
_LEAF_CHROMA = 30  # in 8-bit levels
_CHLOROTIC_UNTIL_DEG = 67  # about where ratings 2 and 3 part

_SURELY_PLANT_SD = 3.5
_MAYBE_PLANT_SD = 1.5

# As fractions of the frame's size:
_SPECK = 0.01
_NEIGHBOURHOOD = 0.018
_REACH = 0.08
_GAP = 0.012  # a petiole too thin to see still joins its leaf to the plant


class Tissue(NamedTuple):
    mask: Mask
    is_cut_out: bool  # the background has already been painted black


def plant_tissue(hsv: Hsv) -> Tissue:
    """Every pixel of every plant in view."""
    coloured = threshold(hsv, _MIN_SATURATION) & (hsv.value >= MIN_VALUE)
    if is_cut_out(hsv):
        return Tissue(coloured, is_cut_out=True)

    vivid = (hsv.hue_deg >= _LEAF_FROM_DEG) & (hsv.saturation * hsv.value >= _LEAF_CHROMA)
    leaf = coloured & (vivid | (hsv.hue_deg >= GREEN_FROM_DEG))
    doubtful = coloured & ~leaf
    distance_sd: Plane = np.zeros_like(hsv.value)
    distance_sd[doubtful] = distance_from_soil_sd(hsv, doubtful)
    # Leaves turn yellow before they die, so pale brown beside a green plant is a patch of sun.
    if _is_mostly_green(hsv.hue_deg[leaf | (distance_sd > _SURELY_PLANT_SD)]):
        distance_sd[_abounds(may_be_sunlit_soil(hsv), 0.25) & (hsv.hue_deg < YELLOW_FROM_DEG)] = 0
    sure, maybe = distance_sd > _SURELY_PLANT_SD, distance_sd > _MAYBE_PLANT_SD
    yellow = sure & (hsv.hue_deg >= YELLOW_FROM_DEG)

    # Brown must come in patches: a speck or a fringe is soil, or a leaf's edge mixed with soil.
    solid = sure & _abounds(leaf | sure, 0.8)
    # Dying tissue fades into soil's colours, so near a patch of it less proof will do.
    dying = _morphed(_abounds(sure & (hsv.hue_deg < _LEAF_FROM_DEG), 0.6), cv2.MORPH_OPEN, _SPECK)
    faded = maybe & _abounds(leaf | maybe, 0.6) & _morphed(dying, cv2.MORPH_DILATE, _REACH)
    return Tissue(leaf | yellow | solid | faded, is_cut_out=False)


def threshold(hsv: Hsv, min_saturation: float) -> Mask:
    """The paper's segmentation: from brown to green, and not grey."""
    return hsv.between(BROWN_FROM_DEG, GREEN_UNTIL_DEG) & (hsv.saturation >= min_saturation)


def largest_component(mask: Mask) -> Mask:
    """The plant, without weeds and debris."""
    # Only leaves reach across a gap. Specks could chain the whole frame together.
    leaves = _morphed(mask, cv2.MORPH_OPEN, _SPECK / 2)
    bridged = mask | _morphed(leaves, cv2.MORPH_DILATE, _GAP)
    labels: NDArray[np.int32] = np.asarray(cv2.connectedComponents(bridged.view(np.uint8))[1])
    areas_px = np.bincount(labels[mask], minlength=1)
    return np.asarray(mask & (labels == areas_px.argmax()))


def _is_mostly_green(hues_deg: Plane) -> bool:
    return bool(2 * np.count_nonzero(hues_deg >= _CHLOROTIC_UNTIL_DEG) > hues_deg.size)


def _abounds(mask: Mask, share: float) -> Mask:
    """Where more than `share` of the neighbourhood is in `mask`."""
    side_px = _side_px(mask, _NEIGHBOURHOOD)
    return np.asarray(cv2.blur(mask.view(np.uint8) * 255, (side_px, side_px)) > round(255 * share))


def _morphed(mask: Mask, operation: int, fraction: float) -> Mask:
    square = np.ones((_side_px(mask, fraction),) * 2, np.uint8)
    return np.asarray(cv2.morphologyEx(mask.view(np.uint8), operation, square)).view(np.bool_)


def _side_px(mask: Mask, fraction: float) -> int:
    return round(fraction * math.sqrt(mask.size)) | 1
