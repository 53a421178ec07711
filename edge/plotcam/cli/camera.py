"""The camera's commands: `init`, `check`, `run`, `once`, `schedule` and `readings`."""

import sys
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plotcam.cli.console import Format, FormatOption, print_rows, say
from plotcam.cli.run import CONFIG_HELP, CONFIG_VARIABLE, open_daemon
from plotcam.core.errors import PlotcamError

if TYPE_CHECKING:
    from plotcam.camera.config import Config
    from plotcam.core.reading import Reading

app = typer.Typer(add_completion=False, rich_markup_mode=None)

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", envvar=CONFIG_VARIABLE, help=CONFIG_HELP),
]

_BRIEF_COLUMNS = ("seq", "slot", "taken_at", "clock", "quality", "wilt", "rating", "model", "until")
_EXAMPLE_PLACE: dict[str, str | float] = {
    "latitude": 35.18,
    "longitude": -79.68,
    "timezone": "America/New_York",
}


@app.command()
def init(
    path: Annotated[
        Path, typer.Option("--config", metavar="FILE", envvar=CONFIG_VARIABLE, help="To write.")
    ] = Path("camera.toml"),
    field: Annotated[str, typer.Option(help="The field's name, the same on its hub.")] = "field",
    camera: Annotated[str | None, typer.Option(help="Default: derived from the board.")] = None,
    plot: Annotated[str | None, typer.Option(help="The plot in view.")] = None,
    latitude: Annotated[float | None, typer.Option(help="Degrees; north is positive.")] = None,
    longitude: Annotated[float | None, typer.Option(help="Degrees; east is positive.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Such as America/New_York.")] = None,
    data_dir: Annotated[str, typer.Option(help="Relative to the config.")] = "state",
    source: Annotated[str, typer.Option(help="Or usb:0, rtsp://..., replay:DIR.")] = "picamera2",
    mqtt: Annotated[str | None, typer.Option(metavar="URL", help="Default: no network.")] = None,
) -> None:
    """Write a commented config for this camera. An existing file is never replaced."""
    from plotcam.camera.template import write_config

    given: dict[str, str | float | None] = {
        "latitude": latitude,
        "longitude": longitude,
        "timezone": timezone,
    }
    examples = {key: _EXAMPLE_PLACE[key] for key, value in given.items() if value is None}
    if source.startswith("replay:"):  # typed relative to here, but read relative to the config
        source = f"replay:{Path(source.removeprefix('replay:')).absolute()}"
    values: dict[str, str | float | None] = {"field": field, "camera": camera, "plot": plot}
    values |= {"data_dir": data_dir, "source": source, "url": mqtt, **given, **examples}
    write_config(path, values)
    say(f"Wrote {path}.")
    if examples:
        say(f"These are only examples, and set when it shoots; edit them: {', '.join(examples)}.")
    say(f"Next: plotcam check --config {path}")


@app.command()
def check(path: ConfigOption = None, form: FormatOption = Format.TABLE) -> None:
    """Test the camera, model, clock, disk, power and broker. Exit with 1 if any fails."""
    from plotcam.camera.check import Checkup, Finding, Verdict
    from plotcam.camera.child import ChildWorker
    from plotcam.camera.clock import SystemClock

    config = _load(path)
    config.check_inputs()
    clock = SystemClock(has_rtc=config.station.clock == "rtc")
    findings = list(Checkup(config, clock, ChildWorker()).run())
    print_rows(Finding._fields, findings, form)
    if failed := [finding.check for finding in findings if finding.result == Verdict.FAILED]:
        raise PlotcamError(f"failed: {', '.join(failed)}")


@app.command()
def run(path: ConfigOption = None) -> None:
    """Shoot, score and publish at every slot, until stopped."""
    with open_daemon(path) as daemon:
        from plotcam.camera import service

        service.run(daemon)


@app.command()
def once(path: ConfigOption = None, form: FormatOption = Format.TABLE) -> None:
    """Shoot now, deliver what the network allows, and exit. For power timers."""
    with open_daemon(path) as daemon:
        from plotcam.camera import service

        reading = service.once(daemon)
    _print_readings([reading], form)


@app.command()
def schedule(
    path: ConfigOption = None,
    day: Annotated[
        str | None, typer.Option("--date", metavar="YYYY-MM-DD", help="Default: today.")
    ] = None,
    days: Annotated[int, typer.Option(min=1, max=3660, help="How many days.")] = 1,
    witty_pi: Annotated[
        bool, typer.Option("--witty-pi", help="Write a Witty Pi script for those days instead.")
    ] = False,
) -> None:
    """List the slots of a local day, one ISO 8601 time per line."""
    config = _load(path)
    slots = config.schedule
    zone = slots.zone
    first = _parse_day(day) if day else datetime.now(zone).date()
    if witty_pi:
        from plotcam.camera.power import witty_pi_script

        lines = witty_pi_script(config, first, days)
    else:
        start = datetime.combine(first, time(), zone)
        times = slots.between(start, start + timedelta(days=days))
        lines = (slot.astimezone(zone).isoformat() for slot in times)
    sys.stdout.writelines(f"{line}\n" for line in lines)


@app.command()
def readings(path: ConfigOption = None, form: FormatOption = Format.TABLE) -> None:
    """List every row of this camera's log. CSV and JSON have all the columns."""
    from plotcam.core.log import LOG_NAME, read_log

    log_path = _load(path).station.data_dir / LOG_NAME
    _print_readings(read_log(log_path) if log_path.exists() else (), form)


def _load(path: Path | None) -> "Config":
    from plotcam.camera.config import load_config

    return load_config(path)


def _parse_day(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError as error:
        raise PlotcamError(f"--date takes a day such as 2026-08-13, not {text!r}") from error
    if not 1970 <= day.year <= 2200:
        raise PlotcamError(f"--date takes a day from 1970 to 2200, not {text}")
    return day


def _print_readings(rows: "Iterable[Reading]", form: Format) -> None:
    from plotcam.core.reading import Reading

    columns = _BRIEF_COLUMNS if form == Format.TABLE else Reading.__struct_fields__
    print_rows(columns, map(attrgetter(*columns), rows), form)
