"""`plotcam hub export`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plotcam.cli.console import PATH, Format, pairs, print_rows, say
from plotcam.cli.hub.options import data_dir_option, open_store, ranking_options, season_option
from plotcam.core.errors import PlotcamError

if TYPE_CHECKING:
    from plotcam.hub.db.store import Store
    from plotcam.hub.exports import ExportOptions

# All of its columns would not fit a terminal, and the notes below the table say most of the rest.
_RANKING_ON_SCREEN = (
    "rank", "genotype", "estimate", "low", "high", "plots", "raw_mean", "treatment", "heritability"
)  # fmt: skip


@click.command()
@click.argument("what")
@data_dir_option
@click.option("--out", type=PATH, help="A file instead of stdout; for dataset, a folder.")
@click.option("--format", "form", type=click.Choice(Format, case_sensitive=False), default="csv")
@season_option
@ranking_options
@click.option("--plot", help="Only this plot's rows.")
@click.option("--study-id", help="For brapi: the studyDbId.")
@click.option(
    "--variable-id",
    metavar="TRAIT=ID",
    multiple=True,
    help="For brapi: a trait to send, and its DbId.",
)
def export(
    what: str,
    data_dir: Path,
    out: Path | None,
    form: Format,
    season: str | None,
    variable_id: tuple[str, ...],
    **others: Any,
) -> None:
    """Write a table, as CSV on stdout, or another kind of file.

    \b
    Tables:  readings, plots, days, season, ranking, statgenhtp, fieldbook,
             cameras, assignments, events, weather, ratings, idc, idc-ranking,
             imports, clashes
    Behind a ranking:  left-out, plot-values, variances, contrasts
    Others:  brapi (JSON), workbook (Excel), dataset (rated frames, to train on)
    """
    from plotcam.hub.exports import DOWNLOADS, ExportOptions
    from plotcam.hub.trial.seasons import in_season_until

    what = what.lower()
    if what not in (known := [*DOWNLOADS, "dataset"]):
        raise PlotcamError(f"cannot export {what!r}: choose from {', '.join(known)}")
    options = ExportOptions(variable_ids=pairs(variable_id, "--variable-id"), **others)
    with open_store(data_dir, season=season) as opened:
        store = in_season_until(opened, options.until)
        if what == "dataset":
            _export_dataset(store, out or Path("dataset"))
            return
        with _stdout_to(out):
            _print(store, what, options, form)


def _print(store: "Store", what: str, options: "ExportOptions", form: Format) -> None:
    from plotcam.hub.exports import DOWNLOADS, RANKINGS, TABLES, export_table, notes_on

    if what in RANKINGS and form is Format.TABLE:
        columns, rows = export_table(store, what, options)
        shown = itemgetter(*map(columns.index, _RANKING_ON_SCREEN))
        print_rows(_RANKING_ON_SCREEN, map(shown, rows), form)
    elif what in TABLES:
        print_rows(*export_table(store, what, options), form)
    elif what == "workbook" and sys.stdout.isatty():
        raise PlotcamError("a workbook is not text: give --out FILE.xlsx")
    else:
        for chunk in DOWNLOADS[what].chunks(store, options):
            sys.stdout.buffer.write(chunk.encode() if isinstance(chunk, str) else chunk)
    for note in notes_on(store, what, options):
        say(note)


def _export_dataset(store: "Store", folder: Path) -> None:
    from plotcam.hub.exports.dataset import LABELS_NAME, rated_frames_not_held, write_dataset

    if lacking := rated_frames_not_held(store):
        say(f"{lacking:,} rated frames are left out: their cameras have not sent them.")
    say(f"Wrote {write_dataset(store, folder):,} frames and {folder / LABELS_NAME}")


@contextmanager
def _stdout_to(path: Path | None) -> Iterator[None]:
    """A failed export leaves the file as it was."""
    if path is None:
        yield
        return
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with _printing_to(path):
            yield
        return
    path = path.resolve()
    partial = path.with_name(f".{path.name}.partial")
    try:
        with _printing_to(partial):
            yield
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _printing_to(path: Path) -> Iterator[None]:
    with path.open("w", encoding="utf-8", newline="") as file, redirect_stdout(file):
        yield
