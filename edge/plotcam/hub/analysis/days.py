"""Making a plot's day from its readings: which of them count, and what alert they raise."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import combinations
from statistics import fmean
from typing import Any

from plotcam.core.protocol.messages import Alert
from plotcam.hub.analysis.traits import (
    Score,
    Traits,
    day_traits,
    midday_coverage,
    usual_interval_s,
    wilted_spells,
)
from plotcam.hub.db.alerts import raise_alert
from plotcam.hub.db.days import NewDay
from plotcam.hub.db.events import excluded_periods
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.readings import SlotRow, slot_rows
from plotcam.hub.db.seasons import in_season, in_season_of, seasons
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import Stream, find_stream
from plotcam.hub.times import DAY_S, moment
from plotcam.hub.trial.location import Site, site_of

CLONED = "two boards sent this camera's readings"
CLAIMED_TWICE = "two cameras claim the plot, and one may be a clone: assign both"

_DEFAULT_INTERVAL_S = 900


class DayMaker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._sites = {one.first_day: site_of(in_season(store, one.id)) for one in seasons(store)}
        self._placement = Placement(store)
        self._streams: dict[int, Stream] = {}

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
            return
        interval_s, noon = self._interval_s(rows, site), site.noon(day)
        expected = site.expected_slots(day, interval_s)
        excluded = excluded_periods(in_season_of(self._store, rows[0].at), plot)
        score_sets = {(row.model, row.simulated) for row in rows if row.wilt is not None}
        for model, simulated in score_sets or {(None, min(row.simulated for row in rows))}:
            scored = [
                row
                for row in rows
                if row.wilt is not None and row.model == model and row.simulated == simulated
            ]
            usable, reason = self._usable(scored, excluded)
            scores = self._one_per_slot(usable)
            traits = day_traits(scores, interval_s, noon, site.daylight(day))
            counts = len(scores), max(len(scores), expected)
            note, coverage = _note(traits, reason), midday_coverage(scores, interval_s, noon)
            yield NewDay(model or "", simulated, *traits, *counts, note, coverage)
            if spells := list(wilted_spells(scores, interval_s)):
                raise_alert(self._store, day, self._alert(plot, spells[-1], usable[-1]))

    def _site_on(self, day: date) -> Site:
        """That of the day's season."""
        return self._sites[max(first_day for first_day in self._sites if first_day <= day)]

    def _interval_s(self, rows: list[SlotRow], site: Site) -> int:
        """As the day shows it, if it has rows enough: an interval may be changed in mid-season."""
        last = min(reversed(rows), key=lambda row: row.simulated)  # a real one, if there is any
        times = list(dict.fromkeys(row.at for row in rows if row.stream_id == last.stream_id))
        schedule = None if self._stream(last.stream_id).from_folder else site.schedule
        if len(times) >= (12 if schedule else 4):
            return usual_interval_s(times)
        return schedule.interval_s if schedule else _DEFAULT_INTERVAL_S

    def _usable(
        self, scored: list[SlotRow], excluded: list[range]
    ) -> tuple[list[SlotRow], str | None]:
        """The rows that may enter a trait, and the chief reason that others may not."""
        timed = [row for row in scored if row.timed]
        if cloning := self._cloning(timed):
            return [], cloning
        trusted = [row for row in timed if not row.disputed]
        usable = [row for row in trusted if not any(row.at in period for period in excluded)]
        losses = {
            "the clock was not synced": len(scored) - len(timed),
            CLONED: len(timed) - len(trusted),
            "excluded": len(trusted) - len(usable),
        }
        return usable, max(losses, key=losses.__getitem__) if len(usable) < len(scored) else None

    def _cloning(self, rows: list[SlotRow]) -> str | None:
        """Why boards that shot side by side, and not one after the other, cannot be averaged.

        A cloned card names its original's plot wherever it stands, so only the user's word shows
        that two cameras really share one.
        """
        if len({row.stream_id for row in rows}) < 2:
            return None
        times: dict[tuple[str, str], list[int]] = defaultdict(list)
        unassigned = set()
        for row in rows:
            stream = self._stream(row.stream_id)
            if not stream.from_folder:
                times[stream.camera, stream.board or stream.name].append(row.at)
                if not self._placement.is_assigned(stream, row.at):
                    unassigned.add(stream.camera)
        for one, other in combinations(times, 2):
            if max(times[one][0], times[other][0]) < min(times[one][-1], times[other][-1]):
                if one[0] == other[0]:
                    return CLONED
                if unassigned & {one[0], other[0]}:
                    return CLAIMED_TWICE
        return None

    def _one_per_slot(self, rows: list[SlotRow]) -> list[Score]:
        """Of one camera's frames in a slot the last counts. Cameras on one plot are averaged."""
        slots: dict[int, dict[str, Any]] = defaultdict(dict)
        for row in rows:
            slots[row.at][self._stream(row.stream_id).camera] = row.wilt
        return [(at, sum(wilts.values()) / len(wilts)) for at, wilts in slots.items()]

    def _stream(self, id: int) -> Stream:
        if id not in self._streams:
            self._streams[id] = find_stream(self._store, id)
        return self._streams[id]

    def _alert(self, plot: str, spell: list[Score], last: SlotRow) -> Alert:
        stream = self._stream(last.stream_id)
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


def _note(traits: Traits, reason: str | None) -> str | None:
    if traits.midday_mean is None:
        return reason or "too few frames at midday"
    if traits.p90 is None:
        return reason or "too few frames over the day"
    return None
