"""Random changes to a frame that leave its rating as it was."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from plotcam.core.images import RGB

Generator = np.random.Generator


@dataclass(frozen=True)
class Augmentation:
    """The most that each property may change, either way. Factors are ratios, so 1 is none."""

    rotation_deg: float = 15
    shear: float = 0.1
    zoom: float = 1.2
    brightness: float = 1.25
    gamma: float = 1
    shift: float = 0  # as a share of the frame
    optics_share: float = 0  # as by another lens and firmware: softer, sharper, noisy, compressed

    def __call__(self, frame: RGB, rng: Generator) -> RGB:
        view = self._relit(self._moved(frame, rng), rng)
        return _through_other_optics(view, rng) if rng.random() < self.optics_share else view

    def views(self, frame: RGB, count: int, seed: Sequence[int]) -> list[RGB]:
        """The frame itself, then changed copies."""
        rng = np.random.default_rng(seed)
        return [frame, *(self(frame, rng) for _ in range(count - 1))]

    def _moved(self, frame: RGB, rng: Generator) -> RGB:
        size = np.array(frame.shape[1::-1])
        angle = np.radians(rng.uniform(-1, 1) * self.rotation_deg)
        rotate = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        flip_and_shear = np.array([[rng.choice([-1, 1]), rng.uniform(-1, 1) * self.shear], [0, 1]])
        linear = self.zoom ** rng.uniform(-1, 1) * rotate @ flip_and_shear
        offset = size / 2 - linear @ (size / 2) + rng.uniform(-1, 1, 2) * self.shift * size
        matrix = np.column_stack([linear, offset])
        return np.asarray(cv2.warpAffine(frame, matrix, tuple(size), borderMode=cv2.BORDER_REFLECT))

    def _relit(self, frame: RGB, rng: Generator) -> RGB:
        levels = np.linspace(0, 1, 256) ** self.gamma ** rng.uniform(-1, 1)
        curve = 255 * levels * self.brightness ** rng.uniform(-1, 1)
        return np.asarray(cv2.LUT(frame, curve.round().clip(0, 255).astype(np.uint8)))


def _through_other_optics(view: RGB, rng: Generator) -> RGB:
    soft = cv2.GaussianBlur(view, (5, 5), 1.5)
    sharpening = rng.uniform(-1, 1.2)  # at -1, all of the blur
    result = cv2.addWeighted(view, 1 + sharpening, soft, -sharpening, 0)
    if rng.random() < 0.2:
        noise = rng.integers(-128, 128, view.shape, dtype=np.int8)
        result = cv2.addWeighted(result, 1, noise, rng.uniform(0, 0.15), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.2:
        _, jpeg = cv2.imencode(
            ".jpg", result, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 80))]
        )
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return np.asarray(result)


PAPER = Augmentation()  # the paper names these changes, but not their sizes
ACROSS_CAMERAS = Augmentation(zoom=1.35, brightness=1.45, gamma=1.4, shift=0.08, optics_share=0.5)
