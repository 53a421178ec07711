"""The large, slow network whose description of leaves the student learns to give."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from plotcam.train.wilt.bundled.cells import KINDS, CellGrid
from plotcam.train.wilt.trunks import timm_model


class Teacher(nn.Module):
    """The first seven blocks of DINOv2-small, unchanged. Later ones describe wilt less well."""

    cells = CellGrid(17, 23)
    features = 384
    _BLOCKS, _PATCH_PX = 7, 14

    mean: Tensor
    spread: Tensor
    position_bias: Tensor  # what a cell's features owe to its place, whatever it shows

    def __init__(self) -> None:
        super().__init__()
        self.kinds = nn.Linear(self.features, KINDS)
        size = [count * self._PATCH_PX for count in self.cells]
        self.body = timm_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=size)
        self.body.blocks = self.body.blocks[: self._BLOCKS]
        for buffer, key in (("mean", "mean"), ("spread", "std")):
            self.register_buffer(buffer, 255 * torch.tensor(self.body.pretrained_cfg[key]))
        self.register_buffer("position_bias", torch.zeros(math.prod(self.cells), self.features))

    def forward(self, halves: Tensor) -> Tensor:
        # Whole patches need two rows fewer, and two more columns.
        planes = ((halves[:, 1:-1].float() - self.mean) / self.spread).permute(0, 3, 1, 2)
        pixels = functional.pad(planes, (1, 1, 0, 0), mode="replicate")
        tokens: Tensor = self.body.forward_features(pixels)
        return tokens[:, self.body.num_prefix_tokens :] - self.position_bias
