"""The wilt commands of `plotcam train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from plotcam.cli.console import PATH, Format, format_option, print_rows, say, with_progress
from plotcam.cli.train.options import (
    binary_of,
    check_writable,
    credit_option,
    device_option,
    grid_of,
    settings_of,
    source_of,
    source_options,
    training_options,
)
from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import NamePattern
from plotcam.core.files import write_atomically
from plotcam.core.scales import RaterScale
from plotcam.train.wilt.options import Network, Settings, Source, SplitKind, SplitPlan
from plotcam.wilt.bundled import MODEL_CHOICES, model_path

if TYPE_CHECKING:
    from plotcam.train.wilt.results import Results
    from plotcam.train.wilt.run import Run

ZENODO = "https://zenodo.org/records/8256382/files"
PAPER_PATCHES = ("40x40", "40x80", "80x80", "80x120", "120x120", "120x160")
PAPER_OVERLAPS = (0.0, 0.25, 0.4)

_SOURCE_OPTIONS = {"labels", "frames", "column", "sheet", "scale", "pattern"}
_ADAPTING_TAKES = {*_SOURCE_OPTIONS, "start", "out", "seed", "form"}


@click.command()
@click.argument("labels", type=PATH)
@click.option("--out", type=PATH, help="Train on all frames as well, and write the model here.")
@click.option("--from", "start", metavar=MODEL_CHOICES, help="Adapt this model to the ratings.")
@training_options
@click.option("--patch", metavar="HxW", default="80x120", help="In pixels.")
@click.option("--overlap", default=0.25, help="The share of a patch that is in its neighbour.")
@click.option("--positive", metavar="4,3", help="For binary bags: the ratings that mean yes.")
@click.option("--negative", metavar="0,1", help="For binary bags: the ratings that mean no.")
@click.option("--run-dir", type=PATH, help="For checkpoints and the report. Default: in runs/.")
@device_option
@credit_option
@source_options
@format_option
def wilt(
    labels: Path,
    out: Path | None,
    start: str | None,
    patch: str,
    overlap: float,
    positive: str | None,
    negative: str | None,
    run_dir: Path | None,
    device: str,
    credit: str | None,
    frames: Path | None,
    column: tuple[str, ...],
    sheet: str | None,
    scale: RaterScale | None,
    pattern: NamePattern | None,
    form: Format,
    **training: Any,
) -> None:
    """Train a wilt model and judge it on held-out plots, or adapt one with --from."""
    source = source_of(labels, frames, column, sheet, scale, pattern)
    grid, binary = grid_of(patch, overlap), binary_of(positive, negative)
    settings = settings_of(grid=grid, binary=binary, **training)
    if out:
        check_writable(out, labels)
        settings.check_exportable()
    if start:
        _refuse_training_options()
        _adapt(source, model_path(start), out, settings.seeds[0], form)
        return
    from plotcam.train.wilt.run import Run, RunContext

    _finish(
        Run.start(source, settings, RunContext(run_dir, device, with_progress)), out, credit, form
    )


@click.command()
@click.argument("labels", type=PATH)
@click.option("--model", metavar=MODEL_CHOICES, default="bundled")
@click.option("--report", type=PATH, help="A folder for tables, figures and every score.")
@source_options
@format_option
def evaluate(labels: Path, model: str, report: Path | None, form: Format, **source: Any) -> None:
    """Judge a model file against your ratings."""
    from plotcam.train.wilt import evaluation
    from plotcam.train.wilt.labels import load_labels
    from plotcam.wilt import WiltModel

    scorer, rated = WiltModel.load(model), load_labels(source_of(labels, **source))
    _show(evaluation.evaluate(scorer, rated, with_progress), report, form)


@click.command()
@click.argument("run_dir", type=PATH)
@click.option("--out", type=PATH, required=True, help="The model to write.")
@device_option
@credit_option
@format_option
def export(run_dir: Path, out: Path, device: str, credit: str | None, form: Format) -> None:
    """Finish a run: train on all its frames, and write the int8 file that cameras take."""
    from plotcam.train.wilt.run import Run, RunContext

    run = Run.reopen(run_dir, RunContext(device=device, progress=with_progress))
    check_writable(out, Path(run.source.path))
    run.settings.check_exportable()
    _finish(run, out, credit, form)


@click.command()
@click.argument("labels", type=PATH)
@click.option("--patch", "patches", metavar="HxW", multiple=True, default=PAPER_PATCHES)
@click.option("--overlap", "overlaps", type=float, multiple=True, default=PAPER_OVERLAPS)
@training_options
@click.option("--run-dir", type=PATH, default="runs/sweep", help="For the runs and the report.")
@device_option
@source_options
@format_option
def sweep(
    labels: Path,
    patches: tuple[str, ...],
    overlaps: tuple[float, ...],
    run_dir: Path,
    device: str,
    frames: Path | None,
    column: tuple[str, ...],
    sheet: str | None,
    scale: RaterScale | None,
    pattern: NamePattern | None,
    form: Format,
    **training: Any,
) -> None:
    """Train at each patch size and overlap, and plot the results."""
    training["network"] = training["network"] or Network.MOBILE
    source = source_of(labels, frames, column, sheet, scale, pattern)
    settings = settings_of(**training)
    if settings.network not in (Network.MOBILE, Network.PAPER):
        raise PlotcamError(f"{settings.network} has no patches to vary: sweep mobile or paper")
    grids = [grid_of(patch, overlap) for overlap in overlaps for patch in patches]
    from plotcam.train.wilt.run import RunContext
    from plotcam.train.wilt.sweep import COLUMNS, sweep_grids

    context = RunContext(device=device, progress=with_progress)
    rows, notes = sweep_grids(source, settings, grids, run_dir, context)
    say("\n".join(notes))
    print_rows(COLUMNS, rows, form)
    say(f"Wrote {run_dir / 'report.md'}")


@click.command()
@click.argument("labels", type=PATH, nargs=-1, required=True)
@click.option("--rater", multiple=True, metavar="HEADER", help="A column of one rater's ratings.")
@click.option(
    "--model",
    metavar=f"{MODEL_CHOICES}|none",
    default="bundled",
    help="With none, no frames are read.",
)
@source_options
@format_option
def agreement(
    labels: tuple[Path, ...],
    rater: tuple[str, ...],
    model: str,
    column: tuple[str, ...],
    form: Format,
    **source: Any,
) -> None:
    """Compare raters with each other, with themselves and with a model.

    Give each rater's LABELS, or one table with a rater column, or one with a column for each.
    """
    from plotcam.train.wilt.raters import compare_raters
    from plotcam.wilt import WiltModel

    choices = {header: (*column, f"rating={header}") for header in rater} or {"": column}
    sources = [
        (header or str(path), source_of(path, column=choice, **source))
        for path in labels
        for header, choice in choices.items()
    ]
    scorer = None if model == "none" else WiltModel.load(model)
    names = ("accuracy", "within_one", "mae", "rmse", "bias", "kappa")
    rows = [
        (first, second, figures.count, *_rounded(figures, names), figures.confusion)
        for first, second, figures in compare_raters(sources, scorer, with_progress)
    ]
    print_rows(("first", "second", "frames", *names, "confusion"), rows, form)


@click.command()
@click.argument("folder", type=PATH, default="wilt-data")
@click.option("--url", default=ZENODO, help="The folder on the web that has the two files.")
def fetch(folder: Path, url: str) -> None:
    """Download the paper's frames (656 MB) and their ratings; resume and verify them."""
    from plotcam.train.wilt.fetch import fetch_dataset

    table = fetch_dataset(folder, url, with_progress)
    say("Banerjee et al., Study of Leaf Wilt in Soybean Plants, doi:10.5281/zenodo.8256382")
    print(table)


