"""The camera's commands: `check`, `run`, `once`, `schedule` and `readings`."""

import sys
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from plotcam.cli.console import PATH, Format, format_option, log_to_stderr, print_rows
from plotcam.core.errors import PlotcamError

if TYPE_CHECKING:
    from plotcam.camera.config import Config
    from plotcam.camera.daemon import Daemon
    from plotcam.core.protocol.reading import Reading

_BRIEF_COLUMNS = (
    "seq", "slot", "taken_at", "clock", "quality", "wilt", "rating", "model", "until", "plot",
)  # fmt: skip

_config_option = click.option(
    "--config",
    "path",
    type=PATH,
    envvar="PLOTCAM_CONFIG",
    help="Default: camera.toml here, else in /etc/plotcam.",
)


@click.command()
@_config_option
@format_option
def check(path: Path | None, form: Format) -> None:
    """Test the camera, model, clock, disk, power and broker. Exit with 1 if any fails."""
    from plotcam.camera.check import Checkup, Finding, Verdict
    from plotcam.camera.host.clock import SystemClock
    from plotcam.camera.worker.process import ChildWorker

    config = _load(path)
    config.check_inputs()
    findings = list(Checkup(config, SystemClock(config.station.clock), ChildWorker()).run())
    print_rows(Finding._fields, findings, form)
    if failed := [finding.check for finding in findings if finding.result == Verdict.FAILED]:
        raise PlotcamError(f"failed: {', '.join(failed)}")


@click.command()
@_config_option
def run(path: Path | None) -> None:
    """Shoot, score and publish at every slot, until stopped."""
    with _open_daemon(path) as daemon:
        from plotcam.camera import service

        service.run(daemon)


@click.command()
@_config_option
@format_option
def once(path: Path | None, form: Format) -> None:
    """Shoot now, deliver what the network allows, and exit. For power timers."""
    with _open_daemon(path) as daemon:
        from plotcam.camera import service

        readings = service.once(daemon)
    _print_readings(readings, form)


@click.command()
@_config_option
@click.option("--date", "day", metavar="YYYY-MM-DD", help="Default: today.")
@click.option("--days", type=click.IntRange(1, 3660), default=1, help="How many days.")
@click.option("--witty-pi", is_flag=True, help="Write a Witty Pi script for those days instead.")
def schedule(path: Path | None, day: str | None, days: int, witty_pi: bool) -> None:
    """List the slots of a local day, one ISO 8601 time per line."""
    from plotcam.camera.rollout.settings import HubSettings

    config = HubSettings(_load(path)).config
    zone = config.schedule.zone
    first = _parse_day(day) if day else datetime.now(zone).date()
    if witty_pi:
        from plotcam.camera.host.power import witty_pi_script

        lines = witty_pi_script(config, first, days)
    else:
        start = datetime.combine(first, time(), zone)
        slots = config.schedule.between(start, start + timedelta(days=days))
        lines = (slot.astimezone(zone).isoformat() for slot in slots)
    sys.stdout.writelines(f"{line}\n" for line in lines)


@click.command()
@_config_option
@format_option
def readings(path: Path | None, form: Format) -> None:
    """List every row of this camera's log. CSV and JSON have all the columns."""
    from plotcam.core.camera_folder import LOG_NAME, read_log

    log_path = _load(path).station.data_dir / LOG_NAME
    _print_readings(read_log(log_path) if log_path.exists() else (), form)


def _load(path: Path | None) -> "Config":
    from plotcam.camera.config import load_config

    return load_config(path)


def _open_daemon(path: Path | None) -> "Daemon":
    from plotcam.camera.worker.process import ChildWorker

    config = _load(path)
    config.check_inputs()
    log_to_stderr()
    worker = ChildWorker()
    worker.wake()  # its imports overlap ours
    from plotcam.camera.daemon import Daemon
    from plotcam.camera.host.clock import SystemClock

    return Daemon(config, SystemClock(config.station.clock), worker)


def _parse_day(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError as error:
        raise PlotcamError(f"--date takes a day such as 2026-08-13, not {text!r}") from error
    if not 1970 <= day.year <= 2200:
        raise PlotcamError(f"--date takes a day from 1970 to 2200, not {text}")
    return day


def _print_readings(rows: Iterable["Reading"], form: Format) -> None:
    from plotcam.core.protocol.reading import Reading

    columns = _BRIEF_COLUMNS if form == Format.TABLE else Reading.__struct_fields__
    print_rows(columns, map(attrgetter(*columns), rows), form)
