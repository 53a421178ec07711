"""`plotcam train idc`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from plotcam.cli.console import Format, FormatOption, print_rows, say, with_progress
from plotcam.core.errors import PlotcamError


def idc(
    ratings: Annotated[
        Path,
        typer.Argument(
            metavar="RATINGS",
            help="A table with rating and file, plot or colour shares; or its folder.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model to write.")] = Path(
        "idc-model.json"
    ),
    graph: Annotated[
        Path | None,
        typer.Option(metavar="FILE.svg", help="The canopy graph. Default: beside the model."),
    ] = None,
    photos: Annotated[
        Path | None,
        typer.Option(metavar="DIR|ZIP", help="Where the photos are. Default: beside the table."),
    ] = None,
    classifier: Annotated[
        str, typer.Option(metavar="NAME", help="The one to save, or 'best' by cv_mpca.")
    ] = "ordinal-svm",
    features: Annotated[
        Literal["hue", "shares"] | None,
        typer.Option(help="Mean hue and brown (the default), or the paper's yellow and brown."),
    ] = None,
    date: Annotated[
        str | None,
        typer.Option(help="The date to compare alone. Default: the one richest in every rating."),
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, max=100, help="Of 10-fold validation.")] = 10,
    column: Annotated[
        list[str] | None, typer.Option(metavar="NAME=HEADER", help="Name a column's header.")
    ] = None,
    from_name: Annotated[
        str | None,
        typer.Option(metavar="REGEX", help="Take plot, genotype or date from each file's name."),
    ] = None,
    share_scale: Annotated[
        float, typer.Option(min=0.001, max=100, help="Multiply a table's shares by this.")
    ] = 1,
    credit: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What the data are, for the model's card.")
    ] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Compare IDC classifiers on your ratings, save one, and draw its canopy graph."""
    from plotcam.train.idc import compare, dataset, fit

    fit.check_classifier(classifier)
    graph = graph or out.with_name(f"{out.stem}.svg")
    if out.is_dir() or len({path.resolve() for path in (ratings, out, graph)}) < 3:
        raise PlotcamError("--out and --graph must name two files, neither of them the table")
    canopies = dataset.read_canopies(
        ratings,
        say,
        photos=photos,
        columns={name: header for name, _, header in (c.partition("=") for c in column or ())},
        name_pattern=from_name,
        share_scale=share_scale,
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
