"""What every command shares: results on stdout, progress and errors on stderr."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import click

from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import NamePattern
from plotcam.core.scales import RaterScale
from plotcam.core.tables.write import Row, cell_text, csv_chunks, json_chunks

Item = TypeVar("Item")

_PAGE_ROWS = 2000


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


PATH = click.Path(path_type=Path, readable=False)  # whoever opens it reports what is wrong

format_option = click.option(
    "--format", "form", type=click.Choice(Format, case_sensitive=False), default="table"
)


def _name_pattern(_: click.Context, __: click.Parameter, text: str | None) -> NamePattern | None:
    return None if text is None else NamePattern(text)


from_name_option = click.option(
    "--from-name",
    "pattern",
    metavar="REGEX",
    callback=_name_pattern,
    help="Read names by its groups: plot, genotype, date and time, or year, month and so on.",
)


def _rater_scale(_: click.Context, __: click.Parameter, text: str | None) -> RaterScale | None:
    return None if text is None else RaterScale.parse(text)


scale_option = click.option(
    "--scale",
    metavar="BEST-WORST",
    callback=_rater_scale,
    help="The rater's, such as 1-5, 1-9, 0-5 or 0-100. Default: the one that the header states.",
)


def pairs(texts: Iterable[str], option: str) -> dict[str, str]:
    """The values of an option that is repeated as NAME=VALUE."""
    found = {}
    for text in texts:
        name, _, value = text.partition("=")
        if not (name and value):
            raise PlotcamError(f"{option} takes NAME=VALUE, not {text!r}")
        found[name.strip().lower()] = value
    return found


def print_rows(columns: Sequence[str], rows: Iterable[Row], form: Format) -> None:
    chunks = {Format.TABLE: _table_lines, Format.CSV: csv_chunks, Format.JSON: json_chunks}[form]
    for chunk in chunks(columns, rows):
        sys.stdout.write(chunk)


def say(message: str) -> None:
    with suppress(OSError):  # a log on a full disk must not stop the work
        print(message, file=sys.stderr, flush=True)


def log_to_stderr() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("plotcam").setLevel(logging.INFO)


def with_progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items`, with a progress bar if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total=total, description=label)


def _table_lines(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """Aligned columns. Widths only grow, a page at a time, so that any length streams."""
    widths = [0] * len(columns)
    lines = ([cell_text(value) for value in row] for row in chain([columns], rows))
    while page := list(islice(lines, _PAGE_ROWS)):
        widths = [max(width, *map(len, cells)) for width, *cells in zip(widths, *page, strict=True)]
        for line in page:
            yield "  ".join(map(str.ljust, line, widths)).rstrip() + "\n"
