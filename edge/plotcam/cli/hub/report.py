"""`plotcam hub report`."""

from pathlib import Path
from typing import Any

import click

from plotcam.cli.console import PATH, say
from plotcam.cli.hub.options import data_dir_option, open_store, ranking_options, season_option
from plotcam.core.errors import PlotcamError


@click.command()
@data_dir_option
@click.option("--out", type=PATH, default="report.html", show_default=True, metavar="FILE.html")
@season_option
@ranking_options
def report(data_dir: Path, out: Path, season: str | None, **others: Any) -> None:
    """Write the season's results as one file, to read in a browser, print or send."""
    from plotcam.core.files import write_atomically
    from plotcam.hub.exports import ExportOptions
    from plotcam.hub.trial.seasons import in_season_until
    from plotcam.hub.web.report import report_html

    if out.suffix.lower() not in (".html", ".htm"):
        raise PlotcamError(f"--out must name an .html file, not {out}. A browser prints it as PDF")
    options = ExportOptions(**others)
    with open_store(data_dir, season=season) as store:
        page = report_html(in_season_until(store, options.until), options)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, page.encode())
    say(f"Wrote {out}")
