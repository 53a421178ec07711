"""`plotcam`: finds the command, imports only its module, and reports errors without a traceback."""

import importlib
import io
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import click

from plotcam.core.errors import PlotcamError, needs_extra


class Command(NamedTuple):
    module: str  # in this package; it has a click command or group of this name
    summary: str
    extra: str | None = None


COMMANDS = {
    "demo": Command("demo", "run a field's day in about a minute", "hub"),
    "init": Command("init", "write a commented config for this camera"),
    "check": Command("camera", "test the camera, clock, disk, model and broker"),
    "run": Command("camera", "shoot, score and publish, from sunrise to sunset"),
    "once": Command("camera", "do one slot, deliver it and exit"),
    "schedule": Command("camera", "list the slots of a day"),
    "readings": Command("camera", "list this camera's stored readings"),
    "score": Command("score", "rate wilt in pictures"),
    "idc": Command("idc", "rate iron deficiency chlorosis in photos"),
    "hub": Command("hub", "collect a field's readings and rank its genotypes", "hub"),
    "provision": Command("provision", "make a list of cameras ready for their cards", "hub"),
    "train": Command("train", "fit, evaluate and export models", "train"),
}


class LazyGroup(click.Group):
    """Imports only the command that is run, so that it starts fast and needs no other's extra."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if cmd_name != "train":  # only its matrices are large enough to gain from threads
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # read once, when numpy loads
        with _naming_missing_extra(cmd_name):
            module = importlib.import_module(f"plotcam.cli.{COMMANDS[cmd_name].module}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, command.summary) for name, command in COMMANDS.items()])


@click.group(
    cls=LazyGroup,
    invoke_without_command=True,
    subcommand_metavar="COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
    epilog="Run 'plotcam COMMAND --help' for a command's options.",
)
@click.version_option(package_name="plotcam", message="plotcam %(version)s")
@click.pass_context
def plotcam(context: click.Context) -> None:
    """Rate soybean wilt and iron chlorosis from pictures, and rank genotypes."""
    if context.invoked_subcommand:
        context.with_resource(_naming_missing_extra(context.invoked_subcommand))
    else:
        print(context.get_help())


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # results are UTF-8 whatever the locale
    try:
        plotcam(prog_name="plotcam")
    except (PlotcamError, OSError) as error:
        sys.exit(f"plotcam: {error}")


def _naming_missing_extra(name: str) -> AbstractContextManager[None]:
    extra = COMMANDS[name].extra
    return needs_extra(extra, f"plotcam {name}") if extra else nullcontext()
