"""Simulated soybean canopies, for demos and tests. No pixel comes from a real picture.

Trifoliate leaves are placed in three dimensions, lit by sun and sky, and painted from the ground
up. As wilt rises they droop, fold, shrivel and pale, and their stalks show.
"""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from plotcam.core.images import FRAME_HEIGHT, FRAME_WIDTH, RGB

Floats = NDArray[np.float64]


class _Look(NamedTuple):
    droop_deg: float
    fold_deg: float
    length_px: float
    width: float  # of a turgid leaflet's; the edges roll in
    twist_deg: float
    paleness: float  # from leaf green to the grey of a dry underside
    stalks: float  # the share of leaves whose stalk stands clear
    leaves: float  # the share in sight: smaller leaves hide fewer of those below


_LOOKS = np.array(  # one per rating, tuned so that the bundled model gives about that
    [
        _Look(38, 36, 43, 0.78, 32, 0.29, 0.12, 0.62),
        _Look(49, 44, 39.5, 0.7, 39, 0.4, 0.18, 0.71),
        _Look(54, 48, 38.5, 0.66, 42, 0.45, 0.22, 0.76),
        _Look(61, 52, 38, 0.59, 45, 0.55, 0.32, 0.85),
        _Look(58, 60, 42, 0.45, 44, 0.6, 0.85, 1.0),
    ]
)
_GREEN = np.array([132, 166, 92])
_GREY_GREEN = np.array([165, 196, 180])
_STALK = np.array([205, 210, 180])
_SOIL = np.array([128, 112, 98])
_UNDERSTOREY = np.array([30, 44, 30])

_LEAVES = 1700
_LAYERS = 5
_ROW_SPACING_PX = 620
_MARGIN_PX = 70
_CAMERA_TILT_RAD = 0.75  # from straight down
_TO_SCREEN = np.array([[1, 0], [0, np.cos(_CAMERA_TILT_RAD)], [0, -np.sin(_CAMERA_TILT_RAD)]])
_SUN = np.array([-0.45, 0.25, 0.86])
_SUBPIXEL_BITS = 3

# One half of an ovate leaflet: how far along the midrib, and how far out from it.
_ALONG = np.array([0, 0.06, 0.2, 0.38, 0.58, 0.8, 1])
_OUT = np.array([0, 0.15, 0.27, 0.31, 0.26, 0.14, 0])


class _Plants(NamedTuple):
    """One entry per leaf, from the lowest to the highest."""

    screen_xy: Floats
    height: Floats  # 0 to 1
    azimuth_rad: Floats
    size: Floats
    traits: Floats  # leaves x 3 leaflets x 6 standard normal values
    lots: Floats  # 2 x leaves, from 0 to 1: whose stalk shows first, and who comes in sight
    ground: RGB


