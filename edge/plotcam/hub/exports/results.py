"""Tables of what the hub has worked out: days and rankings, also as other programs take them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple
from operator import attrgetter
from statistics import fmean

from plotcam.hub.analysis.days import SELECT_DAYS, Day, day_from, refresh_days
from plotcam.hub.analysis.genotypes import GenotypeRank
from plotcam.hub.analysis.ranking import Ranking, idc_ranking, wilt_ranking
from plotcam.hub.analysis.series import chosen_series
from plotcam.hub.exports.options import ExportOptions, Table
from plotcam.hub.site import site_of
from plotcam.hub.store import Store
from plotcam.hub.trial.layout import Plot, layout, plots

DAY_TRAITS = ("midday_mean", "p90", "hours_wilted", "morning_mean", "recovery")

_DAY_VALUES = (
    *("midday_mean", "p90", "hours_wilted", "onset", "morning_mean", "recovery"),
    *("usable", "expected", "model", "simulated", "note"),
)
_TRIAL = ("genotype", "treatment", "site", "rep", "block", "row", "column")


def days_table(store: Store, options: ExportOptions) -> Table:
    """A row for each plot, day and model."""
    _refresh(store, options)
    values, trial = attrgetter(*_DAY_VALUES), attrgetter(*_TRIAL)
    days = _days(store, options, "(?3 IS NULL OR model = ?3)", options.model)
    rows = ((day.plot, day.day, *values(day), *trial(plot)) for plot, day in days)
    return ("plot", "day", *_DAY_VALUES, *_TRIAL), rows


def ranked_days(store: Store, options: ExportOptions) -> Iterator[tuple[Plot, Day]]:
    """The days that have a value by one model, for formats with one value to a plot and day."""
    _refresh(store, options)
    series = chosen_series(store, options.model)
    if series is None:
        return iter(())
    condition = "model = ?3 AND simulated = ?4 AND midday_mean IS NOT NULL"
    return _days(store, options, condition, series.model, series.simulated)


def statgenhtp_table(store: Store, options: ExportOptions) -> Table:
    traits = attrgetter(*DAY_TRAITS)
    columns = "genotype", "plotId", "timePoint", "repId", "rowNum", "colNum"
    return (*columns, *DAY_TRAITS, "treatment", "block", "model", "simulated"), (
        (
            *(plot.genotype, plot.id, day.day, plot.rep or plot.block, plot.row, plot.column),
            *(*traits(day), plot.treatment, plot.block, day.model, day.simulated),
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
        for treatment in _wilt_ranking(store, options).treatments
        for entry in treatment.genotypes
    }
    columns = "wilt_rank", "wilt_season_mean", "wilt_last", "wilt_last_day", "wilt_simulated"
    return ("plot_id", *_TRIAL, *columns), [
        (
            *astuple(plot),
            ranks.get((plot.treatment, plot.genotype or "")),
            round(fmean(means[plot.id]), 2) if plot.id in last else None,
            *last.get(plot.id, (None, None, None)),
        )
        for plot in plots(store)
    ]


def ranking_table(store: Store, options: ExportOptions) -> Table:
    return _table_of(_wilt_ranking(store, options))


def idc_ranking_table(store: Store, options: ExportOptions) -> Table:
    return _table_of(idc_ranking(store, options.stale_ok, model=options.model))


def ranking_notes(store: Store, what: str, options: ExportOptions) -> list[str]:
    """What a reader of the table `what` must be told, even if it has no rows."""
    if what == "ranking":
        ranking = _wilt_ranking(store, options)
    elif what == "idc-ranking":
        ranking = idc_ranking(store, options.stale_ok, model=options.model)
    else:
        return []
    notes = list(ranking.notes)
    for one in ranking.treatments:
        if why := one.refusal or one.caveat:
            verdict = "Not ranked" if one.refusal else "Take care"
            notes.append(f"{verdict}{f' ({one.treatment})' if one.treatment else ''}: {why}.")
    return notes


def _wilt_ranking(store: Store, options: ExportOptions) -> Ranking:
    return wilt_ranking(
        *(store, options.trait),
        model=options.model,
        since=options.since,
        until=options.until,
        stale_ok=options.stale_ok,
    )


def _table_of(ranking: Ranking) -> Table:
    context = "treatment", "days", "heritability", "trait", "model", "simulated", "note"
    return (*GenotypeRank.__match_args__, *context), [
        (
            *(*astuple(entry), one.treatment, one.days, one.heritability),
            *(ranking.trait, ranking.model, ranking.simulated, one.refusal or one.caveat),
        )
        for one in ranking.treatments
        for entry in one.genotypes
    ]


def _refresh(store: Store, options: ExportOptions) -> None:
    if not (options.stale_ok and store.refits_in_background):
        refresh_days(store)


def _days(
    store: Store, options: ExportOptions, condition: str, *parameters: object
) -> Iterator[tuple[Plot, Day]]:
    site, known = site_of(store), {plot.id: plot for plot in layout(store)}
    if options.plot is not None:
        parameters = (*parameters, options.plot)
        condition += f" AND plot = ?{len(parameters) + 2}"
    for row in store.stream(
        f"{SELECT_DAYS} WHERE +day BETWEEN ?1 AND ?2 AND {condition} ORDER BY plot, day",
        *(*options.days, *parameters),
    ):
        day = day_from(row, site)
        yield known.get(day.plot) or Plot(day.plot), day
