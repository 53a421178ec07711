"""Logging irrigation, rain, a note or an excluded period, once it makes sense."""

from datetime import date, datetime, time, timedelta

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.events import EventKind, add_event, excludes_readings
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.plots import find_plot, has_treatment, is_plot_in_use
from plotcam.hub.db.seasons import in_season_of
from plotcam.hub.db.store import Store
from plotcam.hub.times import epoch
from plotcam.hub.trial.location import known_zone

MAX_NOTE_CHARS = 500
MAX_AMOUNT_MM = 2000


def log_event(
    store: Store,
    kind: EventKind,
    start: datetime | date,
    end: datetime | date | None = None,
    *,
    plot: str | None = None,
    treatment: str | None = None,
    amount_mm: float | None = None,
    note: str = "",
) -> int:
    """A date stands for the whole day. An exclusion with no end lasts to the end of its day."""
    start, end = _period(store, kind, start, end)
    if amount_mm is not None and not 0 <= amount_mm <= MAX_AMOUNT_MM:
        raise PlotcamError(f"an amount is between 0 and {MAX_AMOUNT_MM} mm")
    if len(note) > MAX_NOTE_CHARS:
        raise PlotcamError(f"a note may have {MAX_NOTE_CHARS} characters at most")
    store = in_season_of(store, epoch(start))
    plot = plot and Placement(store).resolve(plot)
    _check_scope(store, plot, treatment)
    return add_event(
        store, kind, start, end, plot=plot, treatment=treatment, amount_mm=amount_mm, note=note
    )


def exclusion_warning(store: Store, id: int) -> str | None:
    """An idle exclusion is kept, since its readings may be yet to come. But it may be a slip."""
    if excludes_readings(store, id):
        return None
    return "it excludes no reading that the hub holds so far: check its dates"


def _period(
    store: Store, kind: EventKind, start: datetime | date, end: datetime | date | None
) -> tuple[datetime, datetime | None]:
    _check_year(start)
    zone = known_zone(store)
    if not isinstance(start, datetime):
        if zone is None:
            raise PlotcamError("a day needs the field's time zone, which the hub does not know yet")
        start = datetime.combine(start, time(), zone)
    zone = zone or start.tzinfo
    if end is None and kind == EventKind.EXCLUDE:
        end = start.astimezone(zone).date()
    if end is None:
        return start, None
    _check_year(end)
    if not isinstance(end, datetime):
        end = datetime.combine(end + timedelta(days=1), time(), zone)
    if end <= start:
        raise PlotcamError("an event must end after it starts")
    return start, end


def _check_year(day: date) -> None:
    if not 1971 <= day.year <= 2169:
        raise PlotcamError("an event's year is between 1971 and 2169")


def _check_scope(store: Store, plot: str | None, treatment: str | None) -> None:
    """A misspelt name would exclude nothing, and nobody would notice."""
    if plot is not None and not is_plot_in_use(store, plot):
        raise PlotcamError(f"there is no plot {plot!r}")
    if treatment is not None and not has_treatment(store, treatment):
        raise PlotcamError(f"no plot has the treatment {treatment!r}")
    if plot and treatment:
        found = find_plot(store, plot)
        if not found or (found.treatment or "").casefold() != treatment.casefold():
            raise PlotcamError(f"plot {plot} is not of the treatment {treatment!r}: name only one")
