"""`plotcam hub backup`."""

from pathlib import Path

import click

from plotcam.cli.console import PATH, say
from plotcam.cli.hub.options import data_dir_option, open_store


@click.command()
@click.argument("target", type=PATH)
@data_dir_option
def backup(target: Path, data_dir: Path) -> None:
    """Copy the hub to a new folder, also while it runs. To restore, run a hub on the copy."""
    from plotcam.hub.backup import back_up

    with open_store(data_dir) as store:
        back_up(store, target)
    say(f"Backed up to {target}")
