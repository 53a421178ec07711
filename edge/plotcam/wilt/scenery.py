"""What a frame shows, and from where, as the bundled model sees it.

The gate and the maps ask that model whichever one scores, so all models refuse the same frames.
"""

from functools import cache
from typing import NamedTuple

from plotcam.core.images import RGB
from plotcam.wilt.model import Floats, WiltModel
from plotcam.wilt.region import Region


class Scenery(NamedTuple):
    canopy: Floats  # the share of each cell that is soybean in the region, as rows x columns
    soybean_share: float  # of the region
    other_plants_share: float
    upright: float  # the cosine of the picture's turn: 1 is upright, and -1 upside down
    level: float  # the cosine of twice the turn: -1 is on its side
    zoom: float  # the leaves' size, over that in the frames which the model learned from

    @property
    def cover(self) -> float:
        return self.soybean_share + self.other_plants_share


def scenery_of(frame: RGB, region: Region | None = None) -> Scenery:
    kinds, pose = _model().run(["kinds", "pose"], frame, region)
    soybean, other_plants, _ = (kinds.sum((0, 1)) / kinds.sum()).tolist()
    upright, level, log2_zoom = pose.tolist()
    return Scenery(kinds[..., 0], soybean, other_plants, upright, level, 2**log2_zoom)


@cache
def _model() -> WiltModel:
    return WiltModel.load()
