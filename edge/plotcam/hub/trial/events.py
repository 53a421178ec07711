"""Logging irrigation, rain, a note or an excluded period, once it makes sense."""

from datetime import datetime

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.events import EventKind, add_event
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.plots import has_treatment, is_plot_in_use
from plotcam.hub.db.seasons import in_season_of
from plotcam.hub.db.store import Store
from plotcam.hub.times import PLAUSIBLE_TIMES, epoch

MAX_NOTE_CHARS = 500
MAX_AMOUNT_MM = 2000


def log_event(
    store: Store,
    kind: EventKind,
    start: datetime,
    end: datetime | None = None,
    *,
    plot: str | None = None,
    treatment: str | None = None,
    amount_mm: float | None = None,
    note: str = "",
) -> int:
    if any(epoch(at) not in PLAUSIBLE_TIMES for at in (start, end or start)):
        raise PlotcamError("an event's year is between 1971 and 2170")
    if end and end <= start:
        raise PlotcamError("an event must end after it starts")
    if amount_mm is not None and not 0 <= amount_mm <= MAX_AMOUNT_MM:
        raise PlotcamError(f"an amount is between 0 and {MAX_AMOUNT_MM} mm")
    if len(note) > MAX_NOTE_CHARS:
        raise PlotcamError(f"a note may have {MAX_NOTE_CHARS} characters at most")
    store = in_season_of(store, epoch(start))
    plot = plot and Placement(store).resolve(plot)
    # A misspelt name would exclude nothing, and nobody would notice.
    if plot is not None and not is_plot_in_use(store, plot):
        raise PlotcamError(f"there is no plot {plot!r}")
    if treatment is not None and not has_treatment(store, treatment):
        raise PlotcamError(f"no plot has the treatment {treatment!r}")
    return add_event(
        store, kind, start, end, plot=plot, treatment=treatment, amount_mm=amount_mm, note=note
    )
