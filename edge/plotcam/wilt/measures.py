"""What the quality gate measures in a frame.

Most measures are ratios within the frame, so they hold across exposures, cameras and leaf sizes.
Each is a few OpenCV passes, mostly over small copies.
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
_STATIC_LEVELS = 25
_QUIET_LEVELS = np.float32(2)  # so that a gentle slope of light on smooth soil is no band
_LEAST_TEXTURE = 0.03
# A pixel is foliage if it is above zero on all three: greener than grey, than soil, than shade.
_FOLIAGE = np.array([[-0.55, 0.98, -0.45, -2], [-0.96, 1, 0, 0], [0, 1, -0.85, 0]], np.float32)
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
    is_reddish: bool  # on average, as soil is and foliage is not
    foliage_share: float
    gcc: float  # green over the sum of the channels


class Measures(NamedTuple):
    tones: Tones
    detail: Detail
    lines: Lines
    colours: Colours


def measure(frame: RGB, region: Region) -> Measures:
    whole_grey = np.asarray(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), np.uint8)
    whole_small = _halved(_halved(frame))
    grey = whole_grey[region.slices(*whole_grey.shape)]
    small = whole_small[region.slices(*whole_small.shape[:2])]
    half = _halved(grey)
    quarter = _halved(half)
    return Measures(
        _tones(quarter, small),
        _detail(grey, half, quarter),
        _lines(whole_grey, whole_small, region),
        _colours(small),
    )


def _tones(quarter: Pixels, small: RGB) -> Tones:
    share_up_to = np.cumsum(cv2.calcHist([quarter], [0], None, [256], [0, 256])) / quarter.size
    median, highlights = np.searchsorted(share_up_to, (0.5, 0.98)).tolist()
    green = cv2.extractChannel(small, 1)
    window = np.ones((_TILE_PX // 2, _TILE_PX // 2), np.uint8)
    darkest, brightest = (cv2.mean(f(green, window))[0] for f in (cv2.erode, cv2.dilate))
    return Tones(median, highlights, float(1 - share_up_to[_WHITE]), darkest / (brightest + 1))


def _detail(grey: Pixels, half: Pixels, quarter: Pixels) -> Detail:
    # Noise adds the same to the change at every distance, so a difference of two is free of it.
    changes = [[_change(half, n * dy, n * dx) for n in (1, 2, 4)] for dy, dx in _DIRECTIONS]
    rises = [(mid - near, max(far - near, 1e-6)) for near, mid, far in changes]
    grains = [_change(grey, y, x, 7) / _change(grey, 3 * y, 3 * x, 7) for y, x in _DIRECTIONS[:2]]
    return Detail(
        contrast=min(far for _, far in rises) ** 0.5 / (cv2.mean(quarter)[0] + 1),
        sharpness=min(max(mid, 0) / far for mid, far in rises),
        grain=max(grains) ** 0.5,
        blank_share=_blank_share(quarter),
    )


def _blank_share(quarter: Pixels) -> float:
    side = _TILE_PX // 4
    rows, columns = quarter.shape[0] // side, quarter.shape[1] // side
    whole = quarter[: rows * side, : columns * side]
    planes = cv2.merge([cv2.absdiff(whole, cv2.blur(whole, (3, 3))), whole]).astype(np.float32)
    tiles = cv2.resize(planes, (columns, rows), interpolation=cv2.INTER_AREA)
    texture = np.sort(tiles[..., 0] / (tiles[..., 1] + 20), axis=None)  # shade is not blank
    best = max(texture[int(0.85 * texture.size)], _LEAST_TEXTURE)
    return float(np.searchsorted(texture, best / 4) / texture.size)


def _lines(grey: Pixels, small: RGB, region: Region) -> Lines:
    opponent = np.asarray(cv2.transform(small, _OPPONENT_COLOURS), np.uint8)
    both_ways = [lines[::3] for lines in _lines_through(region, grey)]  # a third is enough
    changes = [_column_changes(lines, 1) for lines in both_ways]
    return Lines(
        band=max(map(_band, _lines_through(region, opponent))),
        seam=max(map(_seam, changes)),
        junk_share=max(map(_junk_share, both_ways, changes)),
    )


def _lines_through(region: Region, pixels: Pixels) -> tuple[Pixels, Pixels]:
    """The whole columns, and the whole rows, that cross the region: short lines agree by chance.

    The rows are turned into columns too, which OpenCV sums faster.
    """
    height, width = pixels.shape[:2]
    rows, columns = region.slices(height, width)
    edge = round(_CAPTION_SHARE * height)
    inner_rows = slice(max(rows.start, edge), min(rows.stop, height - edge))
    return pixels[edge:-edge, columns], np.asarray(cv2.transpose(pixels[inner_rows]))


def _band(planes: Pixels) -> float:
    """A band shows in both halves of a line. A stake, or the edge of a crop row, seldom does."""
    middle = len(planes) // 2
    first, second = _one_sidedness(planes[:middle]), _one_sidedness(planes[middle:])
    return float(np.max(np.minimum(abs(first), abs(second)) * (first * second > 0)))


def _one_sidedness(planes: Pixels) -> Profile:
    """The net change across each column over the gross: near 1 or -1 if it is all one way."""
    means = _column_means(planes)
    return (means[2:] - means[:-2]) / (_column_changes(planes, 2) + _QUIET_LEVELS)


def _seam(changes: Profile) -> float:
    median = np.sort(changes)[len(changes) // 2]
    usual = np.minimum(cv2.medianBlur(changes[None], 5)[0], 1.6 * median)
    return float(np.max(changes / (usual + changes.mean() / 4 + 0.5)))


def _junk_share(grey: Pixels, changes: Profile) -> float:
    repeated = changes < 0.15 * np.sort(changes)[-len(changes) // 10]
    far_changes = _column_changes(grey, 4)
    random = changes[: len(far_changes)] > np.maximum(0.92 * far_changes, _STATIC_LEVELS)
    return (np.count_nonzero(repeated) + np.count_nonzero(random)) / len(changes)


def _colours(small: RGB) -> Colours:
    red, green, blue = cv2.split(small)
    magenta = cv2.subtract(cv2.min(red, blue), green) > _MAGENTA_LEVELS
    smooth = cv2.GaussianBlur(small, (3, 3), 0)  # or colour noise speckles grey soil with green
    foliage = cv2.inRange(cv2.transform(smooth, _FOLIAGE), (1, 1, 1), (255, 255, 255))
    means = np.array(cv2.mean(small)[:3]) + 1e-6
    return Colours(
        magenta_share=np.count_nonzero(magenta) / magenta.size,
        weakest_channel=float(means.min() / means.max()),
        is_reddish=bool(means[0] > means[1]),
        foliage_share=cv2.countNonZero(foliage) / foliage.size,
        gcc=float(means[1] / means.sum()),
    )


def _halved(pixels: Pixels) -> Pixels:
    even = pixels[: pixels.shape[0] // 2 * 2, : pixels.shape[1] // 2 * 2]
    return np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def _change(grey: Pixels, dy: int, dx: int, row_step: int = 1) -> float:
    """The mean square difference between pixels that lie (dy, dx) apart."""
    height, width = grey.shape
    here = grey[dy::row_step, max(dx, 0) : width + min(dx, 0)]
    there = grey[: height - dy : row_step, max(-dx, 0) : width + min(-dx, 0)]
    return float(cv2.norm(here, there, cv2.NORM_L2SQR) / here.size + 1e-6)


def _column_changes(pixels: Pixels, apart: int) -> Profile:
    return _column_means(np.asarray(cv2.absdiff(pixels[:, apart:], pixels[:, :-apart])))


def _column_means(pixels: Pixels) -> Profile:
    sums = cv2.reduce(pixels, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
    return np.asarray(sums[0] / len(pixels), np.float32)
