"""`plotcam hub set` and `settings`: how the cameras shoot."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from plotcam.cli.console import Format, format_option, print_rows, say
from plotcam.cli.hub.options import data_dir_option, open_store
from plotcam.cli.hub.rollout import cameras_option
from plotcam.core.errors import PlotcamError
from plotcam.core.tables.write import Row

_NEXT = "The running hub tells each camera when it next connects; see 'plotcam hub settings'."


@click.command("set")
@click.argument("changes", metavar="KEY=VALUE...", nargs=-1)
@data_dir_option
@cameras_option
@click.option("--undo", is_flag=True, help="Take back the last change instead.")
def set_(changes: Sequence[str], data_dir: Path, cameras: Sequence[str], undo: bool) -> None:
    """Change settings of the field's cameras, those asleep or offline included.

    The keys are interval_s, views, rotate_deg, focus_m, colour_shares and stay_awake_h. The value
    'own' returns a key to each camera's config.
    """
    from plotcam.hub.roster import EVERY_CAMERA
    from plotcam.hub.settings import change_settings, undo_settings
    from plotcam.hub.trial.names import check_reachable

    if undo == bool(changes):
        raise click.UsageError("give either KEY=VALUE, such as interval_s=600, or --undo")
    with open_store(data_dir) as store:
        check_reachable(store, cameras)
        if undo:
            undone = undo_settings(store, cameras)
            whose = "every camera" if EVERY_CAMERA in undone else ", ".join(undone)
            say(f"Taking back the last change of {whose}.\n{_NEXT}")
        elif change_settings(store, _by_key(changes), cameras):
            say(f"Setting {' '.join(changes)} on {', '.join(cameras) or 'every camera'}.\n{_NEXT}")
        else:
            say("That is set already.")


@click.command()
@data_dir_option
@format_option
def settings(data_dir: Path, form: Format) -> None:
    """List what the hub has set on each camera, and whether the camera has taken it."""
    from plotcam.hub.db.cameras import statuses
    from plotcam.hub.rollout import UNHEARD, Deployments
    from plotcam.hub.roster import EVERY_CAMERA
    from plotcam.hub.settings import RULES, STAY_AWAKE, as_typed, awake_until, progress
    from plotcam.hub.trial.location import site_of

    keys = [key for key in RULES if key != STAY_AWAKE]

    def rows() -> Iterator[Row]:
        roster, zone = Deployments(data_dir).roster(), site_of(store).zone
        states = {status.camera: progress(roster, status) for status in statuses(store)}
        for camera in sorted({*states, *roster.settings} - {EVERY_CAMERA}):
            wanted = roster.settings_of(camera).settings
            until = awake_until(wanted, store.now())
            values = *map(as_typed(wanted).get, keys), until and until.astimezone(zone)
            yield camera, *values, *states.get(camera, ("waiting", UNHEARD))

    with open_store(data_dir) as store:
        print_rows(("camera", *keys, "awake_until", "state", "detail"), rows(), form)


def _by_key(changes: Sequence[str]) -> dict[str, str]:
    typed: dict[str, str] = {}
    for change in changes:
        name, equals, value = change.partition("=")
        key = name.strip().lower().removeprefix("capture.")
        if not equals:
            raise PlotcamError(f"a change is written KEY=VALUE, not {change!r:.80}")
        if key in typed:
            raise PlotcamError(f"{key} is given twice")
        typed[key] = value
    return typed
