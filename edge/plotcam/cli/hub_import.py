"""`plotcam hub import`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from plotcam.cli.console import say, with_progress
from plotcam.cli.hub_options import DataDir, Timezone, group, open_store, pairs
from plotcam.core.errors import PlotcamError

app = group("Take in a layout, a card, old frames or ratings.")

TableFile = Annotated[Path, typer.Argument(metavar="FILE", help="CSV or Excel.")]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME=HEADER", help="Name a column's header; repeatable."),
]
Sheet = Annotated[str | None, typer.Option(help="Which sheet of a workbook.")]
DayFirst = Annotated[
    bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2026.")
]
WithFrames = Annotated[
    bool, typer.Option("--frames/--no-frames", help="Keep the frames, to look at and to rate.")
]

_PROBLEMS_SHOWN = 20


@app.command()
def plots(
    file: TableFile,
    data_dir: DataDir,
    columns: Columns = None,
    sheet: Sheet = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop the plots that the file lacks.")
    ] = False,
) -> None:
    """The trial's layout: plot, and any of genotype, treatment, site, rep, block, row, column."""
    from plotcam.hub.trial.layout import import_layout_table, read_layout

    table = read_layout(file, pairs(columns, "--column"), sheet)
    with open_store(data_dir, create=True) as store:
        count = import_layout_table(store, table, replace)
    used = (f"{name}={table.header[at]}" for name, at in table.positions.items() if name != "alias")
    say(f"Imported {count:,} plots, with the columns {', '.join(used)}")


@app.command()
def card(
    path: Annotated[Path, typer.Argument(help="A mounted card, or a camera's data folder.")],
    data_dir: DataDir,
    with_frames: WithFrames = True,
) -> None:
    """A camera's own log. The card is only read. Exit 1 if part of it was unreadable."""
    from plotcam.hub.analysis.days import refresh_days
    from plotcam.hub.ingest.cards import import_card

    with open_store(data_dir, create=True) as store:
        report = import_card(store, path, with_frames=with_frames)
        refresh_days(store)
    tally = report.readings
    say(
        f"Imported {tally.new:,} readings and {report.frames:,} frames; "
        f"{tally.repeats:,} readings were known, and {tally.clashes:,} clash"
    )
    _finish(report.problems)


@app.command()
def frames(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Pictures, or folders.")],
    data_dir: DataDir,
    plot: Annotated[
        str | None, typer.Option(help="Default: from each file's name, or its folder's.")
    ] = None,
    timezone: Timezone = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model other than the bundled one.")
    ] = None,
    with_frames: WithFrames = True,
) -> None:
    """Score old frames, timed by their names or EXIF. Exit 1 if any could not be imported."""
    from plotcam.hub.analysis.days import refresh_days
    from plotcam.hub.ingest.folders import import_frames
    from plotcam.wilt import WiltModel

    kinds, problems = Counter[str](), []
    scorer = WiltModel.load(model)
    with open_store(data_dir, timezone, create=True) as store:
        outcomes = import_frames(store, paths, scorer, plot=plot, with_frames=with_frames)
        for outcome in with_progress(outcomes, "Scoring"):
            kinds[outcome.kind] += 1
            if outcome.problem:
                problems.append(outcome.problem)
        refresh_days(store)
    if not kinds:
        raise PlotcamError(f"there are no pictures in {', '.join(map(str, paths))}")
    say("Frames: " + ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common()))
    _finish(problems)


@app.command()
def ratings(
    file: TableFile,
    data_dir: DataDir,
    trait: Annotated[
        str | None, typer.Option(help="Default: the one with 'wilt' in its name.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="The time, or date and time, that it lacks.")
    ] = None,
    rater: Annotated[str | None, typer.Option(help="For rows that name nobody.")] = None,
    within_min: Annotated[
        int, typer.Option(min=1, max=720, help="How far in time a frame may be.")
    ] = 30,
    columns: Columns = None,
    sheet: Sheet = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
) -> None:
    """Wilt ratings, as Field Book exports them, each matched to the nearest frame in time."""
    from plotcam.hub.ingest.notebooks import import_ratings

    with open_store(data_dir, timezone) as store:
        matches = import_ratings(
            *(store, file, pairs(columns, "--column"), sheet),
            trait=trait,
            at=at,
            rater=rater,
            within_min=within_min,
            day_first=day_first,
        )
    say(f"Matched {matches.matched:,} ratings to frames; {len(matches.unmatched):,} have none")
    _finish(matches.unmatched, is_failure=not matches.matched)


@app.command()
def idc(
    file: TableFile,
    data_dir: DataDir,
    columns: Columns = None,
    sheet: Sheet = None,
    day_first: DayFirst = None,
) -> None:
    """Iron chlorosis ratings by plot, from 'plotcam idc' or given by eye."""
    from plotcam.hub.idc_ratings import import_idc_ratings

    with open_store(data_dir, create=True) as store:
        count = import_idc_ratings(store, file, pairs(columns, "--column"), sheet, day_first)
    say(f"Imported {count:,} IDC ratings")


def _finish(problems: list[str], is_failure: bool = True) -> None:
    for problem in problems[:_PROBLEMS_SHOWN]:
        say(f"plotcam: {problem}")
    if len(problems) > _PROBLEMS_SHOWN:
        say(f"plotcam: and {len(problems) - _PROBLEMS_SHOWN:,} more")
    if problems and is_failure:
        raise typer.Exit(1)
