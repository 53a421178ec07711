"""`plotcam idc`."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from plotcam.cli.console import (
    PATH,
    Format,
    format_option,
    from_name_option,
    print_rows,
    say,
    with_progress,
)
from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import NamePattern, parse_name, printable, unmatched_note
from plotcam.core.tables.write import Row

if TYPE_CHECKING:
    from plotcam.core.images import DrawingFolder
    from plotcam.idc import Result

COLUMNS = (
    "file", "yellow_pct", "brown_pct", "rating", "quality", "hue_deg",
    "plot", "taken_at", "calibrated", "model", "detail",
    "score", "rating_low", "rating_high", "anchor", "stretch",
)  # fmt: skip
# Programs rely on the order above. A reader needs the range beside the rating, and the prose last.
_TABLE_COLUMNS = (
    "file", "rating", "rating_low", "rating_high", "score", "quality", "anchor", "stretch",
    "yellow_pct", "brown_pct", "hue_deg", "plot", "taken_at", "calibrated", "model", "detail",
)  # fmt: skip


@click.command()
@click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
@format_option
@click.option("--model", type=PATH, metavar="FILE", help="A model other than the bundled one.")
@click.option("--healthy", multiple=True, metavar="PLOT", help="A plot or photo with no chlorosis.")
@click.option("--true-colour", is_flag=True, help="Take photos that no chart corrects as they are.")
@click.option("--overlays", type=PATH, metavar="DIR", help="Write each photo as it was measured.")
@click.option("--graph", type=PATH, metavar="FILE.svg", help="Draw them on the canopy graph.")
@from_name_option
@click.option("--jobs", type=click.IntRange(1, 64), help="Photos at a time; one per core if unset.")
def idc(
    paths: tuple[Path, ...],
    form: Format,
    model: Path | None,
    healthy: tuple[str, ...],
    true_colour: bool,
    overlays: Path | None,
    graph: Path | None,
    pattern: NamePattern | None,
    jobs: int | None,
) -> None:
    """Rate iron deficiency chlorosis from 1 to 5 in photos, or in folders of them.

    Give a whole walk at once: its ground shows each photo's colour cast. The walk is anchored on a
    ColorChecker, else on a --healthy plot, else on its own middle. Rank plots on `score`. A bad
    photo gets the reason in `quality`, and no rating. The exit status is 1 if any file could not
    be read.
    """
    if healthy and true_colour:
        raise PlotcamError("--healthy corrects colours and --true-colour keeps them: choose one")
    if graph and graph.suffix.lower() != ".svg":  # '--graph *.jpg' would overwrite a photo
        raise PlotcamError(f"--graph must name an .svg file, not {graph}")
    import cv2

    from plotcam.core.images import DrawingFolder, find_pictures
    from plotcam.idc import Anchor, IdcModel, Mark, Quality, canopy_graph_svg, rate_photos

    cv2.setNumThreads(1)
    photos = list(dict.fromkeys(find_pictures(paths)))
    if not photos:
        raise PlotcamError(f"there are no photos in {', '.join(map(str, paths))}")
    if note := unmatched_note(pattern, photos):
        say(note)
    idc_model = IdcModel.load(model)
    save = partial(_save_overlay, DrawingFolder(overlays, "overlay", paths)) if overlays else None
    healthy_photos = {photo for name in healthy for photo in _photos_called(name, photos, pattern)}
    rated = rate_photos(
        photos,
        idc_model,
        healthy=healthy_photos,
        true_colour=true_colour,
        pattern=pattern,
        on_open=partial(with_progress, label="Reading", total=len(photos)),
        on_result=save,
        workers=jobs,
    )
    results = dict(with_progress(rated, "Rating", len(photos)))

    columns = _TABLE_COLUMNS if form is Format.TABLE else COLUMNS
    in_order = itemgetter(*map(COLUMNS.index, columns))
    rows = (in_order(_row(path, results[path], idc_model.id, pattern)) for path in photos)
    print_rows(columns, rows, form)
    _summarise(results)
    if healthy and not any(result.anchor is Anchor.HEALTHY for result in results.values()):
        say(
            "--healthy anchored no photo: a chart comes first, and it takes a green plant on "
            "ground like the walk's"
        )
    if graph:
        marks = (
            Mark(result.shares, result.rating, printable(path.name))
            for path, result in results.items()
            if result.shares and result.rating
        )
        graph.parent.mkdir(parents=True, exist_ok=True)
        graph.write_text(canopy_graph_svg(idc_model, marks), encoding="utf-8")
    sys.exit(1 if any(r.quality is Quality.UNREADABLE for r in results.values()) else 0)


def _photos_called(name: str, photos: Sequence[Path], pattern: NamePattern | None) -> list[Path]:
    """By plot, by file name with or without its ending, or by path."""
    path = Path(name).resolve()
    called = [
        photo
        for photo in photos
        if name in (photo.name, photo.stem, _plot_of(photo, pattern)) or photo.resolve() == path
    ]
    # Only failing that, by how names start: 5-27.jpg may be another plot than 5.jpg.
    called = called or [photo for photo in photos if _plot_of(photo, pattern, [name]) == name]
    if not called:
        raise PlotcamError(f"--healthy {name}: no photo is of that plot, or has that name")
    return called


def _plot_of(
    path: Path, pattern: NamePattern | None, known_plots: Sequence[str] = ()
) -> str | None:
    from plotcam.core.images import exif_plot

    stated = pattern and pattern.stated(path).plot
    return stated or exif_plot(path) or parse_name(path, known_plots).plot


def _summarise(results: Mapping[Path, "Result"]) -> None:
    from plotcam.idc import Anchor, Quality
    from plotcam.idc.anchors import anchors_summary

    for path, result in results.items():
        if result.quality is Quality.UNREADABLE:
            say(f"plotcam: {printable(path)}: {result.detail}")
    qualities = Counter(result.quality for result in results.values())
    if set(qualities) != {Quality.OK}:
        say(", ".join(f"{count:,} {quality}" for quality, count in qualities.most_common()))
    rated = [result for result in results.values() if result.rating]
    if summary := anchors_summary(result.anchor for result in rated):
        say(summary)
    if unanchored := sum(result.anchor in (Anchor.WALK, Anchor.NONE) for result in rated):
        say(f"{unanchored:,} rated with no colour chart: shoot one, or name a --healthy plot")
    if len({result.stretch for result in rated}) > 1:
        say("Casts may differ between stretches: compare scores within one, or let the hub rank")
    if stale := sum(1 for r in rated if r.calibrated and r.balance and r.balance.notice):
        say(f"{stale:,} rated with a stale chart: see the detail column")
    if doubtful := sum(result.rating_low != result.rating_high for result in rated):
        say(f"{doubtful:,} of {len(rated):,} ratings are in doubt: see rating_low and rating_high")


def _row(path: Path, result: "Result", model_id: str, pattern: NamePattern | None) -> Row:
    plot = _plot_of(path, pattern)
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
        result.score,
        result.rating_low,
        result.rating_high,
        result.anchor.value if result.rating and result.anchor else None,
        result.rating and result.stretch,
    )


def _save_overlay(folder: "DrawingFolder", path: Path, result: "Result") -> None:
    if (overlay := result.overlay()) is not None:
        folder.save(path, overlay)