def draw_canopy(wilt: float, seed: int, *, light: float = 1.0, moment: int = 0) -> RGB:
    """A 480x640 frame of the plants that `seed` grows, at a wilt from 0 to 4.

    `light` scales the exposure; under about 0.3 the frame is too dark to score. Each `moment` has
    its own breeze and sensor noise.
    """
    look = _Look(*(float(np.interp(wilt, range(len(_LOOKS)), column)) for column in _LOOKS.T))
    plants = _grow(seed)
    random = np.random.default_rng([seed, moment])
    bases = plants.screen_xy + random.normal(0, 1.5, plants.screen_xy.shape)
    outlines, colours = _leaflets(plants, bases, look)
    stalks = _stalks(plants, bases)
    has_stalk = plants.lots[0] < look.stalks
    canvas = plants.ground.copy()
    for layer in np.array_split(np.flatnonzero(plants.lots[1] < look.leaves), _LAYERS):
        _cast_shadows(canvas, outlines[layer])
        halves = outlines[layer].reshape(-1, len(_ALONG), 2)
        for outline, colour in zip(halves, colours[layer].reshape(-1, 3).tolist(), strict=True):
            cv2.fillConvexPoly(canvas, outline, colour, cv2.LINE_8, _SUBPIXEL_BITS)
        shown = list(stalks[layer[has_stalk[layer]]])
        cv2.polylines(canvas, shown, False, _STALK.tolist(), 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    return _photographed(canvas, light, random)


@lru_cache(maxsize=32)  # the demo draws 19 in turn, and with fewer each would be grown afresh
def _grow(seed: int) -> _Plants:
    random = np.random.default_rng(seed)
    corner = np.array([FRAME_WIDTH, FRAME_HEIGHT])
    xy = random.uniform(-_MARGIN_PX / 2, corner + _MARGIN_PX / 2, (_LEAVES, 2))
    slant, phase = random.uniform(0.5, 0.9), random.uniform()

    def crown(x: Floats, y: Floats) -> Floats:
        """1 over a row of plants, 0 between two."""
        return np.abs(np.sin(np.pi * ((x + slant * y) / _ROW_SPACING_PX + phase)))

    height = crown(*xy.T) ** 0.5 * random.uniform(0.2, 1, _LEAVES)
    kept = np.argsort(height)
    kept = kept[crown(*xy[kept].T) > 0.22]
    nearness = 0.75 + 0.45 * xy[kept, 1] / FRAME_HEIGHT
    y, x = np.indices((FRAME_HEIGHT // 4, FRAME_WIDTH // 4)) * 4.0
    in_shade = np.clip(3 * crown(x, y) - 0.2, 0, 1)[..., None]
    ground = (_SOIL + (_UNDERSTOREY - _SOIL) * in_shade) * random.normal(1, 0.14, in_shade.shape)
    return _Plants(
        screen_xy=xy[kept],
        height=height[kept],
        azimuth_rad=random.uniform(0, 2 * np.pi, len(kept)),
        size=nearness * random.uniform(0.7, 1.15, len(kept)),
        traits=random.normal(size=(len(kept), 3, 6)),
        lots=random.uniform(size=(2, len(kept))),
        ground=cv2.resize(ground, (FRAME_WIDTH, FRAME_HEIGHT)).clip(0, 255).astype(np.uint8),
    )


def _leaflets(plants: _Plants, bases: Floats, look: _Look) -> tuple[NDArray[np.int32], Floats]:
    """The outline and colour of each half of each leaflet, as leaves x 6 x ..."""
    turn, droop, fold, twist, pale, tone = np.moveaxis(plants.traits, 2, 0)[..., None]
    side = np.array([-1, 1])
    azimuth = plants.azimuth_rad[:, None, None] + np.array([[-1.45], [0], [1.45]]) + 0.2 * turn
    pitch = np.radians(look.droop_deg + 16 * droop)
    midrib = _vectors(
        np.cos(azimuth) * np.cos(pitch), np.sin(azimuth) * np.cos(pitch), -np.sin(pitch)
    )
    level = _vectors(-np.sin(azimuth), np.cos(azimuth), 0 * azimuth)
    up = np.cross(midrib, level)
    lift = np.radians(look.fold_deg + 8 * fold + side * look.twist_deg * twist)[..., None]
    blade = side[:, None] * level * np.cos(lift) + up * np.sin(lift)

    along = _ALONG[:, None] + 0.1  # each leaflet has a short stalk of its own
    points = midrib[..., None, :] * along + blade[..., None, :] * _OUT[:, None] * look.width
    points = points.reshape(len(bases), 6, len(_ALONG), 3) @ _TO_SCREEN
    outlines = bases[:, None, None] + points * (look.length_px * plants.size)[:, None, None, None]

    sunlit = np.abs(np.cross(midrib, blade) @ _SUN)
    brightness = 0.55 + 0.6 * sunlit**2 + (0.08 + 0.15 * look.paleness) * tone
    brightness *= 0.7 + 0.45 * plants.height[:, None, None]
    paleness = (look.paleness + 0.25 * pale).clip(-0.2, 1.2)[..., None]
    colours = (_GREEN + (_GREY_GREEN - _GREEN) * paleness) * brightness[..., None]
    return _fixed_point(outlines), colours.reshape(len(bases), 6, 3).clip(0, 245)


def _stalks(plants: _Plants, bases: Floats) -> NDArray[np.int32]:
    """Each leaf's stalk, as three points that run back and down to the stem."""
    outward = _vectors(np.cos(plants.azimuth_rad), np.sin(plants.azimuth_rad), 0 * plants.size)
    points = outward[:, None] * [[0], [-18], [-32]] + [[0, 0, 0], [0, 0, -8], [0, 0, -30]]
    return _fixed_point(bases[:, None] + points @ _TO_SCREEN * plants.size[:, None, None])


def _cast_shadows(canvas: RGB, outlines: NDArray[np.int32]) -> None:
    """Darken what is painted so far, softly, under the leaves that come next."""
    shade = np.full((FRAME_HEIGHT // 4, FRAME_WIDTH // 4), 255, np.uint8)
    away_from_sun = _fixed_point(np.array([5.0, 7.0]))
    for outline in outlines[:, ::2].reshape(-1, len(_ALONG), 2) + away_from_sun:
        cv2.fillConvexPoly(shade, outline, (90,), cv2.LINE_8, _SUBPIXEL_BITS + 2)
    soft = cv2.resize(cv2.GaussianBlur(shade, (0, 0), 1.2), (FRAME_WIDTH, FRAME_HEIGHT))
    cv2.multiply(canvas, cv2.cvtColor(soft, cv2.COLOR_GRAY2RGB), canvas, 1 / 255)


def _photographed(canvas: RGB, light: float, random: np.random.Generator) -> RGB:
    """Add the mottling of real leaves, a lens's softness and flare, and the exposure."""
    mottle = random.integers(116, 140, (FRAME_HEIGHT // 3, FRAME_WIDTH // 3), np.uint8)
    grain = cv2.cvtColor(cv2.resize(mottle, (FRAME_WIDTH, FRAME_HEIGHT)), cv2.COLOR_GRAY2RGB)
    soft = cv2.multiply(cv2.GaussianBlur(canvas, (3, 3), 0.7), grain, scale=1 / 128)
    auto_exposure = 102 / np.mean(cv2.mean(soft)[:3])
    return np.asarray(cv2.convertScaleAbs(soft, alpha=auto_exposure * light, beta=12 * light))


def _vectors(x: Floats, y: Floats, z: Floats) -> Floats:
    return np.stack([x, y, z], axis=-1)


def _fixed_point(points: Floats) -> NDArray[np.int32]:
    return np.asarray(np.rint(points * 2**_SUBPIXEL_BITS), np.int32)
