"""The networks that rate a batch of frames: the MIL ones, and the paper's two baselines."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from plotcam.train.wilt.heads import Head, head_for
from plotcam.train.wilt.options import Network, Settings
from plotcam.train.wilt.trunks import MobileTrunk, PaperTrunk, timm_model

_BASELINE_SIDE_PX = 224


class RatingNetwork(nn.Module, ABC):
    @abstractmethod
    def loss(self, outputs: Tensor, ratings: Tensor) -> Tensor: ...

    @abstractmethod
    def scores(self, outputs: Tensor) -> Tensor:
        """For each frame, a number within the scale whose nearest rating is the verdict."""


class MilNetwork(RatingNetwork):
    def __init__(self, trunk: nn.Module, head: Head) -> None:
        super().__init__()
        self.trunk, self.head = trunk, head

    def forward(self, frames: Tensor) -> Tensor:
        embeddings = self.trunk(frames)
        with torch.autocast(frames.device.type, enabled=False):
            bags: Tensor = self.head(embeddings.float())
        return bags

    def loss(self, outputs: Tensor, ratings: Tensor) -> Tensor:
        return self.head.losses(outputs, ratings).mean()

    def scores(self, outputs: Tensor) -> Tensor:
        return outputs.clamp(0, self.head.top)


class Classifier(RatingNetwork):
    """A network for whole pictures, which sees the frame at 224x224 and picks a class."""

    mean: Tensor
    spread: Tensor

    def __init__(self, name: str, hidden_units: list[int], dropout: float, settings: Settings):
        super().__init__()
        self.body = timm_model(name, settings.pretrained, num_classes=0)
        for buffer, key in (("mean", "mean"), ("spread", "std")):
            levels = 255 * torch.tensor(self.body.pretrained_cfg[key])
            self.register_buffer(buffer, levels[:, None, None])
        self.top, width = nn.Sequential(), self.body.num_features
        for units in hidden_units:
            self.top.extend([nn.Linear(width, units), nn.ReLU(), nn.Dropout(dropout)])
            width = units
        if not hidden_units:
            self.top.append(nn.Dropout(dropout))
        self.top.append(nn.Linear(width, len(settings.scale)))

    def forward(self, frames: Tensor) -> Tensor:
        pixels = frames.permute(0, 3, 1, 2).float()
        small = functional.interpolate(pixels, _BASELINE_SIDE_PX, mode="bilinear", antialias=True)
        logits: Tensor = self.top(self.body((small - self.mean) / self.spread))
        return logits

    def loss(self, outputs: Tensor, ratings: Tensor) -> Tensor:
        return functional.cross_entropy(outputs.float(), ratings)

    def scores(self, outputs: Tensor) -> Tensor:
        return outputs.argmax(1).float()


def build_network(settings: Settings) -> RatingNetwork:
    trunk: MobileTrunk | PaperTrunk
    match settings.network:
        case Network.DENSENET121:
            return Classifier("densenet121.tv_in1k", [512, 128], 0.5, settings)
        case Network.VIT:
            return Classifier("vit_base_patch16_224.augreg_in21k", [], 0.1, settings)
        case Network.PAPER:
            trunk = PaperTrunk(settings.grid)
        case Network.MOBILE:
            trunk = MobileTrunk(settings.grid, settings.pretrained)
        case _:
            raise ValueError(f"{settings.network} is not built here, but read from its file")
    return MilNetwork(trunk, head_for(settings, trunk.features))
