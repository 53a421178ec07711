"""What the `plotcam hub` commands share."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plotcam.cli.console import PATH
from plotcam.core.errors import PlotcamError

if TYPE_CHECKING:
    from plotcam.hub.db.store import Store

data_dir_option = click.option(
    "--data-dir",
    type=PATH,
    required=True,
    envvar="PLOTCAM_HUB_DATA_DIR",
    show_envvar=True,
    help="The hub's folder.",
)
timezone_option = click.option(
    "--timezone",
    metavar="ZONE",
    envvar="PLOTCAM_HUB_TIMEZONE",
    help="The field's time zone, which the hub then keeps. Default: the cameras' own.",
)
force_date_option = click.option(
    "--force", "is_date_meant", is_flag=True, help="The date is meant, though far from the season."
)
season_option = click.option("--season", metavar="NAME", help="Default: the latest.")


def place_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--latitude` and `--longitude`, which the command takes as one `place`, or None."""

    @click.option("--latitude", type=float, help="The field's, in degrees north.")
    @click.option("--longitude", type=float, help="In degrees east: negative in the Americas.")
    @wraps(command)
    def with_place(latitude: float | None, longitude: float | None, **others: Any) -> None:
        from plotcam.hub.trial.location import Place

        if latitude is not None and longitude is not None:
            command(place=Place(latitude, longitude), **others)
        elif latitude is None and longitude is None:
            command(place=None, **others)
        else:
            raise click.UsageError("give both --latitude and --longitude")

    return with_place


def ranking_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds those that choose a ranking, by the names of `ExportOptions`' fields."""
    day: dict[str, Any] = {
        "type": click.DateTime(["%Y-%m-%d"]),
        "callback": lambda _, __, at: at and at.date(),
    }
    options = (
        click.option(
            "--trait", default="midday_mean", help="Or p90, hours_wilted, idc or a season trait."
        ),
        click.option("--site", help="One of the layout's sites alone."),
        click.option(
            "--covariate",
            "covariates",
            metavar="COLUMN",
            multiple=True,
            help="A column of the layout to correct the ranking for, such as maturity group.",
        ),
        click.option(
            "--model", metavar="ID", help="Default: the one that the season is ranked on."
        ),
        click.option("--since", help="The first day.", **day),
        click.option("--until", help="The last day.", **day),
    )
    for option in reversed(options):
        command = option(command)
    return command


def open_store(
    data_dir: Path, timezone: str | None = None, *, season: str | None = None, create: bool = False
) -> "Store":
    """Without `create`, a misspelt folder is an error and not an empty hub."""
    from plotcam.hub.db.store import Store
    from plotcam.hub.trial.location import set_timezone
    from plotcam.hub.trial.seasons import in_named_season

    if not create and not data_dir.is_dir():
        raise PlotcamError(f"there is no hub in {data_dir}: no such folder")
    store = Store(data_dir)
    if timezone:
        set_timezone(store, timezone)
    return in_named_season(store, season)


def written_time(store: "Store", text: str, option: str) -> datetime:
    from plotcam.core.tables.values import NoZoneError, parse_time
    from plotcam.hub.trial.location import known_zone

    try:
        if at := parse_time(text, known_zone(store)):
            return at
    except NoZoneError as error:
        raise PlotcamError(f"{option} {error}: add the offset, or give --timezone") from error
    except ValueError as error:
        raise PlotcamError(f"{option} {error}") from error
    raise PlotcamError(f"{option} needs a time, such as '2026-08-13 14:30'")
