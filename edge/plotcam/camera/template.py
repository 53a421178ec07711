"""The commented config that `plotcam init` writes."""

import json
import tomllib
from pathlib import Path

from plotcam.camera.config import parse_config
from plotcam.core.errors import PlotcamError

_TEMPLATE = """\
# A plotcam camera. Lines that start with # are left out; most show the default.
# Paths are relative to this file. After a change, run: plotcam check

[station]
{field}
# Left out, the name comes from the board, so that cloned cards differ.
{camera}
# The hub's dated assignment wins over this.
{plot}
# Where the camera stands, which sets sunrise and sunset. North and east are positive.
{latitude}
{longitude}
{timezone}
{data_dir}
# "rtc" vouches for a clock that the kernel cannot see, such as a Witty Pi's.
# clock = "auto"

[capture]
# "picamera2", "usb:0", an rtsp:// URL, or "replay:FOLDER"
{source}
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
# views = [{{plot = "101", region = [0, 0, 0.5, 1]}}, {{plot = "102", region = [0.5, 0, 1, 1]}}]

[model]
# file = "my-model.onnx"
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
{mqtt}
{url}
# username = "cam-07"
# password_file = "mqtt-password"
# For mqtts://: the broker's certificate authority, and a client certificate if it asks for one.
# ca_file = "ca.crt"
# cert_file = "camera.crt"
# key_file = "camera.key"
# protocol = "5"
# home_assistant = false
"""
_EXAMPLES = {"camera": "cam-07", "plot": "11-46", "url": "mqtt://127.0.0.1:1883"}


def write_config(path: Path, values: dict[str, str | float | None]) -> None:
    """Write a new config. A key whose value is None is shown as a comment."""
    lines = {key: _line(key, value) for key, value in values.items()}
    text = _TEMPLATE.format(mqtt="[mqtt]" if values["url"] else "# [mqtt]", **lines)
    try:
        parse_config(tomllib.loads(text), path.absolute().parent)
    except tomllib.TOMLDecodeError as error:
        raise PlotcamError(f"an option's value cannot go in a config: {error}") from error
    path.parent.mkdir(parents=True, exist_ok=True)
    has_password = any("@" in str(values[key]) for key in ("url", "source"))
    try:
        path.touch(0o600 if has_password else 0o666, exist_ok=False)
    except FileExistsError as error:
        raise PlotcamError(f"{path} exists already: edit it, or name another file") from error
    path.write_text(text, "utf-8")


def _line(key: str, value: str | float | None) -> str:
    if value is None:
        return f"# {_line(key, _EXAMPLES[key])}"
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"
