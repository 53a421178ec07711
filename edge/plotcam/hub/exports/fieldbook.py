"""A Field Book field file. The app imports no observations, so results ride along as columns."""

from collections import defaultdict
from dataclasses import replace
from datetime import date
from statistics import fmean

from plotcam.core.tables.write import Row
from plotcam.core.wording import some_of
from plotcam.hub.analysis.ranking import IDC, TRAITS
from plotcam.hub.db.idc_ratings import idc_models
from plotcam.hub.db.plots import DESIGN, Plot, design_of
from plotcam.hub.db.store import Store
from plotcam.hub.exports.idc_visits import idc_visits
from plotcam.hub.exports.options import ExportOptions, Table
from plotcam.hub.exports.rankings import chosen_ranking, ranking_notes
from plotcam.hub.exports.results import DAY_TRAITS, ranked_days
from plotcam.hub.trial.layout import plots
from plotcam.hub.trial.plot_names import field_book_ids

_RESULTS = ("rank", "season_mean", "last", "last_day")

_Series = dict[str, list[tuple[float, date | None]]]  # each plot's values, by day


def fieldbook_table(store: Store, options: ExportOptions) -> Table:
    every, wilt = plots(store), _wilt_options(store, options)
    series: _Series = defaultdict(list)
    is_simulated = {}
    for plot, day in ranked_days(store, wilt):
        is_simulated[plot.id] = day.simulated
        if wilt.trait in DAY_TRAITS and (value := getattr(day, wilt.trait)) is not None:
            series[plot.id].append((value, day.day))
    columns = ["plot_id", *DESIGN, *(f"wilt_{name}" for name in (*_RESULTS, "simulated", "trait"))]
    rows = [
        [id, *design_of(plot), *results, is_simulated.get(plot.id), wilt.trait]
        for plot, id, results in zip(
            every, field_book_ids(every), _results(store, wilt, every, series), strict=True
        )
    ]
    if idc_models(store):
        series, anchors = defaultdict(list), {}
        for visit in idc_visits(store, options):
            series[visit.plot.id].append((visit.value, visit.day))
            anchors[visit.plot.id] = visit.anchor
        columns += (f"idc_{name}" for name in (*_RESULTS, "last_anchor"))
        idc = _results(store, replace(options, trait=IDC), every, series)
        rows = [
            [*row, *results, anchors.get(plot.id)]
            for row, results, plot in zip(rows, idc, every, strict=True)
        ]
    if any(plot.number for plot in every):
        columns.append("plot_number")
        rows = [[*row, plot.number or plot.id] for row, plot in zip(rows, every, strict=True)]
    return columns, [
        row for row, plot in zip(rows, every, strict=True) if options.plot in (None, plot.id)
    ]


def fieldbook_notes(store: Store, options: ExportOptions) -> list[str]:
    wilt, every = _wilt_options(store, options), plots(store)
    notes = ranking_notes(store, wilt)
    if idc_models(store):
        notes += (f"IDC: {note}" for note in ranking_notes(store, replace(options, trait=IDC)))
    pairs = zip(every, field_book_ids(every), strict=True)
    if changed := [f"{plot.id} as {id}" for plot, id in pairs if id != plot.id]:
        notes.append(
            f"Field Book refuses a slash in an id, so the file has {some_of(changed, 3)}. "
            "The hub knows such plots by either."
        )
    return notes


def _wilt_options(store: Store, options: ExportOptions) -> ExportOptions:
    trait = TRAITS[0] if options.trait == IDC else options.trait
    return replace(options.for_wilt(store), trait=trait)


def _results(store: Store, options: ExportOptions, every: list[Plot], series: _Series) -> list[Row]:
    ranks = {
        (treatment.treatment, entry.genotype): entry.rank
        for treatment in chosen_ranking(store, options).treatments
        for entry in treatment.genotypes
    }
    return [
        (
            ranks.get((plot.treatment, plot.genotype or "")),
            round(fmean(value for value, _ in own), 2) if own else None,
            *(own[-1] if own else (None, None)),
        )
        for plot in every
        for own in [series.get(plot.id)]
    ]
