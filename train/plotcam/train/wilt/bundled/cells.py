"""What teacher and student share: each turns half-sized frames into a grid of described cells.

They take batch x 240 x 320 x 3 levels from 0 to 255, and give batch x cells x features.
"""

from typing import NamedTuple

from torch import Tensor

from plotcam.core.frame_size import FRAME_WIDTH

HALF_WIDTH_PX = FRAME_WIDTH // 2
KINDS = 3  # of thing in a cell: soybean, other plants, ground
# A cell weighs its share of canopy to this power, since its ground colours its features too.
CANOPY_POWER = 2


class CellGrid(NamedTuple):
    """Cells that share the frame evenly."""

    rows: int
    columns: int


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """Over the cells of each frame."""
    return (values * weights).sum(-2) / (weights.sum(-2) + 1e-3)
