"""The options that the wilt commands of `plotcam train` share, and what they stand for."""

import re
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click
from msgspec.structs import replace

from plotcam.cli.console import PATH, from_name_option, pairs, scale_option
from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import NamePattern
from plotcam.core.scales import RaterScale
from plotcam.train.wilt.options import (
    AUTO,
    Binary,
    Network,
    Pooling,
    Settings,
    Source,
    SplitKind,
    SplitPlan,
)
from plotcam.wilt.grid import PatchGrid

Command = TypeVar("Command", bound=Callable[..., None])


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


def _choice(name: str, default: StrEnum, meaning: str) -> Callable[[Any], Any]:
    kind = type(default)
    return click.option(
        name,
        type=click.Choice([member.value for member in kind], case_sensitive=False),
        default=default.value,
        callback=lambda context, option, value: kind(value),
        help=meaning,
    )


source_options = _together(
    click.option("--frames", type=PATH, help="Where the files are. Default: beside the table."),
    click.option("--column", multiple=True, metavar="NAME=HEADER", help="Name a column's header."),
    click.option("--sheet", metavar="NAME", help="Of a workbook."),
    scale_option,
    from_name_option,
)
training_options = _together(
    click.option(
        "--network",
        type=click.Choice([network.value for network in Network], case_sensitive=False),
        help=f"Default: {Settings().network}, or {Network.MOBILE} if the options need a new trunk.",
    ),
    _choice("--pooling", Pooling.MEAN, "Of the patches' scores."),
    _choice("--split", SplitKind.PLOTS, "What is held out."),
    click.option(
        "--test-plot", multiple=True, help="Hold this plot out. Default: the most varied fifth."
    ),
    click.option("--folds", type=click.IntRange(2), help="Default: the fold column, or else 5."),
    click.option("--epochs", type=click.IntRange(0), help="Default: the network's own."),
    click.option(
        "--learning-rate", type=click.FloatRange(0, min_open=True), help="Default: its own."
    ),
    click.option("--pretrained/--no-pretrained", default=True, help="Start from ImageNet weights."),
    click.option("--seed", type=click.IntRange(0, 2**31), default=0, help="The first seed."),
    click.option(
        "--seeds", type=click.IntRange(1, 100), default=1, help="Repeat, for a mean and a spread."
    ),
)
device_option = click.option(
    "--device",
    metavar="auto|cpu|cuda[:N]",
    default=AUTO,
    callback=lambda context, option, name: _checked_device(name),
    help="What torch runs on. Default: a GPU, if there is one.",
)
credit_option = click.option("--credit", help="What the data are, for the model's card.")


def source_of(
    labels: Path,
    frames: Path | None,
    column: Sequence[str],
    sheet: str | None,
    scale: RaterScale | None,
    pattern: NamePattern | None,
) -> Source:
    folder, headers = str(frames) if frames else None, pairs(column, "--column")
    return Source(str(labels), folder, headers, sheet, scale, str(pattern) if pattern else None)


def settings_of(
    network: str | None,
    split: SplitKind,
    test_plot: tuple[str, ...],
    folds: int | None,
    seed: int,
    seeds: int,
    **others: Any,
) -> Settings:
    """From the values of `training_options`, and any other fields of the settings."""
    plan = SplitPlan(split, test_plot, folds)
    settings = Settings(split=plan, seeds=tuple(range(seed, seed + seeds)), **others)
    default = Network.MOBILE if settings.needs_own_trunk else settings.network
    settings = replace(settings, network=Network(network or default))
    if settings.network is Network.BUNDLED and settings.needs_own_trunk:
        raise PlotcamError(
            f"the trunk of {network} is finished, and only its head is fitted. For epochs, other "
            f"patches, other pooling, binary bags or random weights, use --network {Network.MOBILE}"
        )
    return settings


def _checked_device(name: str) -> str:
    if not re.fullmatch(rf"{AUTO}|cpu|cuda(:\d+)?", name.lower()):
        raise PlotcamError(f"--device takes {AUTO}, cpu, cuda or cuda:N, not {name}")
    return name.lower()


def grid_of(patch: str, overlap: float) -> PatchGrid:
    if not (sides := re.fullmatch(r"(\d+)[xX](\d+)", patch)):
        raise PlotcamError(f"--patch takes height x width, such as 80x120, not {patch}")
    return PatchGrid(int(sides[1]), int(sides[2]), overlap)


def binary_of(positive: str | None, negative: str | None) -> Binary | None:
    if not (positive or negative):
        return None
    sides = [positive or "", negative or ""]
    if not all(re.fullmatch(r"[0-4](, ?[0-4])*", text) for text in sides):
        raise PlotcamError("binary bags need --positive and --negative, each like 4 or 4,3")
    return Binary(*(tuple(map(int, text.split(","))) for text in sides))


def check_writable(out: Path, labels: Path) -> None:
    """Before the training, not after it."""
    if out.is_dir() or not out.parent.is_dir():
        raise PlotcamError(f"cannot write {out}: --out must be a file in a folder that exists")
    if out.resolve() == labels.resolve():
        raise PlotcamError(f"--out would replace your ratings in {labels}: name another file")
