"""What a training run can be asked to do. Light enough for the command line to import."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Protocol, TypeVar

import msgspec

from plotcam.core.errors import PlotcamError
from plotcam.core.scales import WILT_SCALE, RaterScale
from plotcam.wilt.grid import PatchGrid

Item = TypeVar("Item")

AUTO = "auto"  # the device to train on: a GPU if there is one


class Source(msgspec.Struct, frozen=True):
    """Where the ratings are: a table, or a folder of class folders."""

    path: str
    frames: str | None = None  # the folder that a table's files are in, if not its own
    columns: dict[str, str] = {}  # the header of each column that is not found by itself
    sheet: str | None = None
    scale: RaterScale | None = None  # the raters', if the table's header does not state it
    name_pattern: str | None = None  # for plots and times, as `NamePattern` takes it

    def absolute(self) -> "Source":
        path, frames = Path(self.path).absolute(), self.frames and Path(self.frames).absolute()
        return msgspec.structs.replace(self, path=str(path), frames=str(frames) if frames else None)


class Network(StrEnum):
    BUNDLED = "bundled"  # its trunk comes finished and in int8, and only its head is fitted
    MOBILE = "mobile"
    PAPER = "paper"
    DENSENET121 = "densenet121"
    VIT = "vit"

    @property
    def is_mil(self) -> bool:
        return self not in (Network.DENSENET121, Network.VIT)


class Pooling(StrEnum):
    MEAN = "mean"
    MAX = "max"
    ATTENTION = "attention"


class SplitKind(StrEnum):
    PLOTS = "plots"
    FOLDS = "folds"
    EACH_PLOT = "each-plot"
    RANDOM = "random"


class SplitPlan(msgspec.Struct, frozen=True):
    kind: SplitKind = SplitKind.PLOTS
    test_plots: tuple[str, ...] = ()
    folds: int | None = None

    def __post_init__(self) -> None:
        if self.test_plots and self.kind is not SplitKind.PLOTS:
            raise PlotcamError(f"--test-plot does not go with --split {self.kind}")
        if self.folds and self.kind is not SplitKind.FOLDS:
            raise PlotcamError("--folds needs --split folds")


class Binary(msgspec.Struct, frozen=True):
    """Bags of the `positive` ratings against bags of the `negative` ones; the rest are unused."""

    positive: tuple[int, ...]
    negative: tuple[int, ...]

    def __post_init__(self) -> None:
        if shared := set(self.positive) & set(self.negative):
            raise PlotcamError(f"rating {min(shared)} cannot be both positive and negative")


class Settings(msgspec.Struct, frozen=True):
    """All that decides a run's result, apart from the data. None means the network's own."""

    network: Network = Network.BUNDLED
    pooling: Pooling = Pooling.MEAN
    grid: PatchGrid = PatchGrid()
    binary: Binary | None = None
    split: SplitPlan = SplitPlan()
    seeds: tuple[int, ...] = (0,)
    epochs: int | None = None
    learning_rate: float | None = None
    pretrained: bool = True

    @property
    def needs_own_trunk(self) -> bool:
        """Whether it asks for something that a bundled trunk, being finished, cannot give."""
        has_other_bags = self.pooling is not Pooling.MEAN or self.grid != PatchGrid() or self.binary
        trains_trunk = self.epochs or self.learning_rate or not self.pretrained
        return bool(has_other_bags or trains_trunk)

    @property
    def has_linear_head(self) -> bool:
        is_open_ended = self.network is not Network.PAPER and not self.binary
        return is_open_ended and self.pooling is Pooling.MEAN

    @property
    def scale(self) -> tuple[int, ...]:
        return (0, 1) if self.binary else WILT_SCALE

    @property
    def is_exportable(self) -> bool:
        return self.network.is_mil and not self.binary

    def check_exportable(self) -> None:
        if not self.is_exportable:
            raise PlotcamError(
                "only a 0-4 MIL network can be exported: "
                "binary models and baselines are for comparison"
            )


class Progress(Protocol):
    def __call__(
        self, items: Iterable[Item], label: str, total: int | None = None, /
    ) -> Iterable[Item]: ...


def no_progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    return items
