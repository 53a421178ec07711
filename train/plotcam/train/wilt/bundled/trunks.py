"""The two trunks. Each turns frames at half size into a grid of cells, and says what they show."""

import math
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from plotcam.core.frame_size import FRAME_WIDTH
from plotcam.train.wilt.trunks import timm_model

HALF_WIDTH_PX = FRAME_WIDTH // 2
KINDS = 3  # of thing in a cell: soybean, other plants, ground
POSES = 3  # the cosines of the picture's turn and of twice that, and log2 of its zoom


class CellGrid(NamedTuple):
    """Cells that share the frame evenly."""

    rows: int
    columns: int


class CellTrunk(nn.Module):
    """From half frames (batch x 240 x 320 x 3, levels 0-255) to batch x cells x features."""

    cells: ClassVar[CellGrid]
    features: ClassVar[int]

    def __init__(self) -> None:
        super().__init__()
        self.kinds = nn.Linear(self.features, KINDS)


class Teacher(CellTrunk):
    """The first seven blocks of DINOv2-small, unchanged. Later ones describe wilt less well."""

    cells = CellGrid(17, 23)
    features = 384
    _BLOCKS, _PATCH_PX = 7, 14

    mean: Tensor
    spread: Tensor
    places: Tensor  # what each cell's features say of its place in the frame, whatever it shows

    def __init__(self) -> None:
        super().__init__()
        size = [count * self._PATCH_PX for count in self.cells]
        self.body = timm_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=size)
        self.body.blocks = self.body.blocks[: self._BLOCKS]
        for buffer, key in (("mean", "mean"), ("spread", "std")):
            self.register_buffer(buffer, 255 * torch.tensor(self.body.pretrained_cfg[key]))
        self.register_buffer("places", torch.zeros(math.prod(self.cells), self.features))

    def forward(self, halves: Tensor) -> Tensor:
        # Whole patches need two rows fewer, and two more columns.
        planes = ((halves[:, 1:-1].float() - self.mean) / self.spread).permute(0, 3, 1, 2)
        pixels = functional.pad(planes, (1, 1, 0, 0), mode="replicate")
        tokens: Tensor = self.body.forward_features(pixels)
        return tokens[:, self.body.num_prefix_tokens :] - self.places


class Student(CellTrunk):
    """A small network of plain convolutions, which int8 kernels run near their peak rate.

    MobileNet's depthwise ones need less arithmetic, but take longer to run and far longer to train.
    """

    cells = CellGrid(15, 20)
    features = 192
    MID_GREY, SPREAD = 110, 60

    def __init__(self) -> None:
        super().__init__()
        self.pose = nn.Linear(self.features, POSES)
        self.stem = Convolution(3, 48, side=4, stride=4, padding=0)
        self.layers = nn.Sequential(
            Convolution(48, 64, stride=2),
            Convolution(64, 64),
            Convolution(64, 112, stride=2),
            Convolution(112, 112),
            Convolution(112, 112),
            Convolution(112, self.features, side=1, padding=0),
        )

    def forward(self, halves: Tensor) -> Tensor:
        pixels = ((halves.float() - self.MID_GREY) / self.SPREAD).permute(0, 3, 1, 2)
        maps: Tensor = self.layers(self.stem(pixels))
        return maps.permute(0, 2, 3, 1).flatten(1, 2)


class Convolution(nn.Module):
    """With batch norm and ReLU, and added to its input if that has the same shape."""

    def __init__(
        self, inputs: int, outputs: int, side: int = 3, stride: int = 1, padding: int = 1
    ) -> None:
        super().__init__()
        self.side, self.stride, self.padding = side, stride, padding
        # The kernels are the rows of one matrix, since the Muon optimizer takes only matrices.
        self.kernels = nn.Parameter(nn.init.orthogonal_(torch.empty(outputs, side**2 * inputs)))
        self.norm = nn.BatchNorm2d(outputs)

    @property
    def weight(self) -> Tensor:
        return self.kernels.view(len(self.kernels), self.side, self.side, -1).permute(0, 3, 1, 2)

    def forward(self, maps: Tensor) -> Tensor:
        found: Tensor = self.norm(
            functional.conv2d(maps, self.weight, None, self.stride, self.padding)
        ).relu_()
        return maps + found if found.shape == maps.shape else found
