"""`plotcam idc`."""

import os
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plotcam.cli.console import Format, FormatOption, print_rows, say, with_progress
from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import parse_name, printable
from plotcam.core.output import Row

if TYPE_CHECKING:
    from plotcam.core.images import DrawingFolder
    from plotcam.idc import Result

app = typer.Typer(add_completion=False, rich_markup_mode=None)

COLUMNS = (
    *("file", "yellow_pct", "brown_pct", "rating", "quality", "hue_deg"),
    *("plot", "taken_at", "calibrated", "model", "detail"),
)


@app.command()
def idc(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders to search.")
    ],
    form: FormatOption = Format.TABLE,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model other than the bundled one.")
    ] = None,
    overlays: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each photo as the rating saw it.")
    ] = None,
    graph: Annotated[
        Path | None, typer.Option(metavar="FILE.svg", help="Draw the photos on the canopy graph.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=64, help="Photos at a time. Default: one per core.")
    ] = None,
) -> None:
    """Rate iron deficiency chlorosis from 1 to 5. A bad photo gets the reason, and no rating.

    A photo of a ColorChecker corrects the colours of those taken after it. The exit status is 1 if
    any file could not be read.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # one photo per core is faster
    import cv2

    from plotcam.core.images import DrawingFolder, find_pictures
    from plotcam.idc import IdcModel, Mark, Quality, canopy_graph_svg, rate_photos

    cv2.setNumThreads(1)
    photos = list(dict.fromkeys(find_pictures(paths)))
    if not photos:
        raise PlotcamError(f"there are no photos in {', '.join(map(str, paths))}")
    rater = IdcModel.load(model)
    save = partial(_save_overlay, DrawingFolder(overlays, "overlay", paths)) if overlays else None
    rated = rate_photos(photos, rater, on_result=save, workers=jobs)
    results = dict(with_progress(rated, "Rating", len(photos)))

    print_rows(COLUMNS, (_row(path, results[path], rater.id) for path in photos), form)
    for path in photos:
        if results[path].quality is Quality.UNREADABLE:
            say(f"plotcam: {printable(path)}: {results[path].detail}")
    qualities = Counter(result.quality for result in results.values())
    if set(qualities) != {Quality.OK}:
        say(", ".join(f"{count:,} {quality}" for quality, count in qualities.most_common()))
    notices = sum(1 for result in results.values() if result.rating and result.detail)
    if notices:
        say(f"{notices:,} rated with a stale chart or none: see the detail column")
    if graph:
        marks = (
            Mark(result.shares, result.rating, printable(path.name))
            for path, result in results.items()
            if result.shares and result.rating
        )
        graph.parent.mkdir(parents=True, exist_ok=True)
        graph.write_text(canopy_graph_svg(rater, marks), encoding="utf-8")
    raise typer.Exit(1 if qualities[Quality.UNREADABLE] else 0)


def _row(path: Path, result: "Result", model_id: str) -> Row:
    from plotcam.core.images import exif_plot

    plot = exif_plot(path) or parse_name(path).plot
    return (
        printable(path),
        result.yellow_pct,
        result.brown_pct,
        result.rating,
        result.quality.value,
        result.hue_deg,
        plot and printable(plot),
        result.taken_at,
        result.calibrated,
        result.rating and model_id,
        result.detail,
    )


def _save_overlay(folder: "DrawingFolder", path: Path, result: "Result") -> None:
    if (overlay := result.overlay()) is not None:
        folder.save(path, overlay)
