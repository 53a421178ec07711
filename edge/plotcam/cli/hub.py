"""`plotcam hub`: its commands, among them running it and backing it up."""

import os
import signal
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from plotcam.cli import hub_export, hub_field, hub_import, hub_trial
from plotcam.cli.console import PATH, log_to_stderr, say
from plotcam.cli.hub_options import data_dir_option, open_store, timezone_option
from plotcam.core.errors import PlotcamError


@click.group(
    commands=[
        hub_import.import_,
        hub_export.export,
        *hub_trial.COMMANDS,
        *hub_field.COMMANDS,
    ]
)
def hub() -> None:
    """Collect a field's readings and rank its genotypes."""


@hub.command()
@data_dir_option
@click.option(
    "--mqtt",
    metavar="URL",
    envvar="PLOTCAM_MQTT_URL",
    help="mqtt://HOST:1883 or mqtts://HOST:8883. Without it, only serve the pages.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=8080,
    envvar="PLOTCAM_HUB_PORT",
    help="For the pages.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    envvar="PLOTCAM_HUB_HOST",
    help="Any but loopback needs a password.",
)
@click.option("--password-file", type=PATH, help="For the pages. Or set PLOTCAM_HUB_PASSWORD.")
@click.option("--allow-host", multiple=True, help="Another name for the pages, such as a proxy's.")
@click.option("--field", envvar="PLOTCAM_HUB_FIELD", help="Default: the first to send a reading.")
@timezone_option
@click.option("--mqtt-username", "username", envvar="PLOTCAM_MQTT_USERNAME", help="Default: hub.")
@click.option("--mqtt-password-file", type=PATH, help="Or set PLOTCAM_MQTT_PASSWORD.")
@click.option("--mqtt-protocol", "protocol", type=click.Choice(["5", "3.1.1"]), default="5")
@click.option("--ca-file", type=PATH, envvar="PLOTCAM_MQTT_CA_FILE", help="To check the broker by.")
@click.option("--cert-file", type=PATH, help="A client certificate.")
@click.option("--key-file", type=PATH, help="Its key.")
def run(
    data_dir: Path,
    mqtt: str | None,
    port: int,
    host: str,
    password_file: Path | None,
    allow_host: tuple[str, ...],
    field: str | None,
    timezone: str | None,
    mqtt_password_file: Path | None,
    **connection: Any,
) -> None:
    """Subscribe to the field, store each reading once, and serve the pages."""
    from plotcam.core.link import Broker
    from plotcam.hub.service import running_hub
    from plotcam.hub.web.access import Access

    log_to_stderr()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    password = _secret(password_file, "PLOTCAM_HUB_PASSWORD", "web-password")
    access = Access(host, password, allow_host)
    broker = None
    if mqtt:
        password = _secret(mqtt_password_file, "PLOTCAM_MQTT_PASSWORD", "mqtt-password")
        broker = Broker(mqtt, password=password, **connection)
        if password and not broker.login()[0]:
            broker = replace(broker, username="hub")
    with (
        open_store(data_dir, timezone, create=True) as store,
        running_hub(store, broker, port=port, access=access, field=field) as running,
    ):
        say(f"The hub's pages are at {running.url}")
        while not stop.wait(1):  # with no timeout, Windows would not deliver Ctrl-C
            pass


@hub.command()
@click.argument("target", type=PATH)
@data_dir_option
def backup(target: Path, data_dir: Path) -> None:
    """Copy the hub to a new folder, also while it runs. To restore, run a hub on the copy."""
    from plotcam.hub.backup import back_up

    with open_store(data_dir) as store:
        back_up(store, target)
    say(f"Backed up to {target}")


def _secret(file: Path | None, variable: str, credential: str) -> str | None:
    """From the file, the environment or systemd; never an argument, which `ps` would show."""
    if file is None:
        if secret := os.environ.get(variable):
            return secret
        folder = os.environ.get("CREDENTIALS_DIRECTORY")
        if not folder or not Path(folder, credential).exists():
            return None
        file = Path(folder, credential)
    try:
        return file.read_text("utf-8-sig").rstrip("\r\n") or None
    except (OSError, UnicodeError) as error:
        raise PlotcamError(f"cannot read a password from {file}: {error}") from error
