"""The commented config that `plotcam init` and `plotcam provision` write."""

import json
import tomllib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import fields

from plotcam.camera.config import TABLES, Config, parse_config, rule_of
from plotcam.core.errors import PlotcamError
from plotcam.core.ownership import hand_over

_TEMPLATE = """\
# A plotcam camera. Lines that start with # are left out; most show the default.
# Paths are relative to this file. After a change, run: plotcam check

[station]
field = "field"
# Left out, the name comes from the board, so that cloned cards differ.
# camera = "cam-07"
# The hub's dated assignment wins over this.
# plot = "11-46"
# Where the camera stands, which sets sunrise and sunset. North and east are positive.
latitude = 0
longitude = 0
timezone = "UTC"
data_dir = "state"
# "rtc" vouches for a clock that the kernel cannot see, such as a Witty Pi's.
# clock = "auto"

[capture]
# "picamera2", "usb:0", an rtsp:// URL, or "replay:FOLDER"
source = "picamera2"
interval_s = 900
daylight_only = true
# timeout_s = 60
# Clockwise, for a camera that is mounted on its side or upside down.
# rotate_deg = 0
# Metres to the canopy, for a camera that can focus. Left out, it focuses before each frame.
# focus_m = 1.5
# The part of the frame that shows this plot: left, top, right, bottom.
# region = [0, 0, 1, 1]
# Report the yellow and brown shares of the canopy too.
# colour_shares = false
# For several plots in one picture: each plot, and its part of the whole still.
# views = [{plot = "101", region = [0, 0, 0.5, 1]}, {plot = "102", region = [0.5, 0, 1, 1]}]

[model]
# "bundled", or a model of your own. One that the hub deploys wins over it.
# file = "bundled"
# From 'plotcam hub key'. Without it, the camera takes no model from the hub.
# public_key = "..."

[storage]
# The oldest frames are removed to keep this much free. Readings never are.
# keep_free_mb = 200

[power]
# These apply to 'plotcam once' and to Witty Pi scripts.
# wake_alarm = false
# boot_s = 30
# network_wait_s = 20
# max_awake_s = 120

# With no [mqtt] table, the camera runs with no network.
# [mqtt]
# url = "mqtt://127.0.0.1:1883"
# username = "cam-07"
# password_file = "mqtt-password"
# For mqtts://: the broker's certificate authority, and a client certificate if it asks for one.
# ca_file = "ca.crt"
# cert_file = "camera.crt"
# key_file = "camera.key"
# protocol = "5"
# home_assistant = false
"""


class Key(NamedTuple):
    table: str
    rule: str
    is_switch: bool


# No two tables have a key of the same name. A password is left out: typed, it would show in `ps`.
KEYS = {
    key.name: Key(table, rule_of(key.type), isinstance(key.default, bool))
    for table, kind in TABLES.items()
    for key in fields(kind)
    if key.name != "password"
}


def write_config(path: Path, values: Mapping[str, object]) -> None:
    """Write a new config."""
    folder = path.absolute().parent
    text = config_text(values, folder)
    path.parent.mkdir(parents=True, exist_ok=True)
    has_password = any("@" in str(values.get(key)) for key in ("url", "source"))
    try:
        path.touch(0o600 if has_password else 0o666, exist_ok=False)
    except FileExistsError as error:
        raise PlotcamError(f"{path} exists already: edit it, or name another file") from error
    path.write_text(text, "utf-8")
    if has_password:  # only its owner may read it, and that must be the camera's user
        hand_over(path, to_owner_of=checked_config(values, folder).station.data_dir)


def checked_config(values: Mapping[str, object], folder: Path) -> Config:
    """The config that has these values, by key. Numbers and switches may still be text."""
    document: dict[str, dict[str, object]] = defaultdict(dict)
    for key, value in values.items():
        typed = str(value).split(",") if key == "region" else msgspec.to_builtins(value)
        document[KEYS[key].table][key] = typed
    return parse_config(document, folder)


def config_text(values: Mapping[str, object], folder: Path) -> str:
    """The template with those values filled in."""
    config = checked_config(values, folder)
    lines = {"[mqtt]": "[mqtt]"} if config.mqtt else {}
    for key, given in values.items():
        parsed = getattr(getattr(config, KEYS[key].table), key)
        value = given if isinstance(parsed, str | Path) else parsed  # paths stay relative
        lines[key] = f"{key} = {_toml(msgspec.to_builtins(value))}"
    text = "".join(
        lines.get(line.removeprefix("# ").partition(" = ")[0], line) + "\n"
        for line in _TEMPLATE.splitlines()
    )
    try:
        tomllib.loads(text.encode().decode())
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise PlotcamError(f"an option's value cannot go in a config: {error}") from error
    return text


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
