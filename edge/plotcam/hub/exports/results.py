"""Tables of the layout and the days, also as other programs take them."""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from statistics import fmean

from plotcam.hub.analysis.model_choice import ranked_scores
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.days import Day, stream_days
from plotcam.hub.db.plots import DESIGN, Plot, design_of, layout, layout_table
from plotcam.hub.db.store import Store
from plotcam.hub.exports.options import ExportOptions, Table
from plotcam.hub.exports.rankings import chosen_ranking
from plotcam.hub.trial.layout import plots
from plotcam.hub.trial.location import site_of

DAY_TRAITS = ("midday_mean", "p90", "hours_wilted", "morning_mean", "recovery")

_DAY_VALUES = (
    "midday_mean", "p90", "hours_wilted", "onset", "morning_mean", "recovery",
    "usable", "expected", "model", "simulated", "note",
)  # fmt: skip


def plots_table(store: Store, _: ExportOptions) -> Table:
    """As imported, so that it can be imported again; with no layout, what cameras have named."""
    columns, rows = layout_table(store)
    return columns, rows or [(plot.id, *design_of(plot)) for plot in plots(store)]


def days_table(store: Store, options: ExportOptions) -> Table:
    """A row for each plot, day and model."""
    refresh_days(store)
    values = attrgetter(*_DAY_VALUES)
    days = _days(store, options, options.model)
    rows = ((day.plot, day.day, *values(day), *design_of(plot)) for plot, day in days)
    return ("plot", "day", *_DAY_VALUES, *DESIGN), rows


def ranked_days(store: Store, options: ExportOptions) -> Iterator[tuple[Plot, Day]]:
    """The days that have a value by one model, for formats with one value to a plot and day."""
    refresh_days(store)
    scores = ranked_scores(store, options.model, options.since, options.until)
    if scores is None:
        return iter(())
    return (
        (plot, day)
        for plot, day in _days(store, options, scores.model)
        if day.simulated == scores.simulated and day.midday_mean is not None
    )


def statgenhtp_table(store: Store, options: ExportOptions) -> Table:
    traits = attrgetter(*DAY_TRAITS)
    columns = "genotype", "plotId", "timePoint", "repId", "rowNum", "colNum"
    return (*columns, *DAY_TRAITS, "treatment", "block", "model", "simulated"), (
        (
            plot.genotype,
            plot.id,
            day.day,
            plot.rep or plot.block,
            plot.row,
            plot.column,
            *traits(day),
            plot.treatment,
            plot.block,
            day.model,
            day.simulated,
        )
        for plot, day in ranked_days(store, options)
    )


def fieldbook_table(store: Store, options: ExportOptions) -> Table:
    """Field Book imports no observations, so the scores ride along as columns of the field."""
    means: dict[str, list[float]] = defaultdict(list)
    last: dict[str, tuple[object, ...]] = {}
    for plot, day in ranked_days(store, options):
        means[plot.id].append(day.midday_mean or 0)
        last[plot.id] = day.midday_mean, day.day, day.simulated
    ranks = {
        (treatment.treatment, entry.genotype): entry.rank
        for treatment in chosen_ranking(store, options).treatments
        for entry in treatment.genotypes
    }
    columns = "wilt_rank", "wilt_season_mean", "wilt_last", "wilt_last_day", "wilt_simulated"
    return ("plot_id", *DESIGN, *columns), [
        (
            plot.id,
            *design_of(plot),
            ranks.get((plot.treatment, plot.genotype or "")),
            round(fmean(means[plot.id]), 2) if plot.id in last else None,
            *last.get(plot.id, (None, None, None)),
        )
        for plot in plots(store)
    ]


def _days(store: Store, options: ExportOptions, model: str | None) -> Iterator[tuple[Plot, Day]]:
    zone, known = site_of(store).zone, {plot.id: plot for plot in layout(store)}
    days = stream_days(store, zone, options.since, options.until, plot=options.plot, model=model)
    return ((known.get(day.plot) or Plot(day.plot), day) for day in days)
