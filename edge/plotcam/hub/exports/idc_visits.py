"""IDC as other programs take it: one value for each plot and visit."""

from datetime import date
from statistics import fmean
from typing import NamedTuple

from plotcam.hub.analysis.ranking.evidence import Scope
from plotcam.hub.analysis.ranking.idc_visits import (
    UNDATED,
    ChosenRatings,
    anchor_of,
    by_plot,
    chosen_ratings,
)
from plotcam.hub.analysis.refresh import refresh_days, refresh_photo_ratings
from plotcam.hub.db.plots import Plot, layout
from plotcam.hub.db.store import Store
from plotcam.hub.exports.options import ExportOptions


class IdcVisit(NamedTuple):
    plot: Plot
    day: date | None  # the visit's first
    value: float
    model: str | None
    anchor: str | None  # what its photos' colours rest on
    stretch: str | None  # values of one stretch share whatever cast is left


def idc_visits(store: Store, options: ExportOptions) -> list[IdcVisit]:
    """Those that the IDC ranking rests on, as they were measured, by plot and day."""
    chosen = _chosen(store, options)
    known = {plot.id: plot for plot in layout(store)}
    visits = [
        IdcVisit(
            known.get(plot) or Plot(plot),
            None if day == UNDATED else date.fromisoformat(day),
            round(fmean(one.value for one in own), 3),
            chosen.model,
            anchor_of(own),
            "+".join(map(str, sorted({one.stretch for one in own if one.stretch}))) or None,
        )
        for (plot, day), own in by_plot(chosen.visits).items()
        if options.plot in (None, plot)
    ]
    return sorted(visits, key=lambda one: (one.plot.id, one.day or date.min))


def idc_visit_notes(store: Store, options: ExportOptions) -> list[str]:
    """What those values rest on, and what they leave out."""
    chosen = _chosen(store, options)
    return [f"IDC: {note}" for note in chosen.notes] if chosen.model else []


def _chosen(store: Store, options: ExportOptions) -> ChosenRatings:
    refresh_days(store)
    refresh_photo_ratings(store)
    return chosen_ratings(store, Scope(options.for_idc(store).model, options.since, options.until))
