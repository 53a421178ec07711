"""Patch size against overlap: Table 6 and Figure 7 of the paper."""

import dataclasses
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from plotcam.core.files import write_atomically
from plotcam.train.wilt.figures import draw_sweep
from plotcam.train.wilt.options import Settings, Source
from plotcam.train.wilt.report import markdown_table
from plotcam.train.wilt.results import Results
from plotcam.train.wilt.run import Run, RunContext, dataset_for
from plotcam.wilt.grid import PatchGrid

COLUMNS = ("overlap", "patch", "patches", "accuracy", "within_one", "rmse", "mae")

_SAME_AT_EVERY_GRID = (
    "With mean pooling, mobile's score is the mean over the whole frame at any patch size, so one "
    "run stands for all. Patches matter with --pooling max or attention, or --network paper."
)


def sweep_grids(
    source: Source,
    settings: Settings,
    grids: Sequence[PatchGrid],
    folder: Path,
    context: RunContext,
) -> tuple[list[list[object]], list[str]]:
    """A run for each grid, each resumable. Write the report, and return its means and notes."""
    data = dataset_for(source, settings, context)

    @cache
    def results_at(grid: PatchGrid) -> Results:
        run_folder = folder / f"{grid.height}x{grid.width}-{grid.overlap:g}"
        own_context = dataclasses.replace(context, folder=run_folder)
        return Run(source, data, replace(settings, grid=grid), own_context).validate()

    is_flat = settings.has_linear_head
    results = {grid: results_at(grids[0] if is_flat else grid) for grid in grids}
    draw_sweep(results, folder / "sweep.png")
    rows = [_row(grid, result) for grid, result in results.items()]
    notes = [*results[grids[0]].notes[:2], *([_SAME_AT_EVERY_GRID] if is_flat else [])]
    text = f"# Patch size and overlap\n\n{' '.join(notes)}\n\n{markdown_table(COLUMNS, rows)}\n\n"
    write_atomically(folder / "report.md", f"{text}![The table as lines](sweep.png)\n".encode())
    return [[getattr(cell, "mean", cell) for cell in row] for row in rows], notes


def _row(grid: PatchGrid, results: Results) -> list[object]:
    return [
        grid.overlap,
        f"{grid.height}x{grid.width}",
        grid.count,
        *map(results.figure, COLUMNS[3:]),
    ]
