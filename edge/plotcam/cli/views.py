"""The option that gives a picture several plots."""

import click

from plotcam.core.plot_views import View, check_views


def _parse(_context: object, _option: object, texts: tuple[str, ...]) -> tuple[View, ...]:
    try:
        views = tuple(map(View.parse, texts))
        check_views(views)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error
    return views


views_option = click.option(
    "--view",
    "views",
    metavar="PLOT=L,T,R,B",
    multiple=True,
    callback=_parse,
    help="A plot and its part of the picture, in fractions. Repeat it for each plot.",
)
