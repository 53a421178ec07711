"""`plotcam hub key`, `deploy`, `rollback` and `models`: which model the cameras run."""

from collections.abc import Sequence
from pathlib import Path

import click

from plotcam.cli.console import Format, format_option, print_rows, say
from plotcam.cli.hub.options import data_dir_option, open_store
from plotcam.cli.hub.rescoring import rescoring_progress, say_each
from plotcam.core.wording import some_of
from plotcam.wilt.bundled import MODEL_CHOICES, model_path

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
    from plotcam.hub.db.cameras import card_only_cameras, has_heard_a_camera
    from plotcam.hub.db.streams import reading_count
    from plotcam.hub.rescoring.seasons import follow_deployment
    from plotcam.hub.rollout import Deployments
    from plotcam.hub.trial.names import check_reachable

    with open_store(data_dir) as store:
        check_reachable(store, cameras)
        deployments = Deployments(data_dir)
        # With only imported frames and cards, no camera can be holding a key that was lost.
        if reading_count(store) and not has_heard_a_camera(store):
            deployments.public_key()
        model = deployments.deploy(model_path(choice), cameras, force=force)
        say(f"Deploying model {model.id} to {', '.join(cameras) or 'every camera'}.\n{_NEXT}")
        if cameras:
            return
        if offline := card_only_cameras(store):
            say(
                f"No offer reaches {some_of(offline)}, known only from cards. "
                "The hub rescores their frames itself, now and at each import."
            )
        say_each(follow_deployment(store, rescoring_progress))


@click.command()
@data_dir_option
@cameras_option
def rollback(data_dir: Path, cameras: Sequence[str]) -> None:
    """Withdraw the last deployed model: its cameras return to the one that they had before."""
    from plotcam.hub.db.cameras import statuses
    from plotcam.hub.rescoring.seasons import follow_deployment
    from plotcam.hub.rollout import Deployments
    from plotcam.hub.roster import EVERY_CAMERA
    from plotcam.hub.trial.names import check_reachable

    deployments = Deployments(data_dir)
    with open_store(data_dir) as store:
        check_reachable(store, cameras)
        if ahead := deployments.withdraw_unknown(statuses(store), cameras):
            say(
                f"Withdrawing an offer that this hub has no record of from {', '.join(ahead)}. "
                f"They return to what it last planned.\n{_NEXT}"
            )
            return
        before = deployments.roster().plan_of(EVERY_CAMERA).model
        withdrawn = deployments.roll_back(cameras)
        say(f"Withdrawing model {', '.join(sorted(model.id for model in withdrawn))}.\n{_NEXT}")
        if deployments.roster().plan_of(EVERY_CAMERA).model != before:
            say_each(follow_deployment(store, rescoring_progress))


@click.command()
@data_dir_option
@format_option
def models(data_dir: Path, form: Format) -> None:
    """List the model that each camera runs, the one that it should, and any refusal."""
    from plotcam.hub.db.cameras import statuses
    from plotcam.hub.rollout import COLUMNS, Deployments

    with open_store(data_dir) as store:
        print_rows(COLUMNS, Deployments(data_dir).progress(statuses(store)), form)
