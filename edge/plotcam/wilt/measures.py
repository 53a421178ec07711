"""What the quality gate measures in a frame.

Most measures are ratios within the frame, so they hold whatever the exposure, the camera and the
size of the leaves. All come from a few OpenCV passes over small copies.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from plotcam.core.images import RGB

Plane = NDArray[np.uint8]

_WHITE = 248
_TILE_PX = 20  # at half size: about one leaflet
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
# Rows: excess green, green over red, and excess magenta; each is zero at 128.
_OPPONENTS = np.array(
    [[-0.56, 1.0, -0.48, 128], [-1.0, 1.06, 0, 128], [0.5, -1.0, 0.5, 128]], np.float32
)


class Measures(NamedTuple):
    shadows: int  # the grey level that 2 % of the frame is under
    median: int
    highlights: int  # and that 2 % is over
    white_share: float
    sharpness: float
    grain: float
    blank_share: float
    flat_lines_share: float
    seam: float
    colour_step: float
    magenta_share: float
    weakest_channel: float
    cover: float
    gcc: float


def measure(rgb: RGB) -> Measures:
    rgb = rgb[: len(rgb) // 4 * 4, : rgb.shape[1] // 4 * 4]
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    half = _halved(grey)
    small = cv2.resize(rgb, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_LINEAR)
    below = np.cumsum(cv2.calcHist([_halved(half)], [0], None, [256], [0, 256]))
    below /= below[-1]
    shadows, median, highlights = np.searchsorted(below, (0.02, 0.5, 0.98)).tolist()
    ratios = [_change(half, y, x) / _change(half, 3 * y, 3 * x) for y, x in _DIRECTIONS]
    down = cv2.absdiff(grey[1:], grey[:-1])
    across = cv2.absdiff(grey[:, 1:], grey[:, :-1])
    profiles = [_line_means(down, 1), _line_means(across, 0)]
    means = cv2.mean(small)[:3]
    green, over_red, magenta = cv2.split(cv2.transform(small, _OPPONENTS))
    red, _, blue = cv2.split(small)
    return Measures(
        shadows=shadows,
        median=median,
        highlights=highlights,
        white_share=float(1 - below[_WHITE]),
        sharpness=min(min(ratios[:2]), min(ratios[2:]) * 0.85),
        grain=min(ratios[:2]),
        blank_share=_blank_share(half),
        flat_lines_share=max(float(np.mean(p < 0.12 * np.median(p) + 0.05)) for p in profiles),
        seam=max(map(_seam, profiles)),
        colour_step=max(
            _colour_step(p) for p in (magenta, cv2.addWeighted(red, 0.5, blue, -0.5, 128))
        ),
        magenta_share=float(np.mean(magenta > 128 + 30)),
        weakest_channel=min(means) / (max(means) + 1e-6),
        cover=float(np.mean((green >= 128) & (over_red >= 128))),
        gcc=means[1] / (sum(means) + 1e-6),
    )


def _halved(plane):
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _change(plane, dy, dx):
    h, w = plane.shape
    a = plane[dy:, max(dx, 0) : w + min(dx, 0)]
    b = plane[: h - dy, max(-dx, 0) : w + min(-dx, 0)]
    return cv2.norm(a, b, cv2.NORM_L2) / a.size**0.5 + 1e-6


def _line_means(plane, axis):
    return cv2.reduce(plane, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel() / plane.shape[axis]


def _seam(p):
    around = np.maximum(p[:-4], p[4:])
    return float(np.max(p[2:-2] / (around + 0.3 * p.mean() + 0.1)))


def _colour_step(plane):
    best = 0.0
    for a in (plane, plane.T):
        d = a[2:].astype(np.float32) - a[:-2]
        best = max(best, float(np.max(np.abs(d.mean(1)) / (d.std(1) + 1))))
    return best


def _blank_share(half):
    q = _halved(half)
    d = cv2.absdiff(q, cv2.blur(q, (3, 3)))
    size = (q.shape[1] // 10, q.shape[0] // 10)
    t = cv2.resize(d.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    m = cv2.resize(q.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    c = t / (m + 20)
    return float(np.mean(c < 0.25 * np.quantile(c, 0.85)))
