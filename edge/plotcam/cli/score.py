"""`plotcam score`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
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
from plotcam.core.filenames import NamePattern, printable, unmatched_note
from plotcam.core.quality import OK, Reason
from plotcam.core.tables.write import Row
from plotcam.wilt.bundled import MODEL_CHOICES

if TYPE_CHECKING:
    from plotcam.wilt.batch import ScoredFile

COLUMNS = (
    "file", "wilt", "rating", "quality", "wilt_low", "wilt_high",
    "cover_pct", "gcc", "plot", "taken_at", "model",
)  # fmt: skip


@click.command()
@click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
@format_option
@click.option("--model", metavar=MODEL_CHOICES, help="The default is the bundled one.")
@click.option("--heatmaps", type=PATH, metavar="DIR", help="Write each scored picture's heat map.")
@click.option("--attention", type=PATH, metavar="DIR", help="Write its attention map.")
@click.option(
    "--region",
    metavar="LEFT,TOP,RIGHT,BOTTOM",
    help="Rate only this part, as fractions of the frame.",
)
@from_name_option
@click.option("--patches", is_flag=True, help="Add a column with the grid of patch scores.")
@click.option(
    "--jobs", type=click.IntRange(1, 64), help="Pictures at a time; one per core if unset."
)
def score(
    paths: tuple[Path, ...],
    form: Format,
    model: str | None,
    heatmaps: Path | None,
    attention: Path | None,
    region: str | None,
    pattern: NamePattern | None,
    patches: bool,
    jobs: int | None,
) -> None:
    """Rate wilt from 0 to 4 in pictures, or in folders of them.

    A spoilt picture gets the reason in `quality`, and no score. The exit status is 1 if any file
    could not be read.
    """
    import cv2

    from plotcam.cli.region import region_of
    from plotcam.core.images import find_pictures
    from plotcam.wilt import WiltModel
    from plotcam.wilt.batch import score_files

    cv2.setNumThreads(1)
    part = region_of(region)
    if not any(find_pictures(paths, _say_nothing)):
        raise PlotcamError(f"there are no pictures in {', '.join(map(str, paths))}")
    if pattern and (note := unmatched_note(pattern, find_pictures(paths, _say_nothing))):
        say(note)
    scorer = WiltModel.load(model)
    total = sum(1 for _ in find_pictures(paths, _say_nothing)) if sys.stderr.isatty() else None
    scored = score_files(
        paths,
        scorer,
        region=part,
        heat_maps=heatmaps,
        attention_maps=attention,
        pattern=pattern,
        workers=jobs,
    )
    qualities: Counter[str] = Counter()
    rows = _rows(with_progress(scored, "Scoring", total), scorer.id, patches, qualities)
    print_rows((*COLUMNS, "patches") if patches else COLUMNS, rows, form)
    if set(qualities) != {OK}:
        say(", ".join(f"{count:,} {quality}" for quality, count in qualities.most_common()))
    sys.exit(1 if qualities[Reason.UNREADABLE] else 0)


def _say_nothing(_: str) -> None:
    """A folder that is passed over is named once, when the pictures are scored."""


def _rows(
    files: Iterable["ScoredFile"], model_id: str, with_patches: bool, qualities: Counter[str]
) -> Iterator[Row]:
    for path, (quality, score, cover_pct, gcc), plot, taken_at, error in files:
        qualities[quality] += 1
        if error:
            say(f"plotcam: {error}")
        row = (
            printable(path),
            score and score.wilt,
            score and score.rating,
            quality,
            score and score.low,
            score and score.high,
            cover_pct,
            gcc,
            plot,
            taken_at,
            score and model_id,
        )
        yield (
            (*row, score and score.patches.astype(float).round(2).tolist()) if with_patches else row
        )
