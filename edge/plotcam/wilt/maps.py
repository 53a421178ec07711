"""Pictures of where in a frame the wilt is."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from plotcam.core.errors import PlotcamError
from plotcam.core.images import FRAME_HEIGHT, FRAME_WIDTH, RGB, fit_frame
from plotcam.core.scales import WORST_WILT
from plotcam.wilt.grid import PatchGrid
from plotcam.wilt.model import bundled_model
from plotcam.wilt.region import WHOLE_FRAME, Region

# One per rating. Each is darker than the last, so the scale holds for colour-blind readers.
WILT_COLOURS = ((255, 247, 188), (254, 184, 86), (238, 101, 59), (176, 35, 92), (68, 15, 104))

_PAPERS_GRID = PatchGrid()
_TINT = 0.62
_EDGE_STEEPNESS = 3
_LEGEND_HEIGHT = 44
_BAR_LEFT, _BAR_RIGHT = 110, 530
_INK = (30, 30, 30)


def heat_map(
    rgb: RGB, patches: ArrayLike, region: Region | None = None, grid: PatchGrid = _PAPERS_GRID
) -> RGB:
    """The frame's canopy, tinted by wilt on a fixed 0-4 scale, above its legend.

    The ground stays grey, as does all outside `region`.
    """
    frame = fit_frame(rgb)
    grey = cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    tint = _TINT * _counted(frame, region)
    tinted = cv2.blendLinear(wilt_colours(wilt_field(patches, grid)), grey, tint, 1 - tint)
    return np.vstack([tinted, _legend()]).astype(np.uint8, copy=False)


def attention_map(
    rgb: RGB, patches: ArrayLike, region: Region | None = None, grid: PatchGrid = _PAPERS_GRID
) -> RGB:
    """Each patch times its score out of 4, stitched back together: only what wilts stays lit."""
    frame = fit_frame(rgb)
    in_rows = _membership(grid.tops, grid.height, FRAME_HEIGHT)
    in_columns = _membership(grid.lefts, grid.width, FRAME_WIDTH)
    weights = in_rows @ (_checked(patches, grid) / WORST_WILT) @ in_columns.T
    return np.asarray(np.rint(frame * (weights * _counted(frame, region))[..., None]), np.uint8)


def wilt_field(patches: ArrayLike, grid: PatchGrid = _PAPERS_GRID) -> NDArray[np.float32]:
    """Wilt at every pixel: bilinear between patch centres, and level beyond the outermost."""
    down = _interpolation(grid.centres_y, FRAME_HEIGHT)
    across = _interpolation(grid.centres_x, FRAME_WIDTH)
    return np.asarray(down @ _checked(patches, grid) @ across.T, np.float32)


def wilt_colours(wilt: ArrayLike) -> RGB:
    """The scale's colour for each value, along a new last axis."""
    levels = np.linspace(0, WORST_WILT, 256)
    ramps = [np.interp(levels, range(len(stops)), stops) for stops in np.transpose(WILT_COLOURS)]
    index = np.rint(np.clip(wilt, 0, WORST_WILT) * (255 / WORST_WILT)).astype(np.uint8)
    return np.asarray(np.rint(np.transpose(ramps)).astype(np.uint8).take(index, axis=0))


def _checked(patches: ArrayLike, grid: PatchGrid) -> NDArray[np.float32]:
    scores = np.asarray(patches, np.float32)
    if scores.shape != grid.shape:
        raise PlotcamError(f"patch scores must have shape {grid.shape}, not {scores.shape}")
    return scores.clip(0, WORST_WILT)


def _interpolation(centres: list[float], length_px: int) -> NDArray[np.float32]:
    """Pixels x patches: how much each patch gives to each pixel along one axis."""
    pixels = np.arange(length_px) + 0.5
    return np.array([np.interp(pixels, centres, one) for one in np.eye(len(centres))], np.float32).T


def _membership(starts: range, size_px: int, length_px: int) -> NDArray[np.float32]:
    """The same for stitching: the patches that overlap at a pixel share it equally."""
    offsets = np.arange(length_px)[:, None] - np.array(starts)
    inside = (offsets >= 0) & (offsets < size_px)
    return np.asarray(inside / inside.sum(axis=1, keepdims=True).clip(min=1), np.float32)


def _counted(frame: RGB, region: Region | None) -> NDArray[np.float32]:
    """For each pixel: 1 on the region's canopy, 0 elsewhere, and a short fade between the two."""
    canopy = cv2.resize(bundled_model().look(frame, region).canopy, (FRAME_WIDTH, FRAME_HEIGHT))
    inside = (region or WHOLE_FRAME).slices(FRAME_HEIGHT, FRAME_WIDTH)
    counted = np.zeros_like(canopy, np.float32)
    counted[inside] = (0.5 + _EDGE_STEEPNESS * (canopy[inside] - 0.5)).clip(0, 1)
    return counted


def _legend() -> RGB:
    legend = np.full((_LEGEND_HEIGHT, FRAME_WIDTH, 3), 255, np.uint8)
    bar_px = _BAR_RIGHT - _BAR_LEFT
    legend[8:22, _BAR_LEFT:_BAR_RIGHT] = wilt_colours(np.linspace(0, WORST_WILT, bar_px))
    cv2.rectangle(legend, (_BAR_LEFT - 1, 7), (_BAR_RIGHT, 22), _INK)
    for rating in range(WORST_WILT + 1):
        _label(legend, str(rating), _BAR_LEFT + bar_px * rating // WORST_WILT, 38)
    _label(legend, "no wilt", _BAR_LEFT // 2, 20)
    _label(legend, "severe", (_BAR_RIGHT + FRAME_WIDTH) // 2, 20)
    return legend


def _label(picture: RGB, text: str, centre_x: int, baseline_y: int) -> None:
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.5
    (width, _), _ = cv2.getTextSize(text, font, scale, 1)
    cv2.putText(
        picture, text, (centre_x - width // 2, baseline_y), font, scale, _INK, 1, cv2.LINE_AA
    )
