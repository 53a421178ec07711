"""`plotcam hub brapi`."""

import os
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from plotcam.cli.console import PATH, pairs, say
from plotcam.cli.hub.imports import dry_run_option, run_import
from plotcam.cli.hub.options import data_dir_option, open_store, season_option
from plotcam.core.credentials import read_password

if TYPE_CHECKING:
    from plotcam.hub.brapi.client import Server

Command = TypeVar("Command", bound=Callable[..., None])

_DAY = click.DateTime(["%Y-%m-%d"])
_TOKEN_VARIABLE = "PLOTCAM_BRAPI_TOKEN"


def _server_options(command: Command) -> Command:
    for option in (
        click.option("--allow-http", is_flag=True, help="Send a password or token unencrypted."),
        click.option("--token-file", type=PATH, help=f"Or set {_TOKEN_VARIABLE}."),
        click.option("--password-file", type=PATH, help="Default: ask for it."),
        click.option("--user", help="To sign in to BreedBase."),
        click.option("--study-id", help="The study's DbId, or its name."),
        season_option,
        dry_run_option,
        data_dir_option,
        click.argument("url"),
    ):
        command = option(command)
    return command


@click.group()
def brapi() -> None:
    """Read a layout from a BrAPI server, such as BreedBase, or send it results."""


@brapi.command()
@_server_options
@click.option("--replace", is_flag=True, help="Drop the plots and values that the study lacks.")
def pull(
    data_dir: Path, dry_run: bool, season: str | None, study_id: str, replace: bool, **access: Any
) -> None:
    """Import a study's layout, with the server's ids for its plots."""
    from plotcam.hub.brapi.pull import pull_layout

    with _connect(**access) as server:
        details: dict[str, Any] = {"server": server, "study_id": study_id, "replace": replace}
        run_import(pull_layout, data_dir, dry_run, season=season, **details)


@brapi.command()
@_server_options
@click.option(
    "--variable-id",
    metavar="TRAIT=ID",
    multiple=True,
    required=True,
    help="A trait to send, such as midday_mean or idc, and the server's id or name for it.",
)
@click.option("--since", type=_DAY, help="The first day.")
@click.option("--until", type=_DAY, help="The last day.")
@click.option("--model", metavar="ID", help="Default: the one that the season is ranked on.")
def push(
    data_dir: Path,
    dry_run: bool,
    season: str | None,
    study_id: str | None,
    variable_id: tuple[str, ...],
    since: datetime | None,
    until: datetime | None,
    model: str | None,
    **access: Any,
) -> None:
    """Send the observations that the server lacks, and update those that have changed."""
    from plotcam.hub.brapi.push import push_observations
    from plotcam.hub.exports import ExportOptions
    from plotcam.hub.trial.seasons import in_season_until

    options = ExportOptions(
        model=model,
        since=since.date() if since else None,
        until=until.date() if until else None,
        study_id=study_id,
        variable_ids=pairs(variable_id, "--variable-id"),
    )
    with open_store(data_dir, season=season) as opened, _connect(**access) as server:
        store = in_season_until(opened, options.until)
        report = push_observations(store, server, options, dry_run=dry_run)
    heading = "Dry run, with nothing sent" if dry_run else f"Observations on {server}"
    say(
        f"{heading}: {report.added:,} added, {report.changed:,} changed, "
        f"{report.unchanged:,} there already"
    )
    for note in report.notes:
        say(note)
    for problem in report.problems:
        say(f"plotcam: {problem}")
    if report.problems:
        raise SystemExit(1)


def _connect(
    url: str,
    user: str | None,
    password_file: Path | None,
    token_file: Path | None,
    allow_http: bool,
) -> "Server":
    from plotcam.hub.brapi.client import Server

    server = Server(url, allow_http=allow_http)
    if user:
        password = read_password(password_file, "brapi-password")
        server.sign_in(user, password or click.prompt("Password", hide_input=True, err=True))
    elif token := read_password(token_file, "brapi-token") or os.environ.get(_TOKEN_VARIABLE):
        server.use_token(token)
    return server
