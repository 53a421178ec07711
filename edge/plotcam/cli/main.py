"""`plotcam`: finds the command, imports only its module, and reports errors without a traceback."""

import argparse
import importlib
import io
import sys
from contextlib import nullcontext
from typing import NamedTuple

from plotcam.core.errors import PlotcamError, needs_extra


class Command(NamedTuple):
    module: str  # in this package; it has a click command or group of this name
    summary: str
    extra: str | None = None


COMMANDS = {
    "demo": Command("demo", "run a field's day in about a minute", "hub"),
    "init": Command("camera", "write a commented config for this camera"),
    "check": Command("camera", "test the camera, clock, disk, model and broker"),
    "run": Command("camera", "shoot, score and publish, from sunrise to sunset"),
    "once": Command("camera", "do one slot, deliver it and exit"),
    "schedule": Command("camera", "list the slots of a day"),
    "readings": Command("camera", "list this camera's stored readings"),
    "score": Command("score", "rate wilt in pictures"),
    "idc": Command("idc", "rate iron deficiency chlorosis in photos"),
    "hub": Command("hub", "collect a field's readings and rank its genotypes", "hub"),
    "train": Command("train", "fit, evaluate and export models", "train"),
}


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # results are UTF-8 whatever the locale
    try:
        _run(sys.argv[1:])
    except (PlotcamError, OSError) as error:
        sys.exit(f"plotcam: {error}")


def _run(arguments: list[str]) -> None:
    parser = _parser()
    options = parser.parse_args(arguments[:1] or ["--help"])
    if options.version:
        from importlib.metadata import version

        print(f"plotcam {version('plotcam')}")
        return
    command = COMMANDS[options.command]
    with (
        needs_extra(command.extra, f"plotcam {options.command}") if command.extra else nullcontext()
    ):
        module = importlib.import_module(f"plotcam.cli.{command.module}")
        getattr(module, options.command).main(
            arguments[1:],
            prog_name=f"plotcam {options.command}",
            help_option_names=["-h", "--help"],
            show_default=True,
        )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="plotcam",
        description="Rate soybean wilt and iron chlorosis from pictures, and rank genotypes.",
        epilog="Run 'plotcam COMMAND --help' for a command's options.",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, command in COMMANDS.items():
        commands.add_parser(name, help=command.summary)
    return parser
