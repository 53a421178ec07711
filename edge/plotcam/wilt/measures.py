"""What the quality gate measures in a frame.

Most measures are ratios within the frame, so they hold across exposures, cameras and leaf sizes.
Each is a few OpenCV passes, mostly over small copies. Soil may be smooth or gritty, and a crop row
may be straight. So haze, blur and grain are measured on the leaves, and a row's edge is no band.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from plotcam.core.images import RGB
from plotcam.wilt.region import Region

Pixels = NDArray[np.uint8]
Profile = NDArray[np.float32]  # one value per row, or per column

_WHITE = 245
_CAPTION_SHARE = 0.06  # network cameras print the time on a bar along an edge
_TILE_PX = 40  # about one leaflet
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_MAGENTA_LEVELS = 25
_STATIC_LEVELS, _STATIC_LEVELS_IN_SOIL = 25, 45  # between neighbouring lines
_QUIET_LEVELS = np.float32(2)  # so that a gentle slope of light on smooth soil is no band
_DARKEST_SOIL_LEVEL = 30
_REPEATED, _REPEATED_IN_SOIL = 0.15, 0.09  # of the change between the busiest lines
_LEAST_TEXTURE = 0.03
_LEAST_SOIL_LEVELS = 1  # of detail: the smoothest soil has more, and mud on the lens has less
# Cells with this much canopy show how the camera renders leaves. If too few have it, less will do.
_LEAFY_SHARES = (0.75, 0.5, 0)
_FEWEST_LEAFY = 0.05  # of the cells
_BARE = 0.6  # a cell with less canopy than this may hold a gap between rows
_SOIL_LINE = 0.4  # a line with this share of soil runs along a gap between crop rows
_ROW_EDGE_PX = 28  # how far from such a line the edge of its row may lie
_OPPONENT_COLOURS = np.array(  # lightness, green against magenta, red against blue
    [[1 / 3, 1 / 3, 1 / 3, 0], [-0.5, 1, -0.5, 128], [0.5, 0, -0.5, 128]], np.float32
)


class Tones(NamedTuple):
    median: int
    highlights: int  # the grey level that 2 % of the frame is over
    white_share: float
    haze: float  # darkest over brightest among nearby leaves, which auto-contrast cannot hide


class Detail(NamedTuple):
    """Contrast and sharpness are taken the blurriest way across the frame, and net of noise."""

    contrast: float  # change across 8 pixels, over the mean level
    sharpness: float  # the share of that change which comes within 4 pixels: 0.2 is a smooth ramp
    grain: float  # change across 1 pixel over that across 3: 1 is pure noise
    blank_share: float  # of tiles with far less detail than the frame's best


class Lines(NamedTuple):
    """Faults of sensors, cables and codecs run straight across a frame. Leaves do not."""

    band: float  # how far a row or column differs from the next all in one direction, up to 1
    seam: float  # the greatest change between two lines, over what is usual near them
    junk_share: float  # of lines that copy the one before, or have nothing to do with it


class Colours(NamedTuple):
    magenta_share: float
    weakest_channel: float  # over the strongest
    saturation: float  # 0 is grey
    is_reddish: bool  # on average, as soil is and foliage is not
    gcc: float  # green over the sum of the channels


class Measures(NamedTuple):
    tones: Tones
    detail: Detail
    lines: Lines
    colours: Colours


def measure(frame: RGB, region: Region, canopy: NDArray[np.float32]) -> Measures:
    """`canopy` is the share of soybean in each cell of a grid over the whole frame."""
    whole_grey = np.asarray(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), np.uint8)
    whole_small = _halved(_halved(frame))
    grey = whole_grey[region.slices(*whole_grey.shape)]
    half = _halved(grey)
    quarter = _halved(half)
    inside, soil = region.slices(*whole_small.shape[:2]), _soil(whole_small, canopy)
    small = whole_small[inside]
    masks = (_resized(_mask(canopy >= share), whole_small)[inside] for share in _LEAFY_SHARES)
    leaves = next(mask for mask in masks if cv2.countNonZero(mask) >= _FEWEST_LEAFY * mask.size)
    return Measures(
        _tones(quarter, small, leaves),
        _detail(grey, half, quarter, leaves, soil[inside]),
        _lines(whole_grey, whole_small, region, soil),
        _colours(small),
    )


def _soil(small: RGB, canopy: NDArray[np.float32]) -> Pixels:
    """Where there is no canopy and the colour is earthy, as that of a cable's band is not."""
    red, green, blue = cv2.split(cv2.blur(small, (5, 5)))
    is_earthy = (green < np.float32(1.05) * red) & (blue < np.float32(1.06) * green)
    is_earthy &= small[..., 0] > _DARKEST_SOIL_LEVEL
    return _mask(is_earthy & (cv2.resize(canopy, small.shape[1::-1]) < _BARE))


