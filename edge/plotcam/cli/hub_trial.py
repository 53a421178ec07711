"""`plotcam hub assign`, `log` and `forget`: what only the breeder knows about the trial."""

from datetime import time, timedelta
from enum import StrEnum
from typing import Annotated

import typer

from plotcam.cli.console import say
from plotcam.cli.hub_options import DataDir, Timezone, group, open_store, written_time
from plotcam.core.errors import PlotcamError

app = group()


class Entry(StrEnum):
    ASSIGNMENT = "assignment"
    EVENT = "event"


@app.command()
def assign(
    camera: str,
    data_dir: DataDir,
    plot: Annotated[str | None, typer.Argument(metavar="PLOT")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Default: from the start.")
    ] = None,
    taken_down: Annotated[
        bool, typer.Option("--taken-down", help="Instead of a plot: it counts for none.")
    ] = False,
    board: Annotated[
        str | None, typer.Option(help="Only this one of two Pis that share the name.")
    ] = None,
    timezone: Timezone = None,
) -> None:
    """Put a camera on a plot, past readings included. This wins over the camera's config."""
    from plotcam.hub.trial import assignments

    if taken_down == (plot is not None):
        raise PlotcamError("give either a plot or --taken-down")
    with open_store(data_dir, timezone, create=True) as store:
        at = written_time(store, since, "--since") if since else None
        say(f"Stored as assignment {assignments.assign(store, camera, plot, at, board)}")


@app.command()
def log(
    kind: Annotated[str, typer.Argument(help="irrigation, rain, exclude or note.")],
    start: Annotated[str, typer.Argument(help="A date, or a date and time.")],
    data_dir: DataDir,
    until: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="A date is included. Default for exclude: that day."),
    ] = None,
    plot: Annotated[str | None, typer.Option(help="Only this plot.")] = None,
    treatment: Annotated[str | None, typer.Option(help="Only this treatment.")] = None,
    amount_mm: float | None = None,
    note: str = "",
    timezone: Timezone = None,
) -> None:
    """Note irrigation or rain, or exclude a period from every trait."""
    from plotcam.hub.trial.events import EventKind, log_event

    if kind not in list(EventKind):
        raise PlotcamError(f"cannot log {kind!r}: choose from {', '.join(EventKind)}")
    with open_store(data_dir, timezone, create=True) as store:
        first = written_time(store, start, "START")
        end = written_time(store, until, "--until") if until else None
        if end is None and kind == EventKind.EXCLUDE:
            end = first.replace(hour=0, minute=0, second=0)
        if end and end.time() == time() and ":" not in (until or ""):
            end += timedelta(days=1)
        id = log_event(
            *(store, EventKind(kind), first, end),
            plot=plot,
            treatment=treatment,
            amount_mm=amount_mm,
            note=note,
        )
    say(f"Stored as event {id}")


@app.command()
def forget(
    entry: Entry, id: Annotated[int, typer.Argument(min=1, max=2**62)], data_dir: DataDir
) -> None:
    """Undo an assignment or an event. 'plotcam hub export assignments' or 'events' has the ids."""
    from plotcam.hub.trial.assignments import unassign
    from plotcam.hub.trial.events import remove_event

    with open_store(data_dir) as store:
        (unassign if entry == Entry.ASSIGNMENT else remove_event)(store, id)
