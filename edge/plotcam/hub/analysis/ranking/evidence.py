"""What a ranking can rest on: each plot-day of the season has a value, or a reason for none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from operator import attrgetter
from sys import intern
from typing import NamedTuple

from plotcam.core.scales import WORST_WILT
from plotcam.core.wording import counted, some_of
from plotcam.hub.analysis.model_choice import chosen_among, score_sets
from plotcam.hub.analysis.ranking.results import Measure, Observation, Omission
from plotcam.hub.analysis.traits import MIN_WILT
from plotcam.hub.db.days import ScoreSet, UnrankedDay, stormy_frames, trait_values, unranked_days
from plotcam.hub.db.events import Event, EventKind, events
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import other_fields
from plotcam.hub.times import epoch
from plotcam.hub.trial.location import Site, site_of

_WILT = Measure(0, WORST_WILT, min_stress=MIN_WILT)
DAY_MEASURES = {"midday_mean": _WILT, "p90": _WILT, "hours_wilted": _WILT._replace(highest=24)}

_EXCLUSIONS_SHOWN = 5


class Scope(NamedTuple):
    """Within the season in view. None stands for the default."""

    model: str | None = None
    since: date | None = None
    until: date | None = None  # included

    def holds(self, day: date) -> bool:
        return (self.since or date.min) <= day <= (self.until or date.max)


@dataclass(frozen=True, kw_only=True)
class Evidence:
    measure: Measure
    absence: str  # the reason to give for a plot that has nothing on a day when others have
    model: str | None = None
    simulated: bool = False
    notes: list[str] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    bounded_plots: list[str] = field(default_factory=list)
    anchor: str | None = None  # what the colours of IDC photos rest on
    is_levelled: bool = False  # between stretches of those photos
    season_days: list[str] | None = None  # if each plot has one value, for all of these


def day_evidence(trait: str, store: Store, scope: Scope) -> Evidence:
    """One of the traits of a plot's day, by one model."""
    period = scope.since, scope.until
    scores = chosen_among(sets := score_sets(store, *period), scope.model)
    # With one copy of each name, a ranking's many passes stay in the processor's cache.
    observations = [
        Observation(intern(plot), intern(day), value, stress, weight)
        for plot, day, value, stress, weight in (
            trait_values(store, trait, scores, *period) if scores else ()
        )
    ]
    unranked = groupby(unranked_days(store, trait, scores, *period), attrgetter("plot", "day"))
    omissions = [Omission(*key, _why_no_value(list(rows), scores)) for key, rows in unranked]
    notes = wilt_notes(store, sets, scope, has_days=bool(observations or omissions))
    if scores and not observations:
        notes.append("No plot has a day with enough frames yet.")
    return Evidence(
        measure=DAY_MEASURES[trait],
        absence="no reading came",
        model=(scores.model or None) if scores else None,
        simulated=bool(scores and scores.simulated),
        notes=notes,
        observations=observations,
        omissions=omissions,
    )


def wilt_notes(store: Store, sets: list[ScoreSet], scope: Scope, *, has_days: bool) -> list[str]:
    """What holds for every trait of wilt. `sets` are those of the scope's period."""
    scores = chosen_among(sets, scope.model)
    notes = [*_model_notes(scores, sets)]
    notes += _field_notes(store)
    if has_days:
        site = site_of(store)
        notes += [*filter(None, [site.caveat]), *_exclusion_notes(events(store), site, scope)]
    if scores and (stormy := stormy_frames(store, scores, scope.since, scope.until)):
        frames = counted(sum(stormy.values()), "frame")
        notes.append(f"Left out for wind or rain: {frames}, on {some_of(list(stormy))}.")
    return notes


def _why_no_value(rows: Sequence[UnrankedDay], scores: ScoreSet | None) -> str:
    alike = [row for row in rows if not row.simulated or not scores or scores.simulated]
    if not alike:
        return "the readings are simulated"
    if scores and (other := next((row for row in alike if row.value is not None), None)):
        return f"scored by model {other.model}, and not by {scores.model}"
    own = (row for row in rows if scores and (row.model, row.simulated) == scores[:2])
    return next(own, alike[0]).note or "too few frames"


def _model_notes(chosen: ScoreSet | None, sets: list[ScoreSet]) -> Iterator[str]:
    if chosen is None:
        yield "No day has been scored yet."
        return
    if chosen.simulated:
        yield "These readings are simulated."
    if any(one.simulated != chosen.simulated for one in sets):
        yield "Simulated readings are left out."
    for one in sets:
        if one != chosen and one.simulated == chosen.simulated:
            yield (
                f"Ranked on model {chosen.model} ({chosen.days:,} plot-days). "
                f"The scores of model {one.model} ({one.days:,} plot-days) are left out."
            )


def _field_notes(store: Store) -> Iterator[str]:
    if others := other_fields(store):
        yield (
            f"Readings from the field {some_of(others)} are left out: this hub's field is "
            f"{store.field}. To change that, run the hub with --field."
        )


def _exclusion_notes(diary: list[Event], site: Site, scope: Scope) -> Iterator[str]:
    """An exclusion may take frames from a day that still has a value."""

    def described(event: Event) -> str:
        times = (f"{at.astimezone(site.zone):%F %R}" for at in (event.start, event.end) if at)
        whose = f"plot {event.plot}" if event.plot else event.treatment or "the whole field"
        return f"{whose} from {' to '.join(times)}" + (f" ({event.note})" if event.note else "")

    exclusions = [
        described(event)
        for event in diary
        if event.kind == EventKind.EXCLUDE
        and site.day_of(epoch(event.start)) <= (scope.until or date.max)
        and (not event.end or site.day_of(epoch(event.end) - 1) >= (scope.since or date.min))
    ]
    if (more := len(exclusions) - _EXCLUSIONS_SHOWN) > 0:
        exclusions[_EXCLUSIONS_SHOWN:] = [f"and {more:,} more, which 'export events' lists"]
    if exclusions:
        yield f"Frames that you excluded: {'; '.join(exclusions)}."
