"""`plotcam hub import`."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from plotcam.cli.console import PATH, pairs, say, with_progress
from plotcam.cli.hub.options import data_dir_option, open_store, season_option, timezone_option
from plotcam.core.errors import PlotcamError

_PROBLEMS_SHOWN = 20

_columns_option = click.option(
    "--column", "columns", metavar="NAME=HEADER", multiple=True, help="Name a column's header."
)
_sheet_option = click.option("--sheet", help="Which sheet of a workbook.")
_day_first_option = click.option(
    "--day-first/--month-first", default=None, help="How to read a date such as 01/02/2026."
)
_frames_option = click.option(
    "--frames/--no-frames",
    "with_frames",
    default=True,
    help="Keep the frames, to look at and rate.",
)


@click.group("import")
def import_() -> None:
    """Take in a layout, a card, old frames or ratings."""


@import_.command()
@click.argument("file", type=PATH)
@data_dir_option
@_columns_option
@_sheet_option
@season_option
@click.option("--replace", is_flag=True, help="Drop the plots and values that the file lacks.")
@click.option(
    "--id-from-place", is_flag=True, help="For a file with no ids: call plots [REP-]ROW-COLUMN."
)
def plots(
    file: Path,
    data_dir: Path,
    columns: tuple[str, ...],
    sheet: str | None,
    season: str | None,
    replace: bool,
    id_from_place: bool,
) -> None:
    """The trial's layout: plot, and any of genotype, treatment, site, rep, block, row, column."""
    from plotcam.core.tables.read import MissingColumnError
    from plotcam.hub.imports.plots import import_layout_table, read_layout

    try:
        table = read_layout(file, pairs(columns, "--column"), sheet, id_from_place)
    except MissingColumnError as error:
        no_ids = "" if id_from_place else ", or if plots have no ids, give --id-from-place"
        raise PlotcamError(f"{error}. Name it with --column NAME=HEADER{no_ids}") from error
    with open_store(data_dir, season=season, create=True) as store:
        count, notes = import_layout_table(store, table, replace)
    used = (f"{name}={table.header[at]}" for name, at in table.positions.items() if name != "alias")
    say(f"Imported {count:,} plots, with the columns {', '.join(used)}")
    for note in notes:
        say(note)


@import_.command()
@click.argument("path", type=PATH)
@data_dir_option
@_frames_option
def card(path: Path, data_dir: Path, with_frames: bool) -> None:
    """A mounted card or a camera's data folder, which is only read. Exit 1 if it is damaged."""
    from plotcam.hub.imports.card import import_card

    with open_store(data_dir, create=True) as store:
        report = import_card(store, path, with_frames=with_frames)
    tally = report.readings
    say(
        f"Imported {tally.new:,} readings and {report.frames:,} frames; "
        f"{tally.repeats:,} readings were known, and {tally.clashes:,} clash"
    )
    _finish(report.problems)


@import_.command()
@click.argument("paths", type=PATH, nargs=-1, required=True)
@data_dir_option
@click.option("--plot", help="Default: from each file's name, or its folder's.")
@timezone_option
@click.option("--model", type=PATH, help="A model other than the bundled one.")
@_frames_option
def frames(
    paths: tuple[Path, ...],
    data_dir: Path,
    plot: str | None,
    timezone: str | None,
    model: Path | None,
    with_frames: bool,
) -> None:
    """Score old frames, timed by their names or EXIF. Exit 1 if any could not be imported."""
    from plotcam.hub.imports.frames import import_frames
    from plotcam.wilt import WiltModel

    kinds, problems = Counter[str](), []
    scorer = WiltModel.load(model)
    with open_store(data_dir, timezone, create=True) as store:
        outcomes = import_frames(store, paths, scorer, plot=plot, with_frames=with_frames)
        for outcome in with_progress(outcomes, "Scoring"):
            kinds[outcome.kind] += 1
            if outcome.problem:
                problems.append(outcome.problem)
    if not kinds:
        raise PlotcamError(f"there are no pictures in {', '.join(map(str, paths))}")
    say("Frames: " + ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common()))
    _finish(problems)


@import_.command()
@click.argument("file", type=PATH)
@data_dir_option
@click.option("--trait", help="Default: the one with 'wilt' in its name.")
@click.option("--at", metavar="TIME", help="The time, or the date and time, if the file lacks it.")
@click.option("--rater", help="For rows that name nobody.")
@click.option(
    "--within-min", type=click.IntRange(1, 720), default=30, help="How far in time a frame may be."
)
@_columns_option
@_sheet_option
@timezone_option
@_day_first_option
def ratings(
    file: Path, data_dir: Path, columns: tuple[str, ...], timezone: str | None, **options: Any
) -> None:
    """Wilt ratings, as Field Book exports them, each matched to the nearest frame in time."""
    from plotcam.hub.imports.ratings import import_ratings

    with open_store(data_dir, timezone) as store:
        matches = import_ratings(store, file, pairs(columns, "--column"), **options)
    say(f"Matched {matches.matched:,} ratings to frames; {len(matches.unmatched):,} have none")
    _finish(matches.unmatched, is_failure=not matches.matched)


@import_.command()
@click.argument("file", type=PATH)
@data_dir_option
@click.option("--trait", help="Default: the one with 'IDC' or 'chlorosis' in its name.")
@_columns_option
@_sheet_option
@season_option
@_day_first_option
def idc(
    file: Path, data_dir: Path, columns: tuple[str, ...], season: str | None, **options: Any
) -> None:
    """Iron chlorosis ratings by plot, from 'plotcam idc' or given by eye."""
    from plotcam.hub.imports.idc import import_idc_ratings

    with open_store(data_dir, season=season, create=True) as store:
        count = import_idc_ratings(store, file, pairs(columns, "--column"), **options)
    say(f"Imported {count:,} IDC ratings")


def _finish(problems: list[str], is_failure: bool = True) -> None:
    for problem in problems[:_PROBLEMS_SHOWN]:
        say(f"plotcam: {problem}")
    if len(problems) > _PROBLEMS_SHOWN:
        say(f"plotcam: and {len(problems) - _PROBLEMS_SHOWN:,} more")
    if problems and is_failure:
        raise SystemExit(1)
