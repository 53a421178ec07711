"""`plotcam hub season`."""

from collections.abc import Sequence
from dataclasses import astuple
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from plotcam.cli.console import Format, print_rows, say
from plotcam.cli.hub.options import (
    data_dir_option,
    force_date_option,
    open_store,
    place_options,
    season_option,
    timezone_option,
)
from plotcam.cli.hub.rescoring import rescoring_progress, say_each
from plotcam.core.errors import PlotcamError

if TYPE_CHECKING:
    from plotcam.hub.imports.receipt import Receipt
    from plotcam.hub.trial.location import Place


@click.group()
def season() -> None:
    """List, start, place, join, rename or rescore seasons. A long gap starts one by itself."""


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
@force_date_option
@place_options
def start(
    name: str, data_dir: Path, since: datetime | None, is_date_meant: bool, place: "Place | None"
) -> None:
    """Start a season, with a layout, assignments and events of its own."""
    from plotcam.hub.imports.seasons import record_start
    from plotcam.hub.trial.dates import check_season_start
    from plotcam.hub.trial.entries import telling_how_to_insist
    from plotcam.hub.trial.location import observe_site

    with open_store(data_dir, create=True) as store:
        day = since.date() if since else observe_site(store).day_of(store.now_s())
        if since and not is_date_meant:
            with telling_how_to_insist(on_date="give --force"):
                check_season_start(store, name, day)
        _say_done(record_start(store, name, day, place))


@season.command("place")
@data_dir_option
@season_option
@place_options
@timezone_option
def place_(data_dir: Path, season: str | None, place: "Place | None", timezone: str | None) -> None:
    """Say where the field is, so that midday follows the sun. Default: the cameras' own place."""
    from plotcam.hub.trial.location import observe_site, set_place

    with open_store(data_dir, timezone, season=season, create=bool(place or timezone)) as store:
        earlier = observe_site(store).place
        if place:
            set_place(store, place)
        site = observe_site(store)
    if earlier and earlier != site.place:
        say(f"The field was at {earlier.latitude:g}, {earlier.longitude:g}")
    if site.place:
        say(f"The field is at {site.place.latitude:g}, {site.place.longitude:g}, in {site.zone}")
    if site.caveat:
        say(site.caveat)


@season.command()
@data_dir_option
@season_option
def join(data_dir: Path, season: str | None) -> None:
    """Make a season a part of the one before it, whatever gap lies between them."""
    from plotcam.hub.imports.seasons import record_join

    with open_store(data_dir, season=season) as store:
        _say_done(record_join(store))


@season.command()
@click.argument("name")
@data_dir_option
@season_option
def rename(name: str, data_dir: Path, season: str | None) -> None:
    """Call a season NAME, instead of after its year."""
    from plotcam.hub.trial.seasons import rename_season

    with open_store(data_dir, season=season) as store:
        rename_season(store, name)


@season.command()
@data_dir_option
@season_option
@click.option("--model", metavar="ID", help="One that has scored it before. Default: the field's.")
@click.option(
    "--region",
    metavar="LEFT,TOP,RIGHT,BOTTOM",
    help="The capture.region of cameras whose readings name none, as those of release 0.1.0.",
)
@click.option(
    "--camera", "cameras", metavar="NAME", multiple=True, help="One that had it; repeatable."
)
def rescore(
    data_dir: Path,
    season: str | None,
    model: str | None,
    region: str | None,
    cameras: Sequence[str],
) -> None:
    """Score a season's frames with the field's model and rank it on that, though it is finished."""
    from msgspec import structs

    from plotcam.cli.region import region_of
    from plotcam.hub.rescoring.seasons import rescore_season

    if (region is not None) != bool(cameras):
        raise PlotcamError("give --region and --camera together")
    edges = structs.astuple(part) if (part := region_of(region)) else None
    with open_store(data_dir, season=season) as store:
        say_each(
            rescore_season(store, model, rescoring_progress, cards=cameras or None, region=edges)
        )


def _say_done(receipt: "Receipt") -> None:
    say(" ".join(receipt.notes))
    say(f"To take it back: plotcam hub undo {receipt.id}")
