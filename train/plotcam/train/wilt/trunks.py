"""Trunks that learn from ratings: from frames, as bytes, to batch x patches x features."""

from itertools import pairwise
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from plotcam.core.errors import PlotcamError
from plotcam.core.frame_size import FRAME_HEIGHT, FRAME_WIDTH
from plotcam.wilt.grid import PatchGrid

_LUMA = (0.299, 0.587, 0.114)
_NEIGHBOURHOOD_CELL_PX = 16  # at half size; brightness and contrast are taken over 3x3 of these
_NOISE_FLOOR = 3  # in grey levels: less contrast than this is not amplified


def timm_model(name: str, pretrained: bool, **options: Any) -> Any:
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except (OSError, RuntimeError) as error:
        raise PlotcamError(
            f"cannot get the weights of {name} from Hugging Face: {error}"
        ) from error


class PaperTrunk(nn.Module):
    """Table 2 of Banerjee et al., up to its last layer. Each patch is cut out and run alone."""

    features = 512

    def __init__(self, grid: PatchGrid) -> None:
        super().__init__()
        self.grid = grid
        rows, columns = (((side - 3) // 2 - 2) // 2 for side in (grid.height, grid.width))
        self.layers = nn.Sequential(
            nn.Conv2d(3, 36, 4), nn.ReLU(inplace=True), nn.MaxPool2d(2),
            nn.Conv2d(36, 48, 3), nn.ReLU(inplace=True), nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Linear(48 * rows * columns, 512), nn.ReLU(), nn.Dropout(0.5),
            nn.Linear(512, self.features), nn.ReLU(), nn.Dropout(0.5),
        )  # fmt: skip

    def forward(self, frames: Tensor) -> Tensor:
        grid = self.grid
        crops = [
            frames[:, top : top + grid.height, left : left + grid.width]
            for top in grid.tops
            for left in grid.lefts
        ]
        patches = (torch.cat(crops).float() - 114) / 58
        embeddings: Tensor = self.layers(patches.permute(0, 3, 1, 2))
        return embeddings.reshape(grid.count, -1, self.features).transpose(0, 1)


class MobileTrunk(nn.Module):
    """The first four stages of MobileNetV2, run once over the frame's texture at half size.

    Patches share these convolutions: each is the mean, and the mean magnitude, of the last two
    stages' maps under it.
    """

    features = 2 * (32 + 64)
    _CELLS_PX = (16, 32)

    def __init__(self, grid: PatchGrid, pretrained: bool) -> None:
        super().__init__()
        self.grid = grid
        source = timm_model("mobilenetv2_100.ra_in1k", pretrained)
        _fold_batch_norms(source)
        self.texture = Texture()
        stem = source.conv_stem
        stem.weight, stem.in_channels = nn.Parameter(stem.weight.sum(1, keepdim=True)), 1  # grey
        first_stages = nn.Sequential(stem, source.bn1, *source.blocks[:2]).requires_grad_(False)
        self.layers = nn.ModuleList([first_stages, *source.blocks[2:4]])

    def forward(self, frames: Tensor) -> Tensor:
        with torch.autocast(frames.device.type, enabled=False):
            texture = self.texture(frames)[:, None]
        maps, means = self.layers[0](texture), []
        for stage, cell_px in zip(self.layers[1:], self._CELLS_PX, strict=True):
            maps = stage(maps)
            with torch.autocast(frames.device.type, enabled=False):
                cells = maps.permute(0, 2, 3, 1).flatten(1, 2).float()
                shares = _patch_shares(self.grid, cell_px, frames.device)
                means += [shares @ cells, shares @ cells.abs()]
        return torch.cat(means, dim=2)


class Texture(nn.Module):
    """The frame in grey at half size, with local brightness and contrast evened out.

    Colour and lighting tell cameras and days apart far better than they tell ratings apart.
    """

    def forward(self, frames: Tensor) -> Tensor:
        # Halving and greying as one convolution, which onnxruntime runs far faster than a product.
        kernel = (
            torch.tensor(_LUMA, device=frames.device).reshape(1, 3, 1, 1).repeat(1, 1, 2, 2) / 4
        )
        grey = functional.conv2d(frames.permute(0, 3, 1, 2).float(), kernel, stride=2)[:, 0]
        detail = grey - _local_mean(grey)
        return detail / (_local_mean(detail * detail).sqrt() + _NOISE_FLOOR)


def _local_mean(pictures: Tensor) -> Tensor:
    (gather_y, spread_y), (gather_x, spread_x) = (
        _smoothing(int(side), pictures.device) for side in pictures.shape[1:]
    )
    return spread_y @ (gather_y @ pictures @ gather_x.T @ spread_x.T)


def _smoothing(side_px: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Along one axis: a matrix that averages around each cell, and one that interpolates back."""
    cells = side_px // _NEIGHBOURHOOD_CELL_PX
    near = (
        torch.arange(side_px) // _NEIGHBOURHOOD_CELL_PX - torch.arange(cells)[:, None]
    ).abs() <= 1
    spread = functional.interpolate(torch.eye(cells)[None], side_px, mode="linear")[0].T
    return (near / near.sum(1, keepdim=True)).to(device), spread.contiguous().to(device)


def _patch_shares(grid: PatchGrid, cell_px: int, device: torch.device) -> Tensor:
    """The weight of each cell of a map in each patch, as patches x cells.

    The paper's patches miss the frame's right and bottom margins, and count their overlaps twice.
    One correction, the same for every patch, makes their mean weigh the whole frame evenly.
    """

    def along(starts: range, patch_px: int, side_px: int) -> Tensor:
        offsets = torch.arange(side_px) - torch.tensor(starts)[:, None]
        inside = (offsets >= 0) & (offsets < patch_px)
        return inside.reshape(len(starts), -1, cell_px).sum(2) / patch_px

    down = along(grid.tops, grid.height, FRAME_HEIGHT)
    shares = torch.kron(down, along(grid.lefts, grid.width, FRAME_WIDTH))
    return (shares - shares.mean(0) + 1 / shares.shape[1]).to(device)


def _fold_batch_norms(network: nn.Module) -> None:
    """Freeze ImageNet's statistics into the convolutions: a few plots' would be much worse."""
    for block in list(network.eval().modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(block.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(block, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(block, norm_name, norm.get_submodule("act"))
