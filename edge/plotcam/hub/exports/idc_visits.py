"""IDC as other programs take it: one value for each plot and visit."""

from datetime import date
from typing import NamedTuple

from plotcam.hub.analysis.ranking.evidence import Scope
from plotcam.hub.analysis.ranking.idc_visits import UNDATED, idc_evidence
from plotcam.hub.analysis.refresh import refresh_days, refresh_photo_ratings
from plotcam.hub.db.plots import Plot, layout
from plotcam.hub.db.store import Store
from plotcam.hub.exports.options import ExportOptions


class IdcVisit(NamedTuple):
    plot: Plot
    day: date | None  # the visit's first
    value: float
    model: str | None


def idc_visits(store: Store, options: ExportOptions) -> list[IdcVisit]:
    """Those that the IDC ranking rests on, by plot and day."""
    refresh_days(store)
    refresh_photo_ratings(store)
    model = options.for_idc(store).model
    evidence = idc_evidence(store, Scope(model, options.since, options.until))
    known = {plot.id: plot for plot in layout(store)}
    return [
        IdcVisit(
            known.get(one.plot) or Plot(one.plot),
            None if one.day == UNDATED else date.fromisoformat(one.day),
            round(one.value, 3),
            evidence.model,
        )
        for one in sorted(evidence.observations, key=lambda o: (o.plot, o.day != UNDATED, o.day))
        if options.plot in (None, one.plot)
    ]
