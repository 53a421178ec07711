"""The trunks rearranged for onnxruntime: the same sums, in the forms that it takes fastest.

Each takes one full-sized frame of bytes, and gives cells x features. Its `layers` become int8.
"""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

from plotcam.train.wilt.bundled.trunks import Convolution, Student, Teacher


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


class InferenceTeacher(nn.Module):
    """`samples` are half frames, which show how large each channel runs."""

    @torch.no_grad()
    def __init__(self, teacher: Teacher, samples: Tensor) -> None:
        super().__init__()
        self.teacher = copy.deepcopy(teacher)
        body = self.teacher.body
        tokens = self._embedded(samples.permute(0, 3, 1, 2).float())
        self.layers = nn.Sequential()
        for block in body.blocks:
            self.layers.append(_Block(copy.deepcopy(block), tokens))
            tokens = block(tokens)
        del body.blocks

    def forward(self, frame: Tensor) -> Tensor:
        half = functional.avg_pool2d(frame[None].permute(0, 3, 1, 2).float(), 2)
        tokens: Tensor = self.teacher.body.norm(self.layers(self._embedded(half)))
        return tokens[0, self.teacher.body.num_prefix_tokens :] - self.teacher.places

    def _embedded(self, planes: Tensor) -> Tensor:
        body = self.teacher.body
        tokens: Tensor = body._pos_embed(body.patch_embed(self.teacher.pixels(planes)))
        return tokens


class _Block(nn.Module):
    """One of timm's transformer blocks, with onnxruntime's own attention."""

    def __init__(self, block: Any, samples: Tensor) -> None:
        super().__init__()
        self.heads = block.attn.num_heads
        self.norm1, self.qkv, self.proj = block.norm1, block.attn.qkv, block.attn.proj
        self.norm2, self.fc1, self.fc2 = block.norm2, block.mlp.fc1, block.mlp.fc2
        attended = samples + block.ls1(block.attn(self.norm1(samples)))
        _balance(self.norm1, self.qkv, samples)
        _balance(self.norm2, self.fc1, attended)
        for layer, scale in ((self.proj, block.ls1.gamma), (self.fc2, block.ls2.gamma)):
            layer.weight *= scale[:, None]
            layer.bias *= scale

    def forward(self, tokens: Tensor) -> Tensor:
        parts: Sequence[Tensor] = self.qkv(self.norm1(tokens)).chunk(3, -1)
        attention = torch.onnx.ops.symbolic(
            "com.microsoft::MultiHeadAttention",
            parts,
            {"num_heads": self.heads},
            dtype=tokens.dtype,
            shape=tokens.shape,
            version=1,
        )
        tokens = tokens + self.proj(attention)
        return tokens + self.fc2(functional.gelu(self.fc1(self.norm2(tokens))))  # type: ignore[no-any-return]


def _balance(norm: nn.LayerNorm, layer: nn.Linear, samples: Tensor) -> None:
    """Centre and shrink the norm's few large channels, and undo that in the layer's weights.

    The result is the same, but all channels share one int8 range, and now use more of its levels.
    """
    values = norm(samples).flatten(0, 1)
    centre = values.mean(0)
    scale = ((values - centre).abs().amax(0) / layer.weight.abs().amax(0)).sqrt().clamp(min=1e-3)
    layer.bias.add_(layer.weight @ centre)
    layer.weight.mul_(scale)
    norm.weight.div_(scale)
    norm.bias.sub_(centre).div_(scale)