@click.command()
@click.argument("labels", type=PATH)
@click.option("--unrated", type=PATH, required=True, help="Frames for the trunk to learn from.")
@click.option("--ground", type=PATH, required=True, help="Photos in img/, plant masks in mask/.")
@click.option("--leave-out", multiple=True, help="A plot that the trunk must not see.")
@click.option("--steps", type=click.IntRange(1), default=60_000, help="Of distillation.")
@click.option("--scenes", type=click.IntRange(3), default=2400, help="To learn the ground from.")
@click.option("--out", type=PATH, required=True, help="The model to write.")
@click.option("--run-dir", type=PATH, default="runs/bundle", help="For checkpoints and reports.")
@device_option
@credit_option
@source_options
@format_option
def bundle(
    labels: Path,
    unrated: Path,
    ground: Path,
    leave_out: tuple[str, ...],
    steps: int,
    scenes: int,
    out: Path,
    run_dir: Path,
    device: str,
    credit: str | None,
    form: Format,
    **source_choices: Any,
) -> None:
    """Build the bundled model from nothing: its trunk, and then its head. It takes hours."""
    from plotcam.train.wilt.bundled.build import TrunkPlan, trunk_file
    from plotcam.train.wilt.hardware import Hardware
    from plotcam.train.wilt.run import Run, RunContext, dataset_for

    source, split = source_of(labels, **source_choices), SplitPlan(SplitKind.EACH_PLOT)
    check_writable(out, labels)
    data = dataset_for(source, Settings(split=split), RunContext(None, device, with_progress))
    plan = TrunkPlan(str(unrated), str(ground), leave_out, steps, scenes)
    trunk = trunk_file(plan, run_dir / "trunk", Hardware.named(device), with_progress)
    context = RunContext(run_dir / "head", device, with_progress)
    _finish(Run(source, data, Settings(split=split), context, trunk), out, credit, form)


