"""The pictures in a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from plotcam.train.wilt.results import Results
from plotcam.wilt.grid import PatchGrid

_DPI = 130
_MOST_LEGEND_ENTRIES = 10
_SWEEP_FIGURES = {"accuracy": "Exact", "within_one": "Within one", "rmse": "RMSE", "mae": "MAE"}


def draw_confusion(results: Results, path: Path) -> None:
    counts = np.mean([scored.agreement().confusion for scored in results.seeds], axis=0)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    figure, axes = _canvas(4.6, 4.4)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, f"{round(count, 1):g}", ha="center", va="center", color=colour)
    scale = results.seeds[0].scale
    axes.set(xticks=scale, yticks=scale, xlabel="Model", ylabel="Expert", title="Frames")
    figure.savefig(path, dpi=_DPI)


def draw_scores(results: Results, path: Path) -> None:
    scored = results.seeds[0]
    figure, axes = _canvas(5.6, 4.4)
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(scored.scores))
    axes.scatter(scored.ratings + jitter, scored.scores, s=9, alpha=0.4, linewidths=0)
    for rating in scored.scale:
        axes.fill_between(
            [rating - 0.5, rating + 0.5], rating - 0.5, rating + 0.5, color="0.9", zorder=0
        )
    axes.set(xticks=scored.scale, xlabel="Expert's rating", ylabel="Score")
    axes.set(ylim=(-0.1, scored.scale[-1] + 0.1), title="Scores in grey round to the rating")
    figure.savefig(path, dpi=_DPI)


def draw_losses(losses: Mapping[str, Sequence[float]], path: Path) -> None:
    figure, axes = _canvas(5.6, 4.4)
    for name, values in losses.items():
        axes.plot(range(1, len(values) + 1), values, marker=".", label=_plain(name))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Epoch", ylabel="Training loss", ylim=(0, None))
    if len(losses) <= _MOST_LEGEND_ENTRIES:
        axes.legend(frameon=False)
    figure.savefig(path, dpi=_DPI)


def draw_sweep(results: Mapping[PatchGrid, Results], path: Path) -> None:
    """Figure 7 of the paper, with a line for each overlap."""
    figure = Figure((10, 7), layout="constrained")
    panels = figure.subplots(2, 2).ravel()
    for axes, (name, title) in zip(panels, _SWEEP_FIGURES.items(), strict=True):
        for overlap in dict.fromkeys(grid.overlap for grid in results):
            points = {
                f"{grid.height}x{grid.width}": point
                for grid, result in results.items()
                if grid.overlap == overlap and (point := result.figure(name))
            }
            means, spreads = [p.mean for p in points.values()], [p.sd or 0 for p in points.values()]
            axes.errorbar(list(points), means, spreads, marker="o", label=f"{overlap:.0%}")
        axes.set(xlabel="Patch size", ylabel=title)
    panels[0].legend(title="Overlap", frameon=False)
    figure.savefig(path, dpi=_DPI)


def _canvas(width_in: float, height_in: float) -> tuple[Figure, Axes]:
    figure = Figure((width_in, height_in), layout="constrained")
    return figure, figure.subplots()


def _plain(text: str) -> str:
    """Matplotlib reads what lies between dollar signs as a formula."""
    return text.replace("$", r"\$")
