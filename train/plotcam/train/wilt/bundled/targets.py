"""What a network should say about each cell of a batch of scenes."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from plotcam.train.wilt.bundled.cells import CellGrid
from plotcam.train.wilt.bundled.scenes import Scene


class Targets(NamedTuple):
    """Each is batch x cells x something."""

    kinds: Tensor  # the shares of soybean, other plants and ground
    pose: Tensor
    descriptors: Tensor  # the teacher's, on the same leaves in the unchanged frame
    can_be_rated: Tensor

    @classmethod
    def of(cls, scenes: Sequence[Scene], cells: CellGrid, maps: Tensor) -> Self:
        """`maps` is frames x channels x rows x columns: the canopy's share, then descriptors."""
        origins, shares, pose, can_be_rated = (
            torch.tensor(np.array(values), dtype=torch.float32)
            for values in (
                [scene.origins(cells) for scene in scenes],
                [scene.shares(cells) for scene in scenes],
                [[scene.pose] for scene in scenes],
                [[[scene.can_be_rated]] for scene in scenes],
            )
        )
        sources = maps[[scene.source for scene in scenes]].float()
        sampled = functional.grid_sample(
            sources, origins[:, None], padding_mode="border", align_corners=False
        )[:, :, 0].mT
        soybean, plants = sampled[..., 0] * shares[..., 0], shares[..., 1]
        kinds = torch.stack([soybean, plants, 1 - soybean - plants], -1)
        count = cells.rows * cells.columns
        return cls(
            kinds, pose.repeat(1, count, 1), sampled[..., 1:], can_be_rated.repeat(1, count, 1)
        )

    @property
    def canopy(self) -> Tensor:
        return self.kinds[..., :1]