def _tones(quarter: Pixels, small: RGB, leaves: Pixels) -> Tones:
    share_up_to = np.cumsum(cv2.calcHist([quarter], [0], None, [256], [0, 256])) / quarter.size
    median, highlights = np.searchsorted(share_up_to, (0.5, 0.98)).tolist()
    green = cv2.extractChannel(small, 1)
    window = np.ones((_TILE_PX // 2, _TILE_PX // 2), np.uint8)
    darkest, brightest = (cv2.mean(f(green, window), leaves)[0] for f in (cv2.erode, cv2.dilate))
    return Tones(median, highlights, float(1 - share_up_to[_WHITE]), darkest / (brightest + 1))


def _detail(grey: Pixels, half: Pixels, quarter: Pixels, leaves: Pixels, soil: Pixels) -> Detail:
    in_half, in_grey = _resized(leaves, half), _resized(leaves, grey)
    # Noise adds the same to the change at every distance, so a difference of two is free of it.
    changes = [
        [_change(half, in_half, n * dy, n * dx) for n in (1, 2, 4)] for dy, dx in _DIRECTIONS
    ]
    rises = [(mid - near, max(far - near, 1e-6)) for near, mid, far in changes]
    grains = [
        _change(grey, in_grey, y, x, 7) / _change(grey, in_grey, 3 * y, 3 * x, 7)
        for y, x in _DIRECTIONS[:2]
    ]
    return Detail(
        contrast=min(far for _, far in rises) ** 0.5 / (cv2.mean(half, in_half)[0] + 1),
        sharpness=min(max(mid, 0) / far for mid, far in rises),
        grain=max(grains) ** 0.5,
        blank_share=_blank_share(quarter, _resized(soil, quarter)),
    )


def _blank_share(quarter: Pixels, soil: Pixels) -> float:
    side = _TILE_PX // 4
    rows, columns = quarter.shape[0] // side, quarter.shape[1] // side
    whole = quarter[: rows * side, : columns * side]
    planes = [
        cv2.absdiff(whole, cv2.blur(whole, (3, 3))),
        whole,
        soil[: rows * side, : columns * side],
    ]
    tiles = cv2.resize(
        cv2.merge(planes).astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA
    )
    detail, level, soil_level = cv2.split(tiles)
    texture = detail / (level + 20)  # shade is not blank
    best = max(np.sort(texture, axis=None)[int(0.85 * texture.size)], _LEAST_TEXTURE)
    is_soil = (soil_level > 127) & (detail > _LEAST_SOIL_LEVELS)
    return float(np.mean((texture < best / 4) & ~is_soil))


def _lines(grey: Pixels, small: RGB, region: Region, soil: Pixels) -> Lines:
    opponent = np.asarray(cv2.transform(small, _OPPONENT_COLOURS), np.uint8)
    both_ways = [lines[::3] for lines in _lines_through(region, grey)]  # a third is enough
    changes = [_column_changes(lines, 1) for lines in both_ways]
    gaps = [_near_gaps(lines) for lines in _lines_through(region, soil)]
    return Lines(
        band=max(map(_band, _lines_through(region, opponent), gaps)),
        seam=max(map(_seam, changes, gaps)),
        junk_share=max(map(_junk_share, both_ways, changes, gaps)),
    )


def _near_gaps(soil: Pixels) -> Pixels:
    """One row, that marks the columns which lie in a gap between crop rows or at its edge."""
    is_gap = _mask(_column_means(soil)[None] > 255 * _SOIL_LINE)
    return np.asarray(cv2.dilate(is_gap, np.ones((1, _ROW_EDGE_PX // 2 + 1), np.uint8)))


def _lines_through(region: Region, pixels: Pixels) -> tuple[Pixels, Pixels]:
    """The whole columns, and the whole rows, that cross the region: short lines agree by chance.

    The rows are turned into columns too, which OpenCV sums faster.
    """
    height, width = pixels.shape[:2]
    rows, columns = region.slices(height, width)
    edge = round(_CAPTION_SHARE * height)
    inner_rows = slice(max(rows.start, edge), min(rows.stop, height - edge))
    return pixels[edge:-edge, columns], np.asarray(cv2.transpose(pixels[inner_rows]))


def _band(planes: Pixels, gaps: Pixels) -> float:
    """A band shows in both halves of a line, as a stake does not."""
    middle = len(planes) // 2
    first, second = _one_sidedness(planes[:middle]), _one_sidedness(planes[middle:])
    counts = (first * second > 0) & (gaps[0, 1:-1, None] == 0)
    return float(np.max(np.minimum(abs(first), abs(second)) * counts))


def _one_sidedness(planes: Pixels) -> Profile:
    """The net change across each column over the gross: near 1 or -1 if it is all one way."""
    means = _column_means(planes)
    return (means[2:] - means[:-2]) / (_column_changes(planes, 2) + _QUIET_LEVELS)


def _seam(changes: Profile, gaps: Pixels) -> float:
    median = np.sort(changes)[len(changes) // 2]
    usual = np.minimum(cv2.medianBlur(changes[None], 5)[0], 1.6 * median)
    counts = _resized(gaps, changes[None])[0] == 0
    return float(np.max(changes / (usual + changes.mean() / 4 + 0.5) * counts))


def _junk_share(grey: Pixels, changes: Profile, gaps: Pixels) -> float:
    far_changes = _column_changes(grey, 4)
    in_soil = _resized(gaps, far_changes[None])[0]
    near_changes = changes[: len(far_changes)]
    busiest = np.sort(changes)[-len(changes) // 10]
    repeated = near_changes < busiest * np.where(in_soil, _REPEATED_IN_SOIL, _REPEATED)
    static_levels = np.where(in_soil, _STATIC_LEVELS_IN_SOIL, _STATIC_LEVELS)
    random = near_changes > np.maximum(0.92 * far_changes, static_levels)
    return (np.count_nonzero(repeated) + np.count_nonzero(random)) / len(changes)


def _colours(small: RGB) -> Colours:
    red, green, blue = cv2.split(small)
    magenta = cv2.subtract(cv2.min(red, blue), green) > _MAGENTA_LEVELS
    strongest, weakest = (pick(pick(red, green), blue) for pick in (cv2.max, cv2.min))
    means = np.array(cv2.mean(small)[:3]) + 1e-6
    return Colours(
        magenta_share=np.count_nonzero(magenta) / magenta.size,
        weakest_channel=float(means.min() / means.max()),
        saturation=float(np.mean(cv2.subtract(strongest, weakest) / (strongest + np.float32(1)))),
        is_reddish=bool(means[0] > means[1]),
        gcc=float(means[1] / means.sum()),
    )


def _halved(pixels: Pixels) -> Pixels:
    even = pixels[: pixels.shape[0] // 2 * 2, : pixels.shape[1] // 2 * 2]
    return np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def _mask(holds: NDArray[np.bool_]) -> Pixels:
    return holds.astype(np.uint8) * np.uint8(255)


def _resized(mask: Pixels, like: NDArray[np.generic]) -> Pixels:
    return np.asarray(cv2.resize(mask, like.shape[1::-1], interpolation=cv2.INTER_NEAREST))


def _change(grey: Pixels, mask: Pixels, dy: int, dx: int, row_step: int = 1) -> float:
    """The mean square difference between the mask's pixels and those that lie (dy, dx) apart."""
    height, width = grey.shape
    here = np.s_[dy::row_step, max(dx, 0) : width + min(dx, 0)]
    there = grey[: height - dy : row_step, max(-dx, 0) : width + min(-dx, 0)]
    total = cv2.norm(grey[here], there, cv2.NORM_L2SQR, mask[here])
    return float(total / (cv2.countNonZero(mask[here]) + 1) + 1e-6)


def _column_changes(pixels: Pixels, apart: int) -> Profile:
    return _column_means(np.asarray(cv2.absdiff(pixels[:, apart:], pixels[:, :-apart])))


def _column_means(pixels: Pixels) -> Profile:
    sums = cv2.reduce(pixels, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
    return np.asarray(sums[0] / len(pixels), np.float32)
