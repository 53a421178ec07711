"""The student as a model of format 2, in which a frame's wilt is the mean over its canopy."""

from collections.abc import Sequence

import onnx
import torch
from torch import Tensor, nn

from plotcam.core.images import FRAME_HEIGHT, FRAME_WIDTH, RGB, fit_frame
from plotcam.core.scales import WORST_WILT
from plotcam.train.wilt.bundled.cells import CANOPY_POWER, CellGrid
from plotcam.train.wilt.bundled.inference import InferenceStudent
from plotcam.train.wilt.bundled.student import Student
from plotcam.train.wilt.export import blank_frame, exported, quantized
from plotcam.train.wilt.heads import OpenEndedHead, with_mean
from plotcam.train.wilt.options import Pooling
from plotcam.wilt.grid import PatchGrid

_OUTPUTS = ["wilt", "patches", "embeddings", "weights", "bag", "kinds", "pose"]
_LEAST_WEIGHT = 1e-4  # of a cell, so that a frame with no canopy still has a mean
_PRIOR_CELLS = 1.0  # a patch with less canopy than this leans to the frame's mean
_REACH = 0.65  # of a patch, in steps between patches: one alone holds too few leaves to be rated


def student_graph(student: Student, halves: Sequence[RGB]) -> onnx.ModelProto:
    """The int8 graph, whose head is still to be fitted. `halves` are typical half frames."""
    whole_frame = torch.ones(student.cells)
    inputs = {"frame": blank_frame(), "region": whole_frame}
    graph = exported(_CanopyModel(student), inputs, _OUTPUTS)
    # An input that has an initializer may be left out.
    graph.graph.initializer.append(onnx.numpy_helper.from_array(whole_frame.numpy(), "region"))
    return quantized(graph, map(fit_frame, halves))


class _CanopyModel(nn.Module):
    membership: Tensor

    def __init__(self, student: Student) -> None:
        super().__init__()
        self.trunk, self.cells = InferenceStudent(student), student.cells
        self.kinds, self.pose = student.kinds, student.pose
        self.head = OpenEndedHead(student.features, Pooling.MEAN, PatchGrid())
        # Not yet 0, or the exporter would drop it. It is set when the head is fitted.
        self.rater = nn.ParameterDict({"offset": torch.tensor(0.5)})
        self.register_buffer("membership", _membership(self.head.grid, self.cells))

    def forward(self, frame: Tensor, region: Tensor) -> list[Tensor]:
        cells, inside, shape = self.trunk(frame), region.reshape(-1, 1), self.head.grid.shape
        kinds = self.kinds(cells).softmax(1)
        weights = ((kinds[:, :1] ** CANOPY_POWER + _LEAST_WEIGHT) * inside).T
        weights_in_patches = self.membership * weights
        totals = weights_in_patches.sum(1, keepdim=True)
        bag = weights @ cells / weights.sum()
        embeddings = (weights_in_patches @ cells + _PRIOR_CELLS * bag) / (totals + _PRIOR_CELLS)
        shares = (totals / totals.sum()).T
        plain = self._scores(bag).clamp(0, WORST_WILT)
        wilt = (plain + self.rater["offset"]).clamp(0, WORST_WILT)
        patches = with_mean(self._scores(embeddings).T, shares, wilt)
        return [
            wilt[0, 0],
            patches.reshape(shape),
            embeddings,
            shares.reshape(shape),
            bag,
            (kinds * inside).reshape(*self.cells, -1),
            self.pose(bag)[0],
        ]

    def _scores(self, embeddings: Tensor) -> Tensor:
        """Not as a matrix product, whose stored weights the quantizer would transpose."""
        return (embeddings * self.head.linear.weight).sum(1, keepdim=True) + self.head.linear.bias


def _membership(grid: PatchGrid, cells: CellGrid) -> Tensor:
    """Patches x cells. Each cell is shared out among the nearest patches, so all count alike."""

    def along(centres: list[float], count: int, side_px: int) -> Tensor:
        offsets = (torch.arange(count) + 0.5) * side_px / count - torch.tensor(centres)[:, None]
        return (-0.5 * (offsets / (centres[1] - centres[0]) / _REACH) ** 2).softmax(0)

    down = along(grid.centres_y, cells.rows, FRAME_HEIGHT)
    shares = torch.kron(down, along(grid.centres_x, cells.columns, FRAME_WIDTH))
    return shares * (shares > 1e-9)  # processors are slow with numbers that are almost zero
