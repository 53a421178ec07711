"""Tables of the layout and the days."""

from collections.abc import Iterator
from operator import attrgetter

from plotcam.hub.analysis.model_choice import ranked_scores
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.days import Day, stream_days
from plotcam.hub.db.plots import DESIGN, Plot, design_of, layout, layout_table
from plotcam.hub.db.store import Store
from plotcam.hub.exports.options import ExportOptions, Table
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


def _days(store: Store, options: ExportOptions, model: str | None) -> Iterator[tuple[Plot, Day]]:
    zone, known = site_of(store).zone, {plot.id: plot for plot in layout(store)}
    days = stream_days(store, zone, options.since, options.until, plot=options.plot, model=model)
    return ((known.get(day.plot) or Plot(day.plot), day) for day in days)