def _finish(run: "Run", out: Path | None, credit: str | None, form: Format) -> None:
    say(f"Training in {run.folder}. If it is cut short, the same command resumes it.")
    results = run.validate()
    _show(results, run.folder, form)
    if out:
        _write_model(out, run.final_model(results, credit))


def _show(results: "Results", report: Path | None, form: Format) -> None:
    say("\n".join(results.notes))
    rows = ((name, *figure) for name, figure in results.summary().items())
    print_rows(("figure", "mean", "sd"), rows, form)
    if report:
        from plotcam.train.wilt.report import write_report

        say(f"Wrote {write_report(results, report)}")


def _adapt(source: Source, start: Path, out: Path | None, seed: int, form: Format) -> None:
    from plotcam.train.wilt.adapt import adapt
    from plotcam.train.wilt.dataset import load_dataset
    from plotcam.train.wilt.labels import load_labels
    from plotcam.wilt import WiltModel

    WiltModel.load(start)
    if out and out.resolve() == start.resolve():
        raise PlotcamError(f"--out would replace {start}, which you may want back: name a new file")
    data = load_dataset(load_labels(source), with_progress)
    result = adapt(start.read_bytes(), data, seed, with_progress)
    say("\n".join(result.notes))
    names = ("accuracy", "within_one", "mae", "bias")
    rows = [
        (name, len(scored.labels), *_rounded(scored.agreement(), names))
        for name, scored in (("old", result.old), ("new", result.new))
    ]
    print_rows(("model", "ratings", *names), rows, form)
    if out:
        _write_model(out, result.file)
    say(
        "The new model is better."
        if result.is_better
        else "The new model is no better than the old. Keep the old one, or rate more plots."
    )


def _refuse_training_options() -> None:
    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if is_given and option.name not in _ADAPTING_TAKES:
            raise PlotcamError(f"{option.opts[0]} does not go with --from, which refits the head")


def _write_model(out: Path, file: bytes) -> None:
    from plotcam.wilt import WiltModel

    model = WiltModel.from_bytes(file)
    write_atomically(out, file)
    say(f"Wrote {out} ({model.id}, {len(file) / 1e6:.2f} MB)")


def _rounded(figures: object, names: tuple[str, ...]) -> list[float | None]:
    return [value and round(value, 3) for value in (getattr(figures, name) for name in names)]
