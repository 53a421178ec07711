"""`plotcam init`, which has an option for each key of a camera's config."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from plotcam.camera.template import KEYS, write_config
from plotcam.cli.console import PATH, say
from plotcam.cli.views import views_option

_OPTION_NAMES = {"url": "--mqtt", "file": "--model"}
_EXAMPLE_PLACE = {"latitude": "35.18", "longitude": "-79.68", "timezone": "America/New_York"}


def _key_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, key in reversed(KEYS.items()):
        option = _OPTION_NAMES.get(name, f"--{name.replace('_', '-')}")
        if key.is_switch:
            option += f"/--no-{option.removeprefix('--')}"
        rule = "" if key.is_switch else f": {key.rule.replace(' in quotes', '').rstrip(',')}"
        if name != "views":
            command = click.option(option, name, default=None, help=f"[{key.table}]{rule}")(command)
    return command


@click.command()
@click.option(
    "--config", "path", type=PATH, envvar="PLOTCAM_CONFIG", default="camera.toml", help="To write."
)
@_key_options
@views_option
def init(path: Path, **options: Any) -> None:
    """Write a commented config for this camera. An existing file is never replaced.

    Each option sets the key of its name. Paths are relative to the config.
    """
    values = {key: value for key, value in options.items() if value not in (None, ())}
    examples = {key: value for key, value in _EXAMPLE_PLACE.items() if key not in values}
    if (source := values.get("source", "")).startswith("replay:"):  # but this one is to here
        values["source"] = f"replay:{Path(source.removeprefix('replay:')).absolute()}"
    write_config(path, {"field": "field", **values, **examples})
    say(f"Wrote {path}.")
    if examples:
        say(f"It has only examples for {', '.join(examples)}. They set when it shoots: edit them.")
    say(f"Next: plotcam check --config {path}")
