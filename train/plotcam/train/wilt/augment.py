"""Random changes to a frame that leave its rating as it was.

They work on the frame at any size, and lengths in pixels are those of the full-sized frame.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from plotcam.core.images import FRAME_HEIGHT, FRAME_WIDTH, RGB

_FRAME_SIZE = np.array([FRAME_WIDTH, FRAME_HEIGHT])
_SHAKE_PX = (3, 13)
_DEFOCUS_SIGMA_PX = (0.6, 2.2)


class Placement(NamedTuple):
    """How a picture is laid into a frame: mirrored, sheared, turned, zoomed and shifted."""

    angle_rad: float = 0
    zoom: float = 1
    shear: float = 0
    mirrored: bool = False
    shift: tuple[float, float] = (0, 0)  # in shares of the frame's width and height

    @property
    def matrix(self) -> NDArray[np.float64]:
        """From the picture's x and y to the frame's, in pixels from the top left corner."""
        cos, sin = np.cos(self.angle_rad), np.sin(self.angle_rad)
        slant = [[-1 if self.mirrored else 1, self.shear], [0, 1]]
        linear = self.zoom * np.array([[cos, -sin], [sin, cos]]) @ slant
        offset = _FRAME_SIZE * (0.5 + np.array(self.shift)) - linear @ _FRAME_SIZE / 2
        return np.column_stack([linear, offset])

    def apply(self, picture: RGB, width_px: int, border: int = cv2.BORDER_REFLECT) -> RGB:
        """The frame, `width_px` wide. `picture` is a frame too, of any size."""
        before, after = picture.shape[1] / FRAME_WIDTH, width_px / FRAME_WIDTH
        matrix = self.matrix * after / [before, before, 1]
        size = width_px, round(FRAME_HEIGHT * after)
        return np.asarray(cv2.warpAffine(picture, matrix, size, borderMode=border))


@dataclass(frozen=True)
class Augmentation:
    """The most that each property may change, either way. Factors are ratios, so 1 is none."""

    rotation_deg: float = 15
    shear: float = 0.1
    zoom: float = 1.2
    shift: float = 0  # as a share of the frame
    brightness: float = 1.25
    gamma: float = 1
    white_balance: float = 1
    saturation: float = 1
    optics_share: float = 0  # of views, as through another lens: soft, shaken, noisy, compressed

    def __call__(self, frame: RGB, rng: Generator) -> RGB:
        return self.photographed(self.placement(rng).apply(frame, frame.shape[1]), rng)

    def placement(self, rng: Generator) -> Placement:
        angle, zoom, shear, mirror, right, down = rng.uniform(-1, 1, 6).tolist()
        return Placement(
            np.radians(angle * self.rotation_deg),
            self.zoom**zoom,
            shear * self.shear,
            mirror > 0,
            (right * self.shift, down * self.shift),
        )

    def photographed(self, view: RGB, rng: Generator) -> RGB:
        """The same scene in other light, and by another camera."""
        view = self._relit(view, rng)
        return _through_other_optics(view, rng) if rng.random() < self.optics_share else view

    def _relit(self, view: RGB, rng: Generator) -> RGB:
        saturation = self.saturation ** rng.uniform(-1, 1)
        view = np.asarray(cv2.transform(view, saturation * np.eye(3) + (1 - saturation) / 3))
        gains = self.brightness ** rng.uniform(-1, 1) * self.white_balance ** rng.uniform(-1, 1, 3)
        levels = np.linspace(0, 1, 256) ** self.gamma ** rng.uniform(-1, 1)
        curves = (255 * np.outer(levels, gains)).round().clip(0, 255).astype(np.uint8)
        return np.asarray(cv2.LUT(view, curves[None]))


def shaken(view: RGB, length_px: float, angle_rad: float) -> RGB:
    """Smeared along a line, as by a pole that sways during the exposure."""
    half_px = length_px * view.shape[1] / FRAME_WIDTH / 2
    reach = int(np.ceil(half_px))
    along = np.linspace(-half_px, half_px, 32)[:, None]
    offsets = np.arange(-reach, reach + 1)
    down, across = (
        (1 - abs(along * part - offsets)).clip(min=0)
        for part in (np.sin(angle_rad), np.cos(angle_rad))
    )
    return np.asarray(cv2.filter2D(view, -1, down.T @ across / len(along)))


def _through_other_optics(view: RGB, rng: Generator) -> RGB:
    scale, kind = view.shape[1] / FRAME_WIDTH, rng.random()
    if kind < 0.4:
        view = shaken(view, rng.uniform(*_SHAKE_PX), rng.uniform(0, np.pi))
    else:
        soft = cv2.GaussianBlur(view, (0, 0), scale * rng.uniform(*_DEFOCUS_SIGMA_PX))
        sharpening = -1 if kind < 0.75 else rng.uniform(0, 1.2)  # at -1, all of the blur
        view = np.asarray(cv2.addWeighted(view, 1 + sharpening, soft, -sharpening, 0))
    if rng.random() < 0.2:
        noise = rng.integers(-128, 128, view.shape, dtype=np.int8)
        strength = rng.uniform(0, 0.15) * scale
        view = np.asarray(cv2.addWeighted(view, 1, noise, strength, 0, dtype=cv2.CV_8U))
    if rng.random() < 0.2:
        _, jpeg = cv2.imencode(".jpg", view, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 90))])
        view = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return view


PAPER = Augmentation()  # the paper names these changes, but not their sizes
ACROSS_CAMERAS = Augmentation(
    zoom=1.6,
    shift=0.08,
    brightness=1.4,
    gamma=1.35,
    white_balance=1.08,
    saturation=1.35,
    optics_share=0.5,
)
