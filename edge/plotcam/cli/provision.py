"""`plotcam provision`: from a list of cameras to a folder for each one's card."""

from pathlib import Path

import click

from plotcam.cli.console import PATH, Format, pairs, print_rows, say
from plotcam.cli.hub.options import data_dir_option, open_store
from plotcam.core.credentials import read_password
from plotcam.core.errors import PlotcamError


@click.command()
@click.argument("path", metavar="CAMERAS.csv", type=PATH)
@click.option("--out", type=PATH, required=True, help="Gets a folder for each camera.")
@data_dir_option
@click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="A key of the config, or role, for every camera whose rows leave it empty.",
)
@click.option("--wifi", "ssid", metavar="NAME", help="Default: a network cable.")
@click.option("--wifi-password-file", type=PATH, help="Default: ask. An empty file means none.")
@click.option("--country", metavar="CODE", help="Such as US. A Pi's Wi-Fi is off without it.")
@click.option("--ssh-key", type=PATH, help="Public keys that may log in. Default: nobody can.")
@click.option("--user", default="pi", help="The account that those keys open.")
@click.option("--no-broker", is_flag=True, help="For a field with no radio.")
@click.option("--broker-root", type=PATH, help="As given to 'deploy/broker.sh --root'.")
@click.option("--repository", type=PATH, help="The plotcam to install. Default: this one.")
def provision(
    path: Path,
    out: Path,
    data_dir: Path,
    settings: tuple[str, ...],
    ssid: str | None,
    wifi_password_file: Path | None,
    country: str | None,
    ssh_key: Path | None,
    user: str,
    no_broker: bool,
    broker_root: Path | None,
    repository: Path | None,
) -> None:
    """Enrol each camera at the broker, assign its plots, and write a folder for its card."""
    from plotcam.provision import Access, Logins, Outcome, Repository, WiFi, provision_cameras

    if wifi_password_file and not ssid:
        raise PlotcamError("--wifi-password-file needs --wifi, the network's name")
    if ssid and not country:
        raise PlotcamError("--wifi needs --country, such as US: without it a Pi's Wi-Fi stays off")
    wifi = WiFi(ssid, _wifi_password(wifi_password_file), country) if ssid and country else None
    access = Access(wifi, user, Access.read_keys(ssh_key) if ssh_key else [])
    source = Repository.find(repository)
    logins = None if no_broker else Logins(source, broker_root)
    shared = pairs(settings, "--set")

    with open_store(data_dir) as store:
        outcomes = provision_cameras(path, out, store, shared, access, source, logins, say)

    print_rows(Outcome._fields, outcomes, Format.TABLE)
    if not wifi:
        say("No --wifi was given, so these cameras need a network cable.")
    if not ssh_key:
        say("No --ssh-key was given, so nobody can log in to these cameras or upgrade them.")
    say(
        "Flash Raspberry Pi OS Lite (64-bit, Trixie), and copy what is in a camera's folder onto "
        f"its card's boot partition. Then delete {out}: it holds passwords."
    )


def _wifi_password(file: Path | None) -> str | None:
    if file:
        return read_password(file)
    prompt = "The Wi-Fi's password"
    return str(click.prompt(prompt, hide_input=True, confirmation_prompt=True, err=True))
