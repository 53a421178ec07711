"""Ways in which a frame is spoilt, and ways in which another sound camera's frames differ.

Each takes a frame, a strength and a random generator. `SPOILINGS` lists strengths from slight to
gross; the gate must refuse the last two of each. It must pass everything in `VARIATIONS`.
"""

import cv2
import numpy as np

from plotcam.core.images import fit_frame, read_rgb

HEIGHT, WIDTH = 480, 640
Y, X = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)


def apply(change, frame, strength, seed=0):
    """The changed frame, after the sensor's noise and a JPEG's losses."""
    random = np.random.default_rng(seed)
    changed = np.asarray(change(frame.astype(np.float32), strength, random), np.float32)
    changed += 2 * random.standard_normal((*changed.shape[:2], 1), np.float32)
    return fit_frame(compress(changed, 88, random))


def blend(frame, other, weight):
    return frame + (np.asarray(other, np.float32) - frame) * np.atleast_3d(weight)


def band(share, random, length=HEIGHT):
    size = max(1, round(share * length))
    start = random.integers(length // 10, length - length // 10 - size)
    return slice(start, start + size)


def blob(share, random):
    """A soft-edged disc from one corner over this share of the frame."""
    distance = np.hypot(X - random.choice([0, WIDTH]), Y - random.choice([0, HEIGHT]))
    return ((np.quantile(distance[::8, ::8], share) - distance) / 40 + 0.5).clip(0, 1)


def gain(frame, factor, _):
    return frame * np.float32(factor)


def gamma(frame, power, _):
    return 255 * (frame / 255) ** power


def noise(frame, sigma, random):
    return frame + sigma * random.standard_normal(frame.shape, np.float32)


def night_with_gain(frame, signal, random):
    return noise(frame * signal + 40, 18, random)


def glare(frame, share, random):
    return frame + 255 * blob(share, random)[..., None]


def fog(frame, density, _):
    return blend(frame, (205, 208, 212), density)


def dusk_fog(frame, density, _):
    return blend(frame, (90, 100, 95), density)


def condensation(frame, density, _):
    """Scattered light, after which the camera stretches the contrast again."""
    misted = blend(frame, cv2.blur(frame, (81, 81)), density)
    return (misted - misted.mean()) * (frame.std() / misted.std()) ** 0.5 + misted.mean()


def defocus(frame, sigma_px, _):
    return cv2.GaussianBlur(frame, (0, 0), sigma_px)


def noisy_defocus(frame, sigma_px, random):
    return noise(defocus(frame, sigma_px, random), 8, random)


def shake(frame, length_px, random):
    path = np.zeros((length_px, length_px), np.float32)
    path[length_px // 2] = 1
    turn = cv2.getRotationMatrix2D((length_px // 2,) * 2, random.uniform(0, 180), 1)
    path = cv2.warpAffine(path, turn, path.shape)
    return cv2.filter2D(frame, -1, path / path.sum())


def raindrop(frame, share, random):
    return blend(frame, defocus(frame, 8, random), blob(share, random))


def mud(frame, share, random):
    return blend(frame, (45, 35, 25), blob(share, random))


def leaf_on_lens(frame, share, random):
    shading = 1 + 0.25 * np.sin(X / 90 + Y / 140)
    return blend(frame, shading[..., None] * (70, 130, 40), blob(share, random))


def magenta_band(frame, share, random):
    frame[band(share, random)] *= (1.4, 0.6, 1.4)
    return frame


def faint_band(frame, levels, random):
    frame[band(0.2, random)] += np.array([0.5, -0.5, 0.5]) * levels
    return frame


def green_column(frame, share, random):
    frame[:, band(share, random, WIDTH)] *= (0.5, 1.1, 0.5)
    return frame


def dark_stripes(frame, depth, random):
    return frame * (1 - depth * (Y // random.integers(1, 40) % 2))[..., None]


def dead_lines(frame, count, random):
    frame[random.integers(40, HEIGHT - 40, count)] = 255 * random.integers(2)
    return frame


def grey_padding(frame, share, _):
    frame[-round(share * HEIGHT) :] = 128
    return frame


def smear(frame, share, _):
    """A video decoder repeats the last row that it got."""
    start = round((1 - share) * HEIGHT)
    frame[start:] = frame[start]
    return frame


def tear(frame, count, random):
    for start in random.integers(50, HEIGHT - 50, count):
        frame[start:] = np.roll(frame[start:], random.integers(30, 300), axis=1)
    return frame


def shuffled_blocks(frame, size_px, random):
    blocks = frame.reshape(HEIGHT // size_px, size_px, -1, size_px, 3).swapaxes(1, 2)
    mixed = random.permutation(blocks.reshape(-1, size_px, size_px, 3)).reshape(blocks.shape)
    return mixed.swapaxes(1, 2).reshape(frame.shape)


def junk_blocks(frame, count, random):
    for top, left in random.integers(0, (HEIGHT // 32, WIDTH // 32), (count, 2)) * 32:
        frame[top : top + 32, left : left + 32] = random.integers(0, 256, 3)
    return frame


def static(frame, share, random):
    rows = band(share, random)
    frame[rows] = random.integers(0, 256, (*frame[rows].shape[:2], random.choice([1, 3])))
    return frame


def wrong_stride(frame, extra_px, _):
    return np.resize(frame, (HEIGHT, WIDTH + extra_px, 3))[:, :WIDTH]


def pixelate(frame, size_px, _):
    return frame[::size_px, ::size_px].repeat(size_px, 0).repeat(size_px, 1)


def saturation(frame, factor, _):
    return blend(frame.mean(axis=2, keepdims=True), frame, factor)


def compress(frame, quality, _):
    bgr = frame[..., ::-1].clip(0, 255).astype(np.uint8)
    return read_rgb(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes())


def resize(frame, size, _):
    return cv2.resize(frame, size, interpolation=cv2.INTER_AREA)


def crop(frame, size, _):
    return frame[: size[1], : size[0]]


def roll(frame, degrees, _):
    turn = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), degrees, 1)
    style = {"flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REFLECT}
    return cv2.warpAffine(frame, turn, (WIDTH, HEIGHT), **style)


def sharpen(frame, amount, random):
    return blend(frame, defocus(frame, 1.2, random), -amount)


def vignette(frame, depth, _):
    return frame * (1 - depth * (np.hypot(X - WIDTH / 2, Y - HEIGHT / 2) / 400) ** 2)[..., None]


def caption(frame, height_px, _):
    picture = frame.astype(np.uint8)
    picture[:height_px] = 0
    return cv2.putText(picture, "2026-08-13 14:15:00", (8, height_px - 5), 0, 0.5, (255,) * 3)


def stake(frame, width_px, random):
    x = int(random.integers(100, 540))
    return cv2.line(frame, (x, 200), (x + 8, HEIGHT), (235, 235, 225), width_px)


SPOILINGS = {
    "underexposed": (gain, (0.5, 0.35, 0.25, 0.1)),
    "night with gain": (night_with_gain, (0.4, 0.2, 0.1, 0)),
    "overexposed": (gain, (1.5, 1.8, 2.5, 4)),
    "washed out": (gamma, (0.6, 0.45, 0.3, 0.2)),
    "glare": (glare, (0.1, 0.2, 0.3, 0.6)),
    "fog": (fog, (0.25, 0.4, 0.55, 0.8)),
    "fog at dusk": (dusk_fog, (0.4, 0.55, 0.7, 0.85)),
    "condensation": (condensation, (0.5, 0.7, 0.85, 0.95)),
    "defocus": (defocus, (1.5, 2, 3, 8)),
    "noisy defocus": (noisy_defocus, (2, 3, 5, 10)),
    "shake": (shake, (7, 11, 17, 31)),
    "raindrop": (raindrop, (0.15, 0.25, 0.4, 0.7)),
    "mud": (mud, (0.15, 0.25, 0.4, 0.9)),
    "leaf on the lens": (leaf_on_lens, (0.15, 0.25, 0.4, 1)),
    "magenta band": (magenta_band, (0.005, 0.02, 0.1, 0.5)),
    "faint band": (faint_band, (10, 20, 35, 60)),
    "green column": (green_column, (0.005, 0.02, 0.1, 0.5)),
    "dark stripes": (dark_stripes, (0.15, 0.3, 0.5, 0.9)),
    "dead lines": (dead_lines, (1, 3, 10, 60)),
    "grey padding": (grey_padding, (0.04, 0.1, 0.2, 0.7)),
    "smear": (smear, (0.04, 0.1, 0.2, 0.7)),
    "tear": (tear, (1, 2, 4, 30)),
    "shuffled blocks": (shuffled_blocks, (160, 80, 32, 8)),
    "junk blocks": (junk_blocks, (10, 30, 60, 150)),
    "static": (static, (0.02, 0.05, 0.15, 0.7)),
    "wrong stride": (wrong_stride, (1, 3, 16, 64)),
    "pixelated": (pixelate, (2, 4, 8, 16)),
    "noise": (noise, (15, 30, 50, 90)),
    "no infrared filter": (gain, ((1.1, 0.95, 1.1), (1.2, 0.9, 1.2), (1.4, 0.9, 1.3), (2, 1, 2))),
    "lost channel": (gain, ((1, 1, 0.4), (0.3, 1, 1), (0, 1, 1), (1, 1, 0))),
    "monochrome": (saturation, (0.3, 0.15, 0.03, 0)),
}

VARIATIONS = {
    "exposure": (gain, (0.6, 1.25)),
    "tone curve": (gamma, (0.8, 1.5)),
    "white balance": (gain, ((1.08, 1, 0.88), (0.92, 1, 1.1))),
    "saturation": (saturation, (0.7, 1.5)),
    "noise": (noise, (4, 8)),
    "compression": (compress, (35, 60)),
    "resolution": (resize, ((320, 240), (1296, 972))),
    "shape": (crop, ((640, 360), (360, 480))),
    "roll": (roll, (-50, 40)),
    "sharpening": (sharpen, (0.5, 1.2)),
    "vignetting": (vignette, (0.3, 0.6)),
    "caption": (caption, (16, 24)),
    "stake": (stake, (6, 14)),
}
