"""`plotcam hub run`."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plotcam.cli.console import PATH, log_to_stderr, say
from plotcam.cli.hub.options import data_dir_option, open_store, place_options, timezone_option
from plotcam.core.credentials import MQTT_PASSWORD, WEB_PASSWORD, read_password

if TYPE_CHECKING:
    from plotcam.hub.db.store import Store
    from plotcam.hub.live import LiveState
    from plotcam.hub.trial.location import Place


@click.command()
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
@place_options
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
    place: "Place | None",
    mqtt_password_file: Path | None,
    **connection: Any,
) -> None:
    """Subscribe to the field, store each reading once, and serve the pages."""
    from plotcam.core.protocol.link import Broker
    from plotcam.hub.service import collecting, start_when_able
    from plotcam.hub.trial.location import set_place
    from plotcam.hub.web import Access, serving

    log_to_stderr()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    password = _password(password_file, "PLOTCAM_HUB_PASSWORD", WEB_PASSWORD)
    access = Access(host, password, allow_host)
    broker = None
    if mqtt:
        password = _password(mqtt_password_file, "PLOTCAM_MQTT_PASSWORD", MQTT_PASSWORD)
        broker = Broker(mqtt, password=password, **connection)
        if password and not broker.login()[0]:
            broker = replace(broker, username="hub")

    @contextmanager
    def opened() -> "Iterator[tuple[Store, LiveState]]":
        with open_store(data_dir, timezone, create=True) as store:
            if place:
                set_place(store, place)
            with collecting(store, broker, field) as live:
                yield store, live

    with ExitStack() as stack:
        if started := start_when_able(lambda: stack.enter_context(opened()), port, access, stop):
            store, live = started
            url = stack.enter_context(serving(store, port, access, live))
            say(f"The hub's pages are at {url}")
        while not stop.wait(1):  # with no timeout, Windows would not deliver Ctrl-C
            pass


def _password(file: Path | None, variable: str, credential: str) -> str | None:
    """From the file, the environment or systemd; never an argument, which `ps` would show."""
    return (not file and os.environ.get(variable)) or read_password(file, credential)
