"""The student rearranged for onnxruntime: the same sums, in the forms that it takes fastest.

It takes one full-sized frame of bytes, and gives cells x features. Its `layers` become int8.
"""

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from plotcam.train.wilt.bundled.student import Convolution, Student


class InferenceStudent(nn.Module):
    """Halving the frame and scaling its levels are folded into the first convolution."""

    @torch.no_grad()
    def __init__(self, student: Student) -> None:
        super().__init__()
        half = _Folded(student.stem).conv
        self.side_px = 2 * student.stem.side
        weight = half.weight.repeat_interleave(2, 2).repeat_interleave(2, 3) / 4 / student.SPREAD
        # int8 kernels need channels in fours, so a run of pixels along a row counts as channels.
        stem = nn.Conv2d(3 * self.side_px, half.out_channels, (self.side_px, 1), (self.side_px, 1))
        stem.weight.copy_(weight.permute(0, 3, 1, 2).reshape(stem.weight.shape))
        assert half.bias is not None
        stem.bias = nn.Parameter(half.bias - student.MID_GREY * weight.sum((1, 2, 3)))
        others = (_Folded(layer) for layer in student.layers if isinstance(layer, Convolution))
        self.layers = nn.Sequential(stem, nn.ReLU(), *others)

    def forward(self, frame: Tensor) -> Tensor:
        runs = frame.reshape(1, len(frame), -1, 3 * self.side_px)
        # Unlike a cast, this lets onnxruntime hand the bytes straight to an int8 kernel.
        inputs = runs, torch.tensor(1.0), torch.tensor(0, dtype=torch.uint8)
        levels = torch.onnx.ops.symbolic(
            "DequantizeLinear", inputs, dtype=torch.float32, shape=runs.shape
        )
        maps: Tensor = self.layers(levels.permute(0, 3, 1, 2))
        return maps.permute(0, 2, 3, 1).flatten(0, 2)


class _Folded(nn.Module):
    """A convolution with its batch norm folded in."""

    def __init__(self, layer: Convolution) -> None:
        super().__init__()
        norm, weight = layer.norm, layer.weight.contiguous()
        assert norm.running_mean is not None
        assert norm.running_var is not None
        outputs, inputs = weight.shape[:2]
        self.conv = nn.Conv2d(inputs, outputs, layer.side, layer.stride, layer.padding)
        self.conv.weight, self.conv.bias = fuse_conv_bn_weights(
            weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )

    def forward(self, maps: Tensor) -> Tensor:
        found: Tensor = self.conv(maps).relu()
        return maps + found if found.shape == maps.shape else found
