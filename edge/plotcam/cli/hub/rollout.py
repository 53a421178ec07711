"""`plotcam hub key`, `deploy`, `rollback` and `models`: which model the cameras run."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from plotcam.cli.console import PATH, Format, format_option, print_rows, say
from plotcam.cli.hub.options import data_dir_option, open_store
from plotcam.core.errors import PlotcamError

if TYPE_CHECKING:
    from plotcam.core.protocol.messages import Status

cameras_option = click.option(
    "--camera", "cameras", metavar="NAME", multiple=True, help="Only this camera; repeatable."
)

_NEXT = "The running hub tells each camera when it next connects; 'plotcam hub models' shows which."


@click.command()
@data_dir_option
def key(data_dir: Path) -> None:
    """Print the key by which cameras know this hub's offers. It is made on first use."""
    from plotcam.hub.rollout import Deployments

    public_key = Deployments(data_dir).public_key()
    say("Put this in each camera's config, as public_key under [model]:")
    print(public_key)


@click.command()
@click.argument("file", type=PATH)
@data_dir_option
@cameras_option
def deploy(file: Path, data_dir: Path, cameras: Sequence[str]) -> None:
    """Send the model in FILE to the field's cameras, those asleep or offline included."""
    from plotcam.hub.rollout import Deployments

    chosen = known_cameras(cameras, data_dir)
    model = Deployments(data_dir).deploy(file, chosen)
    say(f"Deploying model {model.id} to {', '.join(chosen) or 'every camera'}.\n{_NEXT}")


@click.command()
@data_dir_option
@cameras_option
def rollback(data_dir: Path, cameras: Sequence[str]) -> None:
    """Withdraw the last deployed model: its cameras return to the one that they had before."""
    from plotcam.hub.rollout import Deployments

    deployments, chosen = Deployments(data_dir), known_cameras(cameras, data_dir)
    if ahead := deployments.withdraw_unknown(statuses_in(data_dir), chosen):
        say(
            f"Withdrawing an offer that this hub has no record of from {', '.join(ahead)}. "
            f"They return to what it last planned.\n{_NEXT}"
        )
        return
    withdrawn = deployments.roll_back(chosen)
    say(f"Withdrawing model {', '.join(sorted(model.id for model in withdrawn))}.\n{_NEXT}")


@click.command()
@data_dir_option
@format_option
def models(data_dir: Path, form: Format) -> None:
    """List the model that each camera runs, the one that it should, and any refusal."""
    from plotcam.hub.rollout import COLUMNS, Deployments

    print_rows(COLUMNS, Deployments(data_dir).progress(statuses_in(data_dir)), form)


def statuses_in(data_dir: Path) -> "list[Status]":
    from plotcam.hub.db.cameras import statuses

    with open_store(data_dir) as store:
        return statuses(store)


def known_cameras(cameras: Sequence[str], data_dir: Path) -> Sequence[str]:
    """A misspelt name would otherwise wait for ever."""
    if unknown := set(cameras) - {status.camera for status in statuses_in(data_dir)}:
        raise PlotcamError(
            f"this hub has never heard from {', '.join(sorted(unknown))}: "
            "'plotcam hub models' lists its cameras"
        )
    return cameras
