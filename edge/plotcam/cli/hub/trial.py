"""`plotcam hub assign`, `log` and `forget`: what only the breeder knows about the trial."""

from datetime import date, time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plotcam.cli.console import say
from plotcam.cli.hub.options import (
    data_dir_option,
    force_date_option,
    open_store,
    season_option,
    timezone_option,
    written_time,
)
from plotcam.core.errors import PlotcamError

if TYPE_CHECKING:
    from plotcam.hub.trial.entries import Entered


@click.command()
@click.argument("camera")
@click.argument("plot", required=False)
@data_dir_option
@click.option("--since", metavar="TIME", help="Default: the season's start; now if taken down.")
@click.option("--taken-down", is_flag=True, help="Instead of a plot: it counts for none.")
@click.option("--board", help="Only this one of two Pis that share the name.")
@click.option("--view", metavar="PLOT", help="Only the view that its config gives this plot.")
@click.option("--new", "is_new", is_flag=True, help="The names are meant, though unknown so far.")
@force_date_option
@season_option
@timezone_option
def assign(
    camera: str,
    plot: str | None,
    data_dir: Path,
    since: str | None,
    taken_down: bool,
    season: str | None,
    timezone: str | None,
    **details: Any,
) -> None:
    """Put a camera on a plot, past readings included. This wins over the camera's config."""
    from plotcam.hub.trial.entries import enter_assignment, telling_how_to_insist
    from plotcam.hub.trial.names import is_known_camera

    if taken_down == (plot is not None):
        raise PlotcamError("give either a plot or --taken-down")
    with open_store(data_dir, timezone, season=season, create=True) as store:
        at = written_time(store, since, "--since") if since else None
        is_known = is_known_camera(store, camera)
        with telling_how_to_insist(on_name="give --new", on_date="give --force"):
            _say_stored("assignment", enter_assignment(store, camera, plot, at, **details))
    if not is_known:
        say(f"The hub has not heard from {camera} yet")


@click.command()
@click.argument("kind", type=click.Choice(["irrigation", "rain", "exclude", "note"]))
@click.argument("start")
@data_dir_option
@click.option("--until", metavar="TIME", help="A date is included. Default for exclude: that day.")
@click.option("--plot", help="Only this plot.")
@click.option("--treatment", help="Only this treatment.")
@click.option("--amount-mm", type=float)
@click.option("--note", default="", show_default=False)
@force_date_option
@timezone_option
def log(
    kind: str, start: str, data_dir: Path, until: str | None, timezone: str | None, **details: Any
) -> None:
    """Note irrigation or rain at START, a date or a time, or exclude a period from every trait."""
    from plotcam.hub.db.events import EventKind
    from plotcam.hub.trial.entries import enter_event, telling_how_to_insist

    with open_store(data_dir, timezone, create=True) as store:
        first = written_time(store, start, "START")
        last = written_time(store, until, "--until") if until else None
        is_day = last and last.time() == time() and ":" not in (until or "")
        end: date | None = last.date() if last and is_day else last
        with telling_how_to_insist(on_date="give --force"):
            _say_stored("event", enter_event(store, EventKind(kind), first, end, **details))


@click.command()
@click.argument("entry", type=click.Choice(["assignment", "event"]))
@click.argument("id", type=click.IntRange(1, 2**62))
@data_dir_option
def forget(entry: str, id: int, data_dir: Path) -> None:
    """Undo an assignment or an event. 'plotcam hub export assignments' or 'events' has the ids."""
    from plotcam.hub.trial.entries import forget_assignment, forget_event

    with open_store(data_dir) as store:
        text = (forget_assignment if entry == "assignment" else forget_event)(store, id)
    say(f"Forgot {entry} {id}: {text}")


def _say_stored(noun: str, entered: "Entered") -> None:
    id, text, warning = entered
    say(f"Stored as {noun} {id}: {text}" + (f", but {warning}" if warning else ""))
