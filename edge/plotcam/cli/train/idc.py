"""`plotcam train idc`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from plotcam.cli.console import (
    PATH,
    Format,
    format_option,
    from_name_option,
    pairs,
    print_rows,
    say,
    scale_option,
    with_progress,
)
from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import NamePattern
from plotcam.core.scales import RaterScale

if TYPE_CHECKING:
    from plotcam.idc.model import FeatureSet


@click.command()
@click.argument("ratings", type=PATH)
@click.option("--out", type=PATH, default="idc-model.json", metavar="FILE", help="The new model.")
@click.option("--graph", type=PATH, metavar="FILE.svg", help="Default: beside the model.")
@click.option("--photos", type=PATH, metavar="DIR|ZIP", help="Default: beside the table.")
@click.option("--classifier", default="ordinal-svm", help="The one to save, or 'best' by cv_mpca.")
@click.option(
    "--features",
    type=click.Choice(["hue", "shares"]),
    help="Mean hue and brown (the default), or the paper's yellow and brown.",
)
@click.option("--date", help="Compare on this date alone. Default: the richest in every rating.")
@click.option("--repeats", type=click.IntRange(1, 100), default=10, help="Of 10-fold validation.")
@click.option("--column", multiple=True, metavar="NAME=HEADER", help="Name a column's header.")
@click.option("--sheet", metavar="NAME", help="Of a workbook.")
@scale_option
@from_name_option
@click.option(
    "--share-scale", type=click.FloatRange(0.001, 100), default=1, help="Multiply a table's shares."
)
@click.option("--true-colour", is_flag=True, help="Take photos that no chart corrects as they are.")
@click.option("--credit", help="What the data are, for the model's card.")
@format_option
def idc(
    ratings: Path,
    out: Path,
    graph: Path | None,
    photos: Path | None,
    classifier: str,
    features: "FeatureSet | None",
    date: str | None,
    repeats: int,
    column: tuple[str, ...],
    sheet: str | None,
    scale: RaterScale | None,
    pattern: NamePattern | None,
    share_scale: float,
    true_colour: bool,
    credit: str | None,
    form: Format,
) -> None:
    """Compare IDC classifiers on your ratings, save one, and draw its canopy graph.

    RATINGS is a table with a rating and each canopy's file, plot or colour shares; or
    the folder that holds it.
    """
    from plotcam.train.idc import compare, dataset, fit

    fit.check_classifier(classifier)
    graph = graph or out.with_name(f"{out.stem}.svg")
    if out.is_dir() or len({path.resolve() for path in (ratings, out, graph)}) < 3:
        raise PlotcamError("--out and --graph must name two files, neither of them the table")
    canopies = dataset.read_canopies(
        ratings,
        say,
        photos=photos,
        columns=pairs(column, "--column"),
        sheet=sheet,
        scale=scale,
        pattern=pattern,
        share_scale=share_scale,
        true_colour=true_colour,
    )
    feature_set = fit.feature_set(canopies, features)
    tables = {
        label: list(with_progress(compare.compare(subset, feature_set, repeats), label))
        for label, subset in compare.subsets(canopies, date).items()
    }
    rows = ((label, *figures) for label, table in tables.items() for figures in table)
    print_rows(("dates", *compare.Figures._fields), rows, form)

    chosen = fit.choose(tables[compare.ALL_DATES], classifier)
    model = fit.save_model(out, canopies, feature_set, chosen, credit or ratings.resolve().name)
    fit.save_graph(graph, model, canopies)
    say(
        f"Fitted {chosen.classifier} on {model.card['canopies']:,} canopies of "
        f"{model.card['plots']:,} plots. Wrote {out} ({model.id}) and {graph}."
    )
