"""Making a plot's day from the readings that count, and the alert that they raise."""

from collections.abc import Iterator
from datetime import date
from statistics import fmean, median, multimode

from plotcam.core.protocol.messages import Alert
from plotcam.hub.analysis.counting import ScoreCounter
from plotcam.hub.analysis.traits import (
    Score,
    Traits,
    day_traits,
    hourly_means,
    midday_coverage,
    usual_interval_s,
    wilted_spells,
)
from plotcam.hub.db.alerts import raise_alert, withdraw_alert
from plotcam.hub.db.days import NewDay
from plotcam.hub.db.readings import SlotRow, covers_pct, slot_rows
from plotcam.hub.db.seasons import in_season, seasons
from plotcam.hub.db.store import Store
from plotcam.hub.times import DAY_S, HOUR_S, moment
from plotcam.hub.trial.location import Site, site_of

_DEFAULT_INTERVAL_S = 900
_COVER_BEFORE_NOON_S = 3 * HOUR_S  # the sun is well up, and wilt has yet to shrink the canopy
_COVER_FRAMES = 3


class DayMaker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._sites = {one.first_day: site_of(in_season(store, one.id)) for one in seasons(store)}
        self._counter = ScoreCounter(store)

    def local_days(self, utc_day: int) -> set[date]:
        """The one or two that overlap it."""
        start = utc_day * DAY_S
        site = self._site_on(moment(start).date())
        return {site.day_of(start), site.day_of(start + DAY_S - 1)}

    def make(self, plot: str, day: date) -> Iterator[NewDay]:
        """One for each model, and real and simulated apart. Sustained wilt raises its alert."""
        site = self._site_on(day)
        rows = slot_rows(self._store, plot, *site.bounds(day))
        if not rows:
            withdraw_alert(self._store, plot, day)
            return
        interval_s, noon = self._interval_s(rows, site), site.noon(day)
        due = site.expected_slots(day, interval_s)
        score_sets = {(row.model, row.simulated) for row in rows if row.wilt is not None}
        has_spell = False
        for model, simulated in score_sets or {(None, min(row.simulated for row in rows))}:
            tally = self._counter.tally(plot, rows, model, simulated)
            scores = [(at, tally.wilt(at) or 0.0) for at in tally.wilts]
            traits = day_traits(scores, interval_s, noon, site.daylight(day), tally.stormy)
            reported = {row.at for row in rows if row.simulated == simulated and row.timed}
            yield NewDay(
                model or "",
                simulated,
                *traits,
                usable=len(scores),
                expected=max(len(reported), due),
                note=_note(traits, multimode(tally.left_out.values())),
                midday_coverage=midday_coverage(scores, interval_s, noon),
                stormy=len(tally.stormy),
                cover_pct=self._cover_pct(tally.usable, noon),
                hourly=hourly_means(scores, noon),
                last_at=scores[-1][0] if scores else None,
                last_wilt=round(scores[-1][1], 2) if scores else None,
            )
            if spells := list(wilted_spells(scores, interval_s)):
                has_spell = True
                raise_alert(self._store, day, self._alert(plot, spells[-1], tally.usable[-1]))
        if not has_spell:
            withdraw_alert(self._store, plot, day)

    def _site_on(self, day: date) -> Site:
        """That of the day's season."""
        return self._sites[max(first_day for first_day in self._sites if first_day <= day)]

    def _interval_s(self, rows: list[SlotRow], site: Site) -> int:
        """As the day shows it, if it has rows enough: an interval may be changed in mid-season."""
        last = min(reversed(rows), key=lambda row: row.simulated)  # a real one, if there is any
        times = list(dict.fromkeys(row.at for row in rows if row.stream_id == last.stream_id))
        schedule = None if self._counter.stream(last.stream_id).from_folder else site.schedule
        if len(times) >= (12 if schedule else 4):
            return usual_interval_s(times)
        return schedule.interval_s if schedule else _DEFAULT_INTERVAL_S

    def _cover_pct(self, rows: list[SlotRow], noon: float) -> float | None:
        nearest = sorted(rows, key=lambda row: abs(noon - _COVER_BEFORE_NOON_S - row.at))
        covers = covers_pct(self._store, [row.id for row in nearest[:_COVER_FRAMES]])
        return round(median(covers), 1) if covers else None

    def _alert(self, plot: str, spell: list[Score], last: SlotRow) -> Alert:
        stream = self._counter.stream(last.stream_id)
        return Alert(
            field=stream.field,
            camera=stream.camera,
            plot=plot,
            since=moment(spell[0][0]),
            at=moment(spell[-1][0]),
            wilt=round(fmean([wilt for _, wilt in spell]), 2),
            frames=len(spell),
            model=last.model,
            simulated=bool(last.simulated),
        )


def _note(traits: Traits, chief_losses: list[str]) -> str | None:
    reason = next(iter(chief_losses), None)
    if traits.midday_mean is None:
        return reason or "too few frames at midday"
    if traits.p90 is None:
        return reason or "too few frames over the day"
    return None
