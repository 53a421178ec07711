"""`plotcam hub`: running it, backing it up, and telling it about the trial."""

import os
import signal
import threading
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from plotcam.cli import hub_export, hub_field, hub_import, hub_trial
from plotcam.cli.console import log_to_stderr, say
from plotcam.cli.hub_options import DataDir, Timezone, group, open_store
from plotcam.core.errors import PlotcamError

app = group()
hub = group("Collect a field's readings and rank its genotypes.")
app.add_typer(hub, name="hub")


class Protocol(StrEnum):
    V5 = "5"
    V3 = "3.1.1"


def _file(summary: str, envvar: str | None = None) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="FILE", envvar=envvar, help=summary)
    return option


@hub.command()
def run(
    data_dir: DataDir,
    mqtt: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="PLOTCAM_MQTT_URL",
            help="mqtt://HOST:1883 or mqtts://HOST:8883. Without it, only serve the pages.",
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65_535, envvar="PLOTCAM_HUB_PORT", help="For the pages.")
    ] = 8080,
    host: Annotated[
        str, typer.Option(envvar="PLOTCAM_HUB_HOST", help="Any but loopback needs a password.")
    ] = "127.0.0.1",
    password_file: Annotated[
        Path | None, _file("Holds the pages' password. Or set PLOTCAM_HUB_PASSWORD.")
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another name for the pages, such as a proxy's."),
    ] = None,
    field: Annotated[
        str | None,
        typer.Option(envvar="PLOTCAM_HUB_FIELD", help="Default: the first that sends a reading."),
    ] = None,
    timezone: Timezone = None,
    mqtt_username: Annotated[
        str | None, typer.Option(envvar="PLOTCAM_MQTT_USERNAME", help="Default: hub.")
    ] = None,
    mqtt_password_file: Annotated[
        Path | None, _file("Holds the broker's password. Or set PLOTCAM_MQTT_PASSWORD.")
    ] = None,
    ca_file: Annotated[
        Path | None, _file("Who signed the broker's certificate.", "PLOTCAM_MQTT_CA_FILE")
    ] = None,
    cert_file: Annotated[Path | None, _file("A client certificate.")] = None,
    key_file: Annotated[Path | None, _file("Its key.")] = None,
    mqtt_protocol: Protocol = Protocol.V5,
) -> None:
    """Subscribe to the field, store each reading once, and serve the pages."""
    from dataclasses import replace

    from plotcam.core.link import Broker
    from plotcam.hub.service import running_hub
    from plotcam.hub.web.access import Access

    log_to_stderr()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    password = _secret(password_file, "PLOTCAM_HUB_PASSWORD", "web-password")
    access = Access(host, password, tuple(allow_host or ()))
    broker = None
    if mqtt:
        password = _secret(mqtt_password_file, "PLOTCAM_MQTT_PASSWORD", "mqtt-password")
        broker = Broker(
            *(mqtt, mqtt_username, password, ca_file, cert_file, key_file),
            protocol="5" if mqtt_protocol == Protocol.V5 else "3.1.1",
        )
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
def backup(
    target: Annotated[Path, typer.Argument(help="A new folder.")], data_dir: DataDir
) -> None:
    """Copy the hub's folder, also while it runs. To restore, run a hub on the copy."""
    from plotcam.hub.backup import back_up

    with open_store(data_dir) as store:
        back_up(store, target)
    say(f"Backed up to {target}")


hub.add_typer(hub_import.app, name="import")
hub.add_typer(hub_export.app)
hub.add_typer(hub_trial.app)
hub.add_typer(hub_field.app)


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
