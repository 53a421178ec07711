"""Patch size against overlap: Table 6 and Figure 7 of the paper."""

import dataclasses
from collections.abc import Sequence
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


def sweep_grids(
    source: Source,
    settings: Settings,
    grids: Sequence[PatchGrid],
    folder: Path,
    context: RunContext,
) -> list[list[object]]:
    """A run for each grid, each resumable. Write the report, and return its rows of means."""
    data, results = dataset_for(source, settings, context), {}
    for grid in grids:
        run_folder = folder / f"{grid.height}x{grid.width}-{grid.overlap:g}"
        run = Run(
            source,
            data,
            replace(settings, grid=grid),
            dataclasses.replace(context, folder=run_folder),
        )
        results[grid] = run.validate()
    draw_sweep(results, folder / "sweep.png")
    rows = [_row(grid, result) for grid, result in results.items()]
    notes = " ".join(results[grids[0]].notes[:2])
    text = f"# Patch size and overlap\n\n{notes}\n\n{markdown_table(COLUMNS, rows)}\n\n"
    write_atomically(folder / "report.md", f"{text}![The table as lines](sweep.png)\n".encode())
    return [[getattr(cell, "mean", cell) for cell in row] for row in rows]


def _row(grid: PatchGrid, results: Results) -> list[object]:
    return [
        grid.overlap,
        f"{grid.height}x{grid.width}",
        grid.count,
        *map(results.figure, COLUMNS[3:]),
    ]
