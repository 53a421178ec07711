"""The bundled model's trunk, in the form in which it is trained."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from plotcam.train.wilt.bundled.cells import KINDS, CellGrid

_POSES = 3  # the cosines of the picture's turn and of twice that, and log2 of its zoom


class Student(nn.Module):
    """A small network of plain convolutions, which int8 kernels run near their peak rate.

    MobileNet's depthwise ones need less arithmetic, but take longer to run and far longer to train.
    """

    cells = CellGrid(15, 20)
    features = 192
    MID_GREY, SPREAD = 110, 60

    def __init__(self) -> None:
        super().__init__()
        self.kinds = nn.Linear(self.features, KINDS)
        self.pose = nn.Linear(self.features, _POSES)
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
