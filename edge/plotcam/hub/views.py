"""What the pages ask of the store. Each answer takes a few index look-ups for a plot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from plotcam.core.quality import OK
from plotcam.hub.analysis.counting import ScoreCounter, Tally
from plotcam.hub.analysis.model_choice import ranked_scores, score_sets
from plotcam.hub.analysis.ranking import TRAITS, checked_trait
from plotcam.hub.db.cameras import camera_count
from plotcam.hub.db.days import Day, plot_days, scored_period, values_of_day
from plotcam.hub.db.plots import Plot
from plotcam.hub.db.readings import has_several_streams, slot_rows, span_of_day
from plotcam.hub.db.seasons import season_in_view
from plotcam.hub.db.shots import Shot, newest_shots, shots_between
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import newest_shot_s, reading_count
from plotcam.hub.live import NO_LINK, LinkState
from plotcam.hub.times import HOUR_S, epoch, moment
from plotcam.hub.trial.layout import plots
from plotcam.hub.trial.location import Site, site_of

MAP_TRAITS = (*TRAITS, "morning_mean")
MAP_MEMORY_S = HOUR_S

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
    camera: str | None = None  # several are joined by commas
    model: str | None = None


@dataclass(frozen=True)
class FieldMap:
    at: datetime | None
    cells: list[MapCell]


def overview(store: Store, link: LinkState = NO_LINK) -> Overview:
    site, sets = site_of(store), score_sets(store)
    first_day, last_day = scored_period(store)
    return Overview(
        field=site.field,
        zone=str(site.zone),
        cameras=camera_count(store),
        readings=reading_count(store),
        plots=len(plots(store)),
        first_day=first_day,
        last_day=last_day,
        latest_at=moment(_last_shot_s(store)),
        models=[one.model for one in sets if one.model and one.simulated == sets[0].simulated],
        simulated=bool(sets and sets[0].simulated),
        counters=store.counters(),
        broker=link.broker,
        connected=link.is_up and not store.trouble,
    )


def field_map(store: Store, at: datetime | None = None) -> FieldMap:
    """Each plot's newest reading in the hour up to `at`, by the ranked model if it has one.

    As in the traits, cameras on one plot are averaged, and a score that does not count is withheld.
    """
    at_s = epoch(at) if at else _last_shot_s(store)
    if at_s is None:
        return FieldMap(None, list(map(MapCell, plots(store))))
    scores = ranked_scores(store)
    all_plots = plots(store)
    shots = newest_shots(
        store,
        [plot.id for plot in all_plots],
        at_s,
        MAP_MEMORY_S,
        model=scores.model if scores else None,
        simulated=scores is None or scores.simulated,
    )
    counter, site, newest = ScoreCounter(store), site_of(store), {s.plot: s for s in shots}
    cells = [
        _cell(store, counter, site, plot, newest[plot.id]) if plot.id in newest else MapCell(plot)
        for plot in all_plots
    ]
    return FieldMap(moment(at_s), cells)


def _last_shot_s(store: Store) -> int | None:
    """Of the season in view."""
    newest_s, times = newest_shot_s(store), season_in_view(store).times
    if newest_s is None or newest_s < times.start:
        return None
    if newest_s in times:
        return newest_s
    _, last_day = scored_period(store)
    span = last_day and span_of_day(store, last_day, *site_of(store).bounds(last_day))
    return span[1] if span else None


def _cell(store: Store, counter: ScoreCounter, site: Site, plot: Plot, shot: Shot) -> MapCell:
    if shot.wilt is None:
        return MapCell(plot, None, shot.quality, shot.at, shot.camera, shot.model)
    at = epoch(shot.at)
    day = site.bounds(site.day_of(at))
    # Only the whole day shows whether two cameras are clones, but most plots have just one.
    period = day if has_several_streams(store, plot.id, *day) else (at, at + 1)
    tally = counter.tally(plot.id, slot_rows(store, plot.id, *period), shot.model, shot.simulated)
    if at not in tally.wilts:
        reason = tally.left_out.get((at, shot.camera))
        return MapCell(plot, None, reason, shot.at, shot.camera, shot.model)
    return MapCell(plot, tally.wilt(at), OK, shot.at, ", ".join(tally.wilts[at]), shot.model)


def day_map(store: Store, day: date, trait: str = TRAITS[0]) -> FieldMap:
    """One trait of a day. `quality` is `ok`, or says why there is no value."""
    values = values_of_day(store, day, checked_trait(trait, MAP_TRAITS), ranked_scores(store))
    seen = {
        plot: (value, note if value is None else OK, None, None, model)
        for plot, (value, note, model) in values.items()
    }
    noon = moment(round(site_of(store).noon(day)))
    return FieldMap(noon, [MapCell(plot, *seen.get(plot.id, ())) for plot in plots(store)])


def day_slots(store: Store, day: date) -> list[datetime]:
    """Evenly spaced times that span the day's readings."""
    site = site_of(store)
    if not (span := span_of_day(store, day, *site.bounds(day))):
        return []
    first, last = span
    step_s = site.schedule.interval_s if site.schedule else 900
    step_s *= 1 + (last - first) // (step_s * _MAX_STOPS)
    return [moment(at) for at in range(first + -first % step_s, last + step_s, step_s)]


def plot_day(store: Store, plot: str, day: date, model: str | None = None) -> list[Shot]:
    """The day's slots, with one model's scores: `model`, or else the one with most of them."""
    shots = shots_between(store, plot, *site_of(store).bounds(day))
    shots = [shot for shot in shots if not shot.simulated] or shots
    if model is None:
        model = _usual_model(store, [shot.model for shot in shots if shot.wilt is not None])
    # Each frame once: a camera and the hub may both have scored it with that model.
    own = {(shot.camera, shot.capture): shot for shot in shots if shot.model == model}
    unscored = [s for s in shots if s.wilt is None and (s.camera, s.capture) not in own]
    return sorted([*own.values(), *unscored], key=lambda shot: shot.at)


def tally_of(store: Store, shots: Sequence[Shot]) -> Tally:
    """Which of the scores that `plot_day` gave count."""
    if not (scored := [shot for shot in shots if shot.wilt is not None]):
        return Tally([], {}, {})
    first = scored[0]
    rows = slot_rows(store, first.plot, epoch(first.at), epoch(scored[-1].at) + 1)
    return ScoreCounter(store).tally(first.plot, rows, first.model, first.simulated)


def plot_season(store: Store, plot: str, model: str | None = None) -> list[Day]:
    days = plot_days(store, plot, site_of(store).zone)
    simulated = all(day.simulated for day in days if day.usable) and any(d.simulated for d in days)
    days = [day for day in days if day.simulated == simulated]
    if model is None:
        scored = [day for day in days if day.usable] or [day for day in days if day.model]
        model = _usual_model(store, [day.model for day in scored])
    return [day for day in days if day.model in (model, None)]


def _usual_model(store: Store, models: list[str | None]) -> str | None:
    """The ranked model if it is among them, or else the commonest."""
    scores = ranked_scores(store)
    if scores and scores.model in models:
        return scores.model
    return Counter(models).most_common(1)[0][0] if models else None
