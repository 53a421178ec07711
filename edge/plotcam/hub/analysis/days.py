"""Making a plot's day from its readings: which of them count, and what alert they raise."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import combinations
from statistics import fmean
from typing import Any

from plotcam.core.protocol.messages import Alert
from plotcam.hub.analysis.traits import Score, Traits, day_traits, usual_interval_s, wilted_spells
from plotcam.hub.db.alerts import raise_alert
from plotcam.hub.db.days import NewDay
from plotcam.hub.db.events import excluded_periods
from plotcam.hub.db.readings import SlotRow, slot_rows
from plotcam.hub.db.seasons import in_season_of
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import Stream, find_stream
from plotcam.hub.times import moment
from plotcam.hub.trial.location import Site

CLONED = "two boards sent this camera's readings"

_DEFAULT_INTERVAL_S = 900


class DayMaker:
    def __init__(self, store: Store, site: Site) -> None:
        self._store = store
        self._site = site
        self._streams: dict[int, Stream] = {}

    def make(self, plot: str, day: date) -> Iterator[NewDay]:
        """One for each model, and real and simulated apart. Sustained wilt raises its alert."""
        rows = slot_rows(self._store, plot, *self._site.bounds(day))
        if not rows:
            return
        interval_s = self._interval_s(rows)
        expected = self._site.expected_slots(day, interval_s)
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
            traits = day_traits(scores, interval_s, self._site.noon(day), self._site.daylight(day))
            counts = len(scores), max(len(scores), expected)
            yield NewDay(model or "", simulated, *traits, *counts, _note(traits, reason))
            if spells := list(wilted_spells(scores, interval_s)):
                raise_alert(self._store, day, self._alert(plot, spells[-1], usable[-1]))

    def _interval_s(self, rows: list[SlotRow]) -> int:
        """As the day shows it, if it has rows enough: an interval may be changed in mid-season."""
        times = list(dict.fromkeys(row.at for row in rows if row.stream_id == rows[-1].stream_id))
        schedule = self._site.schedule
        if len(times) >= (12 if schedule else 4):
            return usual_interval_s(times)
        return schedule.interval_s if schedule else _DEFAULT_INTERVAL_S

    def _usable(
        self, scored: list[SlotRow], excluded: list[range]
    ) -> tuple[list[SlotRow], str | None]:
        """The rows that may enter a trait, and the chief reason that others may not."""
        timed = [row for row in scored if row.timed]
        if self._is_cloned(timed):
            return [], CLONED
        trusted = [row for row in timed if not row.disputed]
        usable = [row for row in trusted if not any(row.at in period for period in excluded)]
        losses = {
            "the clock was not synced": len(scored) - len(timed),
            CLONED: len(timed) - len(trusted),
            "excluded": len(trusted) - len(usable),
        }
        return usable, max(losses, key=losses.__getitem__) if len(usable) < len(scored) else None

    def _is_cloned(self, rows: list[SlotRow]) -> bool:
        """Whether two boards shot side by side under one name, rather than one after the other."""
        streams = {row.stream_id for row in rows}
        if len(streams) < 2:
            return False
        times: dict[tuple[str, str], list[int]] = defaultdict(list)
        for row in rows:
            stream = self._stream(row.stream_id)
            if not stream.from_folder:
                times[stream.camera, stream.board or stream.name].append(row.at)
        return any(
            one[0] == other[0]
            and max(times[one][0], times[other][0]) < min(times[one][-1], times[other][-1])
            for one, other in combinations(times, 2)
        )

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
