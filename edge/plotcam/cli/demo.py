"""`plotcam demo`: a field's day, from frames to a ranking."""

import logging
import sys
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from plotcam.cli.console import PATH, say, with_progress
from plotcam.core.errors import PlotcamError


@click.command()
@click.option(
    "--frames",
    type=PATH,
    help="Replay real frames: a table of file, plot, time and rating, or a folder.",
)
@click.option(
    "--day", type=click.DateTime(["%Y-%m-%d"]), help="Which day of --frames. Default: the fullest."
)
@click.option(
    "--serve/--no-serve",
    default=None,
    help="Keep the hub's pages up until Ctrl-C. Default: only in a terminal.",
)
@click.option(
    "--port", type=click.IntRange(0, 65_535), default=0, help="For the pages; 0 takes a free one."
)
@click.option("--data-dir", type=PATH, help="A new folder in which to keep what the demo stores.")
def demo(
    frames: Path | None, day: datetime | None, serve: bool | None, port: int, data_dir: Path | None
) -> None:
    """Run real camera daemons, a broker and the hub through a day, on a fast clock."""
    from plotcam.demo.drawn import drawn_scene
    from plotcam.demo.field import demo_field
    from plotcam.demo.replayed import replayed_scene
    from plotcam.demo.report import first_score, report, write_report

    if day and not frames:
        raise PlotcamError("--day chooses among the days of --frames: give that too")
    if data_dir and data_dir.exists() and any(data_dir.iterdir()):
        raise PlotcamError(f"{data_dir} is not empty: the demo needs a new folder")
    scene = replayed_scene(frames, day.date() if day else None) if frames else drawn_scene()
    logging.getLogger("plotcam").setLevel(logging.ERROR)  # the report tells of each bad frame
    say(scene.summary)
    with ExitStack() as stack:
        folder = data_dir or Path(stack.enter_context(TemporaryDirectory(prefix="plotcam-demo-")))
        field = stack.enter_context(demo_field(scene, folder, port))
        say(f"The broker is at {field.broker.url}, and the hub at {field.hub.url}\n")
        shown = None
        for _ in with_progress(field.run_day(), "Sunrise to sunset", len(field.slots)):
            if not shown and (shown := first_score(field)):
                say(shown)
        print(*report(scene, field), sep="\n")
        field.fetch_frames()
        if page := write_report(field.hub.store, data_dir):
            print(f"\nThe season's report is at {page}")
        sys.stdout.flush()
        if not (sys.stdout.isatty() if serve is None else serve):
            say("To browse the hub's pages afterwards, add --serve.")
            return
        say(f"\nThe hub's pages are at {field.hub.url} until you press Ctrl-C.")
        with suppress(KeyboardInterrupt):
            field.serve()
