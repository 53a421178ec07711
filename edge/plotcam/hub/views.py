"""What the pages ask of the store. Each answer takes a few index look-ups for a plot."""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime

from plotcam.core.quality import OK
from plotcam.hub.analysis.days import SELECT_DAYS, Day, day_from
from plotcam.hub.analysis.ranking import TRAITS, checked_trait
from plotcam.hub.analysis.series import all_series, chosen_series
from plotcam.hub.shots import Shot, select_shots
from plotcam.hub.site import HOUR_S, site_of
from plotcam.hub.store import Store, epoch, moment
from plotcam.hub.trial.layout import Plot, plots

MAP_TRAITS = (*TRAITS, "morning_mean")

_MAP_MEMORY_S = HOUR_S
_MAX_STOPS = 288


@dataclass(frozen=True)
class Overview:
    field: str | None
    zone: str
    cameras: int
    readings: int
    plots: int
    first_day: date | None
    last_day: date | None
    latest_at: datetime | None
    models: list[str]  # the one that is ranked comes first
    simulated: bool
    counters: dict[str, int]
    broker: str | None
    connected: bool


@dataclass(frozen=True)
class MapCell:
    plot: Plot
    wilt: float | None = None
    quality: str | None = None
    at: datetime | None = None
    camera: str | None = None
    model: str | None = None


@dataclass(frozen=True)
class FieldMap:
    at: datetime | None
    cells: list[MapCell]


def overview(store: Store) -> Overview:
    site, series = site_of(store), all_series(store)
    first_day, last_day = (
        store.value(f"SELECT day FROM days WHERE usable > 0 ORDER BY day {order} LIMIT 1")
        for order in ("ASC", "DESC")
    )
    return Overview(
        field=site.field,
        zone=str(site.zone),
        cameras=store.value("SELECT count(*) FROM cameras WHERE field = ?", site.field),
        readings=store.value("SELECT coalesce(sum(held), 0) FROM streams"),
        plots=len(plots(store)),
        first_day=first_day and date.fromisoformat(first_day),
        last_day=last_day and date.fromisoformat(last_day),
        latest_at=moment(_latest_s(store)),
        models=[one.model for one in series if one.model and one.simulated == series[0].simulated],
        simulated=bool(series and series[0].simulated),
        counters=store.counters(),
        broker=store.link.broker,
        connected=store.link.is_up,
    )


def field_map(store: Store, at: datetime | None = None) -> FieldMap:
    """Each plot's newest reading in the hour up to `at`, by the ranked model if it has one."""
    at_s = epoch(at) if at else _latest_s(store)
    if at_s is None:
        return FieldMap(None, list(map(MapCell, plots(store))))
    series = chosen_series(store)
    all_plots = plots(store)
    shots = select_shots(
        store,
        """id IN (SELECT (
            SELECT id FROM readings
            WHERE current AND plot = value AND at > ?2 - ?3 AND at <= ?2 AND simulated <= ?4
            ORDER BY at DESC, missed, model IS ?5 DESC, seq DESC LIMIT 1
        ) FROM json_each(?1))""",
        json.dumps([plot.id for plot in all_plots]),
        *(at_s, _MAP_MEMORY_S, series is None or series.simulated, series and series.model),
    )
    seen = {s.plot: (s.wilt, s.quality, s.at, s.camera, s.model) for s in shots}
    return FieldMap(moment(at_s), [MapCell(plot, *seen.get(plot.id, ())) for plot in all_plots])


def day_map(store: Store, day: date, trait: str = TRAITS[0]) -> FieldMap:
    """One trait of a day. `quality` is `ok`, or says why there is no value."""
    series = chosen_series(store)
    rows = store.rows(
        f"""SELECT plot, {checked_trait(trait, MAP_TRAITS)}, note, nullif(model, '') FROM days
            WHERE day = ? AND simulated = ? AND (model = ? OR usable = 0) ORDER BY usable""",
        *(str(day), bool(series and series.simulated), series and series.model),
    )
    seen = {
        plot: (value, note if value is None else OK, None, None, model)
        for plot, value, note, model in rows
    }
    noon = moment(round(site_of(store).noon(day)))
    return FieldMap(noon, [MapCell(plot, *seen.get(plot.id, ())) for plot in plots(store)])


def day_slots(store: Store, day: date) -> list[datetime]:
    """Evenly spaced times that span the day's readings."""
    site = site_of(store)
    within = "FROM readings WHERE current AND plot = days.plot AND at >= ?2 AND at < ?3"
    [(first, last)] = store.rows(
        f"""SELECT min((SELECT min(at) {within})), max((SELECT max(at) {within}))
            FROM days WHERE day = ?1""",
        *(str(day), *site.bounds(day)),
    )
    if first is None:
        return []
    step_s = site.schedule.interval_s if site.schedule else 900
    step_s *= 1 + (last - first) // (step_s * _MAX_STOPS)
    return [moment(at) for at in range(first + -first % step_s, last + step_s, step_s)]


def plot_day(store: Store, plot: str, day: date, model: str | None = None) -> list[Shot]:
    """The day's slots, with one model's scores: `model`, or else the one with most of them."""
    shots = select_shots(
        store,
        "current AND plot = ? AND at >= ? AND at < ? ORDER BY at",
        *(plot, *site_of(store).bounds(day)),
    )
    shots = [shot for shot in shots if not shot.simulated] or shots
    if model is None:
        model = _usual_model(store, [shot.model for shot in shots if shot.wilt is not None])
    own = {shot.capture for shot in shots if shot.model == model}
    return [s for s in shots if s.model == model or (s.wilt is None and s.capture not in own)]


def plot_season(store: Store, plot: str, model: str | None = None) -> list[Day]:
    site = site_of(store)
    days = [
        day_from(row, site)
        for row in store.rows(f"{SELECT_DAYS} WHERE plot = ? ORDER BY day", plot)
    ]
    simulated = all(day.simulated for day in days if day.usable) and any(d.simulated for d in days)
    days = [day for day in days if day.simulated == simulated]
    if model is None:
        model = _usual_model(store, [day.model for day in days if day.usable])
    return [day for day in days if day.model in (model, None)]


def _usual_model(store: Store, models: list[str | None]) -> str | None:
    """The ranked model if it is among them, or else the commonest."""
    series = chosen_series(store)
    if series and series.model in models:
        return series.model
    return Counter(models).most_common(1)[0][0] if models else None


def _latest_s(store: Store) -> int | None:
    """A clock that has run ahead must not pin the map to a day that has not come."""
    latest: int | None = store.value(
        "SELECT coalesce(max(last_at) FILTER (WHERE last_at <= ?), max(last_at)) FROM streams",
        store.now_s() + HOUR_S,
    )
    return latest
