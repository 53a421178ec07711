"""Provisioning against a hub and a broker's settings in a test's own folder."""

import os
import shutil
import subprocess
from pathlib import Path

from click.testing import CliRunner

from plotcam.cli.provision import provision as provision_command
from tests.support.mosquitto import free_port

PROJECT = Path(__file__).parents[2]
PLACE = {"field": "north", "latitude": 35.18, "longitude": -79.68, "timezone": "America/New_York"}


def run_broker_script(folder, *arguments):
    command = [PROJECT / "deploy/broker.sh", "--root", folder / "broker", *map(str, arguments)]
    return subprocess.check_output(command, cwd=folder, text=True)


def provision(folder, table, *options, place=PLACE):
    """Cards go to `folder`/cards. The broker is set up, but not started."""
    if not (folder / "broker").exists():
        (folder / "broker").mkdir()
        run_broker_script(
            folder, "setup", "--listen", "127.0.0.1", "--port", free_port(), "127.0.0.1"
        )
    (folder / "hub").mkdir(exist_ok=True)
    (folder / "cameras.csv").write_text(table, "utf-8")
    words = [
        *(folder / "cameras.csv", "--out", folder / "cards", "--data-dir", folder / "hub"),
        *("--broker-root", folder / "broker"),
        *(f"--set={key}={value}" for key, value in place.items()),
        *options,
    ]
    result = CliRunner().invoke(provision_command, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def provisioned_card(folder, root, table, *options):
    """Provision one camera, and copy its folder to the boot partition under `root`."""
    provision(folder, table, *options)
    [card] = (folder / "cards").iterdir()
    return shutil.copytree(card, root / "boot/firmware", dirs_exist_ok=True)


def first_boot(root, step, status=0, **environment):
    """As a Pi runs each step: `arm` from the card, and `run` from the copy that `arm` made."""
    script = {
        "arm": "boot/firmware/plotcam/first-boot.sh",
        "run": "usr/local/sbin/plotcam-first-boot",
    }
    command = ["bash", root / script[step], "--root", root, step]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode == status, result.stdout + result.stderr
