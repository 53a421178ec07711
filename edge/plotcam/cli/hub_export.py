"""`plotcam hub export`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plotcam.cli.console import Format, FormatOption, print_rows, say
from plotcam.cli.hub_options import DataDir, group, open_store, pairs
from plotcam.core.errors import PlotcamError

if TYPE_CHECKING:
    from plotcam.hub.exports import ExportOptions
    from plotcam.hub.store import Store

app = group()

Day = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="A local day, included.")]


@app.command()
def export(
    what: Annotated[str, typer.Argument(metavar="WHAT")],
    data_dir: DataDir,
    out: Annotated[
        Path | None, typer.Option(help="A file instead of stdout; for dataset, a folder.")
    ] = None,
    form: FormatOption = Format.CSV,
    trait: Annotated[
        str, typer.Option(help="To rank on: midday_mean, p90 or hours_wilted.")
    ] = "midday_mean",
    model: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: the one that has scored most days.")
    ] = None,
    since: Day = None,
    until: Day = None,
    plot: Annotated[str | None, typer.Option(help="Only this plot's rows.")] = None,
    study_id: Annotated[str | None, typer.Option(help="For brapi: the studyDbId.")] = None,
    variable_id: Annotated[
        list[str] | None,
        typer.Option(metavar="TRAIT=ID", help="For brapi: a trait to send, and its DbId."),
    ] = None,
) -> None:
    """Write a table, as CSV on stdout, or another kind of file.

    \b
    Tables:  readings, plots, days, ranking, statgenhtp, fieldbook, cameras,
             assignments, events, ratings, idc, idc-ranking, clashes
    Others:  brapi (JSON), workbook (Excel), dataset (rated frames, to train on)
    """
    from plotcam.hub.exports import DOWNLOADS, ExportOptions

    what = what.lower()
    if what not in (known := [*DOWNLOADS, "dataset"]):
        raise PlotcamError(f"cannot export {what!r}: choose from {', '.join(known)}")
    options = ExportOptions(
        trait=trait,
        model=model,
        since=since.date() if since else None,
        until=until.date() if until else None,
        plot=plot,
        study_id=study_id,
        variable_ids=pairs(variable_id, "--variable-id"),
    )
    with open_store(data_dir) as store:
        if what == "dataset":
            _export_dataset(store, out or Path("dataset"))
            return
        with _stdout_to(out):
            _print(store, what, options, form)


def _print(store: "Store", what: str, options: "ExportOptions", form: Format) -> None:
    from plotcam.hub.exports import DOWNLOADS, TABLES, export_table
    from plotcam.hub.exports.results import ranking_notes

    if what in TABLES:
        print_rows(*export_table(store, what, options), form)
        for note in ranking_notes(store, what, options):
            say(note)
        return
    if what == "workbook" and sys.stdout.isatty():
        raise PlotcamError("a workbook is not text: give --out FILE.xlsx")
    for chunk in DOWNLOADS[what].chunks(store, options):
        sys.stdout.buffer.write(chunk.encode() if isinstance(chunk, str) else chunk)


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
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file, redirect_stdout(file):
            yield
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
