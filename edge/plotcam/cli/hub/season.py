"""`plotcam hub season`."""

from dataclasses import astuple
from datetime import datetime
from pathlib import Path

import click

from plotcam.cli.console import Format, print_rows, say
from plotcam.cli.hub.options import data_dir_option, open_store, season_option


@click.group()
def season() -> None:
    """List, start, join or rename seasons. A long gap starts one by itself."""


@season.command("list")
@data_dir_option
@click.option("--format", "form", type=click.Choice(Format, case_sensitive=False), default="table")
def list_(data_dir: Path, form: Format) -> None:
    """Each season, with the days of its first and last data."""
    from plotcam.hub.trial.seasons import SeasonSummary, season_summaries

    with open_store(data_dir) as store:
        print_rows(SeasonSummary.__match_args__, map(astuple, season_summaries(store)), form)


@season.command()
@click.argument("name")
@data_dir_option
@click.option("--since", type=click.DateTime(["%Y-%m-%d"]), help="Its first day. Default: today.")
def start(name: str, data_dir: Path, since: datetime | None) -> None:
    """Start a season, with a layout, assignments and events of its own."""
    from plotcam.hub.db.plots import layout
    from plotcam.hub.trial.location import observe_site
    from plotcam.hub.trial.seasons import start_season

    with open_store(data_dir, create=True) as store:
        day = since.date() if since else observe_site(store).day_of(store.now_s())
        plots = len(layout(start_season(store, name, day)))
    say(f"Season {name} starts on {day}, with {f'{plots:,} plots' if plots else 'no layout yet'}")


@season.command()
@data_dir_option
@season_option
def join(data_dir: Path, season: str | None) -> None:
    """Make a season a part of the one before it, whatever gap lies between them."""
    from plotcam.hub.trial.seasons import join_with_earlier

    with open_store(data_dir, season=season) as store:
        join_with_earlier(store)


@season.command()
@click.argument("name")
@data_dir_option
@season_option
def rename(name: str, data_dir: Path, season: str | None) -> None:
    """Call a season NAME, instead of after its year."""
    from plotcam.hub.trial.seasons import rename_season

    with open_store(data_dir, season=season) as store:
        rename_season(store, name)
