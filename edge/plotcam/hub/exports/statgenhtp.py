"""The long table that statgenHTP's `createTimePoints` takes."""

from collections import Counter
from datetime import date
from operator import attrgetter

from plotcam.core.tables.write import Row
from plotcam.core.wording import some_of
from plotcam.hub.analysis.model_choice import score_sets
from plotcam.hub.analysis.ranking import IDC
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.idc_ratings import idc_models
from plotcam.hub.db.plots import Plot, layout
from plotcam.hub.db.store import Store
from plotcam.hub.exports.idc_visits import idc_visit_notes, idc_visits
from plotcam.hub.exports.options import ExportOptions, Table
from plotcam.hub.exports.rankings import day_notes
from plotcam.hub.exports.results import DAY_TRAITS, ranked_days
from plotcam.hub.trial.layout import area_factors

_KEYS = ("genotype", "plotId", "timePoint", "repId", "rowNum", "colNum")
_CONTEXT = ("treatment", "block", "model", "simulated", "site")


def statgenhtp_table(store: Store, options: ExportOptions) -> Table:
    """Wilt or IDC, never both: statgenHTP fits each time point, and they share none."""
    if _is_of_idc(store, options):
        return (*_KEYS, IDC, *_CONTEXT, "anchor", "stretch"), [
            (
                *_row(one.plot, one.day or _stand_in_day(store), [one.value], one.model, False),
                one.anchor,
                one.stretch,
            )
            for one in idc_visits(store, options)
            if options.site in (None, one.plot.site)
        ]
    traits = attrgetter(*DAY_TRAITS)
    return (*_KEYS, *DAY_TRAITS, *_CONTEXT), (
        _row(plot, day.day, traits(day), day.model, day.simulated)
        for plot, day in ranked_days(store, options)
        if options.site in (None, plot.site)
    )


def statgenhtp_notes(store: Store, options: ExportOptions) -> list[str]:
    notes = _repeat_notes([plot for plot in layout(store) if options.site in (None, plot.site)])
    if not _is_of_idc(store, options):
        others = ["This is wilt. For IDC, give --trait idc."] if idc_models(store) else []
        return [*day_notes(store, options), *notes, *others]
    if any(visit.day is None for visit in idc_visits(store, options)):
        notes.append(f"Ratings with no date stand at the timePoint {_stand_in_day(store)}.")
    return [*idc_visit_notes(store, options), *notes]


def _row(plot: Plot, day: date, values: Row, model: str | None, simulated: bool) -> Row:
    place = plot.rep or plot.block, plot.row, plot.column
    context = plot.treatment, plot.block, model, simulated, plot.site
    return plot.genotype, plot.id, day, *place, *values, *context


def _is_of_idc(store: Store, options: ExportOptions) -> bool:
    refresh_days(store)
    models = idc_models(store)
    return options.trait == IDC or options.model in models or bool(models and not score_sets(store))


def _stand_in_day(store: Store) -> date:
    return date(store.now().year, 1, 1)


def _repeat_notes(plots: list[Plot]) -> list[str]:
    """statgenHTP refuses two plots with one row and column."""
    placed = [plot for plot in plots if plot.row is not None and plot.column is not None]
    factors = [f for f in area_factors(placed) if len(set(map(attrgetter(f), placed))) > 1]
    notes = []
    if factors and len({(plot.row, plot.column) for plot in placed}) < len(placed):
        columns = " and ".join("repId" if factor == "rep" else factor for factor in factors)
        how = ", or export one at a time with --site" if factors == ["site"] else ""
        notes.append(
            f"Rows and columns repeat, which statgenHTP refuses: split the table by {columns}{how}."
        )
    place_of = attrgetter(*factors, "row", "column")
    uses = Counter(map(place_of, placed))
    if sharing := [plot.id for plot in placed if uses[place_of(plot)] > 1]:
        notes.append(f"Plots {some_of(sharing)} share a row and column, which statgenHTP refuses.")
    return notes
