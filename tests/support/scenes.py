"""Field photos put together from drawn or real parts, so that the right answer is known."""

import colorsys
from datetime import datetime, timedelta

import cv2
import numpy as np

from plotcam.core.images import encode_jpeg, encode_png, read_rgb
from plotcam.idc.calibration import REFERENCE

NOON = datetime.fromisoformat("2026-06-20T12:00:00")
SIZE = (600, 800)


def colour(hue_deg, saturation=0.7, value=0.7):
    return np.rint(255 * np.array(colorsys.hsv_to_rgb(hue_deg / 360, saturation, value)))


def black(size=SIZE):
    return np.zeros((*size, 3), np.uint8)


def soil(size=SIZE, hue_deg=32, saturation=0.38):
    """Lumpy, and as brown as a dead leaf."""
    random = np.random.default_rng(0)
    lumps = cv2.resize(random.normal(1, 0.2, (size[0] // 5, size[1] // 5)), size[::-1])
    grain = random.normal(0, 1.5, (*size, 3))
    shaded = colour(hue_deg, saturation, 0.5) * lumps[..., None]
    return (shaded + grain).clip(0, 255).astype(np.uint8)


def with_plant(ground, shares_by_hue, centre=(0.5, 0.5), radius=0.3):
    """A disc in slices: `{100: 0.75, 65: 0.25}` is a quarter yellow."""
    height, width = ground.shape[:2]
    y, x = np.ogrid[:height, :width]
    y, x = y - centre[1] * height, x - centre[0] * width
    turn = np.arctan2(y, x) / (2 * np.pi) % 1
    picture, start = ground.copy(), 0
    for hue_deg, share in shares_by_hue.items():
        slice_ = (np.hypot(x, y) < radius * height) & (turn >= start) & (turn < start + share)
        picture[slice_] = colour(hue_deg)
        start += share
    return picture


def with_cut_out(ground, path, side=0.6):
    """A real cut-out canopy in the middle of `ground`, with a shadow."""
    side_px = round(side * len(ground))
    leaves = pasted(black(ground.shape[:2]), cv2.resize(read_rgb(path), (side_px, side_px)))
    alpha = cv2.blur((leaves.max(axis=2) > 30).astype(np.float32), (2, 2))[..., None]
    shadow = 1 - 0.4 * np.roll(alpha, side_px // 25, axis=(0, 1))
    return (leaves * alpha + ground * shadow * (1 - alpha)).astype(np.uint8)


def real_soil(data, name, size=SIZE):
    """A photo of nearly bare ground, mirrored out to `size`."""
    tile = read_rgb(data / "soil/img" / f"FPWW0180{name}_6.png")
    return np.pad(tile, ((0, size[0]), (0, size[1]), (0, 0)), "symmetric")[: size[0], : size[1]]


def chart(pitch=40, colours=REFERENCE):
    gap = pitch // 6
    card = np.full((4 * pitch + 3 * gap, 6 * pitch + 3 * gap, 3), 28, np.uint8)
    for index, rgb in enumerate(colours):
        top, left = (2 * gap + step * pitch for step in divmod(index, 6))
        card[top : top + pitch - gap, left : left + pitch - gap] = rgb
    return card


def pasted(ground, part, corner=None):
    """`corner` is (top, left); the default centres the part. What overhangs is lost."""
    top, left = corner or (np.subtract(ground.shape[:2], part.shape[:2]) // 2)
    picture = ground.copy()
    window = picture[top : top + part.shape[0], left : left + part.shape[1]]
    window[:] = part[: window.shape[0], : window.shape[1]]
    return picture


def lit(picture, gains):
    return np.rint(picture * np.asarray(gains)).clip(0, 255).astype(np.uint8)


def file_bytes(picture, minutes=None):
    """Lossless and undated, or a JPEG taken that long after noon."""
    picture = np.ascontiguousarray(picture)
    if minutes is None:
        return encode_png(picture)
    return encode_jpeg(picture, NOON + timedelta(minutes=minutes), quality=95)


def with_rendering(ground, path, span=0.5):
    """A rendered canopy, enlarged to span that much of the frame as a photographer would."""
    picture = read_rgb(path)
    x, y, width, height = cv2.boundingRect((picture.max(axis=2) > 30).astype(np.uint8))
    scale = span * len(ground) / max(width, height)
    cropped = cv2.resize(picture[y : y + height, x : x + width], None, fx=scale, fy=scale)
    leaves = pasted(black(ground.shape[:2]), cropped)
    return np.where((leaves.max(axis=2) > 50)[..., None], leaves, ground)


def wetted(ground):
    """Water darkens soil, and deepens its colour."""
    return np.rint(230 * (ground / 255) ** 1.35).astype(np.uint8)
