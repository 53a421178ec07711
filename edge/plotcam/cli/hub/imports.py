"""`plotcam hub import` and `plotcam hub undo`."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plotcam.cli.console import PATH, from_name_option, pairs, say, scale_option
from plotcam.cli.hub.options import (
    data_dir_option,
    open_store,
    place_options,
    season_option,
    timezone_option,
)
from plotcam.cli.hub.rescoring import import_card_and_settle, import_frames_and_settle
from plotcam.cli.views import views_option
from plotcam.core.errors import PlotcamError
from plotcam.wilt.bundled import MODEL_CHOICES

if TYPE_CHECKING:
    from plotcam.hub.imports.receipt import Receipt

dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Print the receipt, and change nothing."
)
_columns_option = click.option(
    "--column",
    "overrides",
    metavar="NAME=HEADER",
    multiple=True,
    callback=lambda _, __, texts: pairs(texts, "--column"),
    help="Name a column's header.",
)
_sheet_option = click.option("--sheet", help="Which sheet of a workbook.")
_day_first_option = click.option(
    "--day-first/--month-first", default=None, help="How to read a date such as 01/02/2026."
)
_rater_option = click.option("--rater", help="For rows that name nobody.")
_replace_option = click.option(
    "--replace", "intent", flag_value="replace", help="The file mends an earlier one."
)
_add_option = click.option(
    "--add", "intent", flag_value="add", help="Its ratings count beside any earlier ones."
)
_frames_option = click.option(
    "--frames/--no-frames",
    "with_frames",
    default=True,
    help="Keep the frames, to look at and rate.",
)


@click.group("import")
def import_() -> None:
    """Take in a layout, card, frames, ratings or weather. 'plotcam hub undo' takes it back."""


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
@dry_run_option
def plots(**options: Any) -> None:
    """The trial's layout: plot, and any of genotype, treatment, site, rep, block, row, column."""
    from plotcam.core.tables.read import MissingColumnError
    from plotcam.hub.imports.plots import import_layout

    try:
        run_import(import_layout, **options)
    except MissingColumnError as error:
        no_ids = ", or if plots have no ids, give --id-from-place" * (not options["id_from_place"])
        raise PlotcamError(f"{error}. Name it with --column NAME=HEADER{no_ids}") from error


@import_.command()
@click.argument("path", type=PATH)
@data_dir_option
@_frames_option
@dry_run_option
def card(**options: Any) -> None:
    """A mounted card or a camera's data folder, which is only read. Exit 1 if it is damaged."""
    run_import(import_card_and_settle, **options)


@import_.command()
@click.argument("paths", type=PATH, nargs=-1, required=True)
@data_dir_option
@click.option("--plot", help="Default: from each file's name, or its folder's.")
@views_option
@from_name_option
@timezone_option
@place_options
@click.option("--model", metavar=MODEL_CHOICES, help="Default: the one that the field runs.")
@_frames_option
@dry_run_option
def frames(model: str | None, **options: Any) -> None:
    """Score old frames, timed by their names or EXIF. Exit 1 if any could not be imported."""
    run_import(import_frames_and_settle, choice=model, **options)


@import_.command()
@click.argument("file", type=PATH)
@data_dir_option
@click.option("--trait", help="Default: the one with 'wilt' in its name.")
@click.option("--at", metavar="TIME", help="The time, or the date and time, if the file lacks it.")
@scale_option
@_rater_option
@_replace_option
@_add_option
@click.option(
    "--within-min", type=click.IntRange(1, 720), default=30, help="How far in time a frame may be."
)
@_columns_option
@_sheet_option
@timezone_option
@_day_first_option
@dry_run_option
def ratings(**options: Any) -> None:
    """Wilt ratings, as Field Book exports them, each matched to the nearest frame in time."""
    from plotcam.hub.imports.ratings import import_ratings

    run_import(import_ratings, create=False, **options)


@import_.command()
@click.argument("file", type=PATH)
@data_dir_option
@click.option("--trait", help="Default: the one with 'IDC' or 'chlorosis' in its name.")
@click.option("--at", metavar="DATE", help="The day of the ratings, if the file lacks it.")
@scale_option
@_rater_option
@_replace_option
@_add_option
@_columns_option
@_sheet_option
@season_option
@timezone_option
@_day_first_option
@dry_run_option
def idc(**options: Any) -> None:
    """Iron chlorosis ratings by plot, from 'plotcam idc' or given by eye."""
    from plotcam.hub.imports.idc import import_idc_ratings

    run_import(import_idc_ratings, **options)


@import_.command()
@click.argument("file", type=PATH)
@data_dir_option
@click.option(
    "--timezone",
    metavar="ZONE",
    help="Of the file's clock, if it does not say: America/New_York, or UTC-05:00 all year.",
)
@click.option(
    "--column",
    "overrides",
    metavar="NAME=HEADER[:UNIT]",
    multiple=True,
    callback=lambda _, __, texts: pairs(texts, "--column"),
    help="Name a column, as in 'air_c=Temp Out:degF'. With 'none' for a header, leave it out.",
)
@click.option(
    "--date-order",
    type=click.Choice(["ymd", "dmy", "mdy"]),
    help="For dates such as 01/02/26, if the rows do not show it.",
)
@_sheet_option
@dry_run_option
def weather(**options: Any) -> None:
    """A logger's or a weather service's file: TOA5, HOBO, Open-Meteo, ASOS, POWER or a table."""
    from plotcam.hub.imports.weather import import_weather

    run_import(import_weather, **options)


@click.command()
@click.argument("number", type=click.IntRange(1, 2**62), required=False)
@data_dir_option
@dry_run_option
def undo(number: int | None, data_dir: Path, dry_run: bool) -> None:
    """Take back the latest import, season start or join, or the one with that NUMBER."""
    from plotcam.hub.imports.undo import undo_import

    with open_store(data_dir) as store:
        receipt = undo_import(store, number, dry_run=dry_run)
    done = "Dry run: this would undo" if dry_run else "Undid"
    say(f"{done} import {receipt.id}, of {receipt.kind} from {receipt.source}")
    _say_lines(receipt.lines())


def run_import(
    importer: Callable[..., "Receipt"],
    data_dir: Path,
    dry_run: bool,
    timezone: str | None = None,
    season: str | None = None,
    create: bool = True,
    **arguments: Any,
) -> None:
    """Call an importer with the store, its terms and the command's other options, by name."""
    from plotcam.hub.imports.batch import Terms

    terms = Terms(dry_run=dry_run, timezone=timezone, season=season)
    with ExitStack() as stack:
        if dry_run and create and not data_dir.exists():  # it must not start a hub either
            data_dir = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store = stack.enter_context(open_store(data_dir, create=create))
        receipt = importer(store, terms=terms, **arguments)
    heading = "Dry run, with nothing stored" if dry_run else f"Import {receipt.id}"
    say(f"{heading}: {receipt.kind} from {receipt.source}")
    _say_lines(receipt.lines())
    if receipt.overwritten and not dry_run:
        say(f"To take it back: plotcam hub undo {receipt.id}")
    if receipt.has_failed:
        raise SystemExit(1)


def _say_lines(lines: Iterable[tuple[str, str]]) -> None:
    for label, text in lines:
        say(f"  {label:<12} {text}")
