"""Tables of the layout and the days."""

from collections.abc import Iterator
from operator import attrgetter

from plotcam.core.tables.write import Row
from plotcam.hub.analysis.conditions import Conditions
from plotcam.hub.analysis.model_choice import ranked_scores
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.analysis.season import SEASON_TRAITS, findings, season_groups
from plotcam.hub.db.days import Day, stream_days
from plotcam.hub.db.plots import DESIGN, Plot, design_of, layout, layout_table
from plotcam.hub.db.seasons import season_in_view
from plotcam.hub.db.store import Store
from plotcam.hub.exports.options import ExportOptions, Table
from plotcam.hub.trial.layout import plots
from plotcam.hub.trial.location import site_of

DAY_TRAITS = ("midday_mean", "p90", "hours_wilted", "morning_mean", "recovery")

_DAY_VALUES = (
    "midday_mean", "p90", "hours_wilted", "onset", "morning_mean", "recovery",
    "usable", "expected", "model", "simulated", "note",
)  # fmt: skip


def plots_table(store: Store, options: ExportOptions) -> Table:
    """As imported, so that it can be imported again; with no layout, what cameras have named."""
    columns, rows = layout_table(store)
    rows = rows or [(plot.id, *design_of(plot)) for plot in plots(store)]
    return columns, [row for row in rows if options.plot in (None, row[0])]


def days_table(store: Store, options: ExportOptions) -> Table:
    """A row for each plot, day and model."""
    refresh_days(store)
    values = attrgetter(*_DAY_VALUES)
    days = _days(store, options, options.model)
    conditions = Conditions(store)
    rows = (
        (
            day.plot,
            day.day,
            *values(day),
            *design_of(plot),
            day.stormy,
            day.cover_pct,
            conditions.midday_vpd_kpa(day.day),
            conditions.days_since_water(plot, day.day),
        )
        for plot, day in days
    )
    about = "stormy", "cover_pct", "midday_vpd_kpa", "days_since_water"
    return ("plot", "day", *_DAY_VALUES, *DESIGN, *about), rows


def season_table(store: Store, options: ExportOptions) -> Table:
    """A row for each plot. `note` says why each trait that it lacks was withheld."""
    refresh_days(store)
    scores = ranked_scores(store, options.model, options.since, options.until)
    groups = season_groups(store, scores, options.since, options.until)
    days = {course.plot.id: list(course.days) for group in groups for course in group.courses}
    found = {trait: findings(trait, groups) for trait in SEASON_TRAITS}
    subject = scores and scores.model, scores and scores.simulated, season_in_view(store).name

    def row(plot: Plot) -> Row:
        if not (own := days.get(plot.id)):
            blanks = [None] * len(SEASON_TRAITS)
            return plot.id, *blanks, 0, None, None, *subject, "no usable frame", *design_of(plot)
        traits = {trait: by_plot[plot.id] for trait, by_plot in found.items()}
        notes = "; ".join(
            f"{name}: {one.note}" for name, one in traits.items() if one.value is None
        )
        values = (one.value for one in traits.values())
        return (
            plot.id,
            *values,
            len(own),
            own[0],
            own[-1],
            *subject,
            notes or None,
            *design_of(plot),
        )

    about = "days", "first_day", "last_day", "model", "simulated", "season", "note"
    chosen = [plot for plot in plots(store) if options.plot in (None, plot.id)]
    return ("plot", *SEASON_TRAITS, *about, *DESIGN), list(map(row, chosen))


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
