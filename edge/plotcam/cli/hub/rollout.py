"""`plotcam hub key`, `deploy`, `rollback` and `models`: which model the cameras run."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from plotcam.cli.console import Format, format_option, print_rows, say
from plotcam.cli.hub.options import data_dir_option, open_store
from plotcam.cli.hub.rescoring import rescore_imports, usual_model
from plotcam.core.errors import PlotcamError
from plotcam.core.wording import some_of
from plotcam.wilt.bundled import MODEL_CHOICES, model_path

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
@click.argument("choice", metavar=MODEL_CHOICES)
@data_dir_option
@cameras_option
@click.option("--force", is_flag=True, help="Even if its card says that it is no better.")
def deploy(choice: str, data_dir: Path, cameras: Sequence[str], force: bool) -> None:
    """Send a model to the field's cameras, those asleep or offline included."""
    from plotcam.hub.db.cameras import card_only_cameras
    from plotcam.hub.rollout import Deployments

    chosen = checked_cameras(cameras, data_dir)
    model = Deployments(data_dir).deploy(model_path(choice), chosen, force=force)
    say(f"Deploying model {model.id} to {', '.join(chosen) or 'every camera'}.\n{_NEXT}")
    if chosen:
        return
    with open_store(data_dir) as store:
        if offline := card_only_cameras(store):
            say(
                f"No offer reaches {some_of(offline)}, known only from cards. Set the model in "
                "each one's config, let it rescore its frames, and import its card again."
            )
        rescore_imports(store, usual_model(store))


@click.command()
@data_dir_option
@cameras_option
def rollback(data_dir: Path, cameras: Sequence[str]) -> None:
    """Withdraw the last deployed model: its cameras return to the one that they had before."""
    from plotcam.hub.rollout import Deployments
    from plotcam.hub.roster import EVERY_CAMERA

    deployments, chosen = Deployments(data_dir), checked_cameras(cameras, data_dir)
    if ahead := deployments.withdraw_unknown(statuses_in(data_dir), chosen):
        say(
            f"Withdrawing an offer that this hub has no record of from {', '.join(ahead)}. "
            f"They return to what it last planned.\n{_NEXT}"
        )
        return
    before = deployments.roster().plan_of(EVERY_CAMERA).model
    withdrawn = deployments.roll_back(chosen)
    say(f"Withdrawing model {', '.join(sorted(model.id for model in withdrawn))}.\n{_NEXT}")
    if (now := deployments.roster().plan_of(EVERY_CAMERA).model) != before:
        with open_store(data_dir) as store:
            rescore_imports(store, deployments.folder / now.name if now else model_path())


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


def checked_cameras(cameras: Sequence[str], data_dir: Path) -> Sequence[str]:
    """A misspelt name would otherwise wait for ever. A camera that has a plot is expected."""
    from plotcam.hub.db.assignments import assignments
    from plotcam.hub.db.cameras import statuses

    with open_store(data_dir) as store:
        known = {one.camera for one in statuses(store)} | {one.camera for one in assignments(store)}
    if unknown := set(cameras) - known:
        raise PlotcamError(
            f"this hub has never heard from {', '.join(sorted(unknown))}, nor given it a plot: "
            "'plotcam hub models' lists its cameras"
        )
    return cameras
