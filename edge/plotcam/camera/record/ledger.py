"""Accounting for slots: which one is due, which were missed, and where unsynced rows belong."""

import logging
from collections import deque
from datetime import UTC, datetime, timedelta
from itertools import groupby

from msgspec.structs import replace

from plotcam.camera.config import Config
from plotcam.camera.host.clock import Clock, StepDetector
from plotcam.camera.record.rows import Row, RowKind
from plotcam.camera.record.store import Store
from plotcam.core.camera_folder import new_capture
from plotcam.core.protocol.reading import ClockState, Reading
from plotcam.core.protocol.slots import Schedule
from plotcam.core.quality import Reason

log = logging.getLogger(__name__)

LATEST_SHOT = timedelta(minutes=5)  # any later, and a frame no longer stands for its slot
_EARLY_IN_BOOT_S = 300  # until then, an RTC's time may not have reached the system yet
_WORTH_REPAIRING = timedelta(minutes=1)
_INSTANT = timedelta(milliseconds=1)


class Ledger:
    def __init__(self, config: Config, clock: Clock, store: Store) -> None:
        self._follow(config)
        self._clock, self._store = clock, store
        self._steps = StepDetector(clock)
        self.simulated = clock.simulated or config.capture.replay_folder is not None
        self._may_need_repair = True
        self._accounted_at_start = store.progress.accounted
        last = store.newest()
        left_unsynced = (
            last and last.boot != clock.boot and last.reading.clock == ClockState.UNSYNCED
        )
        self._gap_reason = Reason.CLOCK_UNSYNCED if left_unsynced else Reason.OFF

    def reconfigure(self, config: Config) -> None:
        """Slots that have passed are accounted for by the old settings, and by those alone."""
        progress = self._store.progress
        if progress.accounted and self._clock.state() != ClockState.UNSYNCED:
            shortest = min(self._interval, timedelta(seconds=config.capture.interval_s))
            since = self.review() - shortest / 2  # a `once` camera may be awake for a slot
            self._account_for_gap(before=since)
            progress.accounted = max(progress.accounted, since)
        self._follow(config)

    def new_miss(self, slot: datetime | None, at: datetime, reason: Reason) -> Row:
        """The row of a capture that has no frame, or none yet."""
        reading = Reading(
            **self._store.identity._asdict(),
            plot=self._plot,
            stream=self._store.stream,
            seq=self._store.streams.get(self._store.stream, 0) + 1,
            capture=new_capture(at),
            slot=slot,
            taken_at=at.replace(microsecond=0),
            clock=self._clock.state(),
            quality=reason,
            missed=True,
            simulated=self.simulated,
        )
        uptime_s = self._clock.uptime_s()
        if reading.clock == ClockState.UNSYNCED:
            self._may_need_repair = True
        elif reading.clock != ClockState.RTC or uptime_s > _EARLY_IN_BOOT_S:
            return Row(reading, RowKind.MISS)
        return Row(reading, RowKind.MISS, self._clock.boot, uptime_s)

    def new_misses(self, slot: datetime | None, at: datetime, reason: Reason) -> list[Row]:
        """One for each view, or for the camera if it has none."""
        row = self.new_miss(slot, at, reason)
        return [
            row.changed(capture=new_capture(at), plot=view.plot, view=view.region)
            for view in self._views
        ] or [row]

    def enter(self, row: Row) -> None:
        """Log a row, after one that spans any slots between the last and its own."""
        if slot := row.reading.slot:
            self._account_for_gap(before=slot)
            self._store.progress.accounted = max(slot, self._store.progress.accounted or slot)
        self._store.add(row)

    def due(self) -> datetime | None:
        """The slot to shoot now, if any. Slots that it is too late for are entered as missed."""
        now = self.review()
        accounted = self._store.progress.accounted
        start = max(now - LATEST_SHOT, accounted + _INSTANT) if accounted else now - LATEST_SHOT
        slot = last_slot(self._schedule, start, now + _INSTANT)
        self._catch_up(before=slot or now + _INSTANT)
        return slot

    def nearest(self) -> datetime | None:
        """The slot that a frame taken now would stand for; None at night."""
        now = self.review()
        slot = self.slot_near(now)
        self._catch_up(before=slot or now - self._interval / 2)
        return slot

    def slot_near(self, moment: datetime) -> datetime | None:
        interval_s = self._schedule.interval_s
        index = (int(moment.timestamp()) + interval_s // 2) // interval_s
        slot = datetime.fromtimestamp(index * interval_s, UTC)
        return next(self._schedule.between(slot, slot + _INSTANT), None)

    def next_slot(self) -> datetime | None:
        now = self._clock.now()
        accounted = self._store.progress.accounted or now
        return self._schedule.after(accounted if now < accounted <= now + self._interval else now)

    def review(self) -> datetime:
        """Deal with whatever happened to the clock, which must be trusted now. Return the time."""
        now, progress = self._clock.now(), self._store.progress
        if self._steps.has_stepped():
            log.warning("the clock was set, to %s", now.isoformat(timespec="seconds"))
            self._may_need_repair = True
            if self._gap_reason == Reason.BUSY:
                self._gap_reason = Reason.CLOCK_STEP
        if progress.accounted and progress.accounted > now + self._interval:
            self._go_back(now)
        if self._may_need_repair and not self._store.waiting:
            self._may_need_repair = False
            self._repair(now - timedelta(seconds=self._clock.uptime_s()))
        return now

    def _follow(self, config: Config) -> None:
        self._plot, self._views = config.station.plot, config.capture.views
        self._schedule = config.schedule
        self._interval = timedelta(seconds=config.capture.interval_s)

    def _go_back(self, now: datetime) -> None:
        """The slots from now on will come again, so no row may still call them missed."""
        self._store.progress.accounted = now - _INSTANT
        for row in self._store.spans_past(now):
            first = row.reading.taken_at
            last = last_slot(self._schedule, first + _INSTANT, now)
            self._store.add(row.corrected(slot=first if first < now else None, until=last))

    def _repair(self, booted_at: datetime) -> None:
        def true_time(row: Row) -> datetime:
            return (booted_at + timedelta(seconds=row.uptime_s or 0)).replace(microsecond=0)

        rows = [
            row
            for row in self._store.unrepaired(self._clock.boot)
            if row.reading.clock == ClockState.UNSYNCED
            or abs(true_time(row) - row.reading.taken_at) > _WORTH_REPAIRING
        ]
        if rows and (wrong_slot := rows[0].reading.slot) and self._accounted_at_start:
            # That slot was not shot after all, unless an earlier run shot it.
            self._store.progress.accounted = max(self._accounted_at_start, wrong_slot - _INSTANT)
        for taken_at, of_capture in groupby(rows, true_time):
            times = {"taken_at": taken_at, "slot": self.slot_near(taken_at)}
            newest = {(row.reading.capture, row.reading.model): row for row in of_capture}
            for row in newest.values():
                repaired = row.corrected(clock=ClockState.REPAIRED, **times)
                self.enter(replace(repaired, boot=None, uptime_s=None))
            self._gap_reason = Reason.CLOCK_UNSYNCED
        if rows:
            log.info("repaired the times of %d rows", len(rows))

    def _catch_up(self, *, before: datetime) -> None:
        self._account_for_gap(before=before)
        self._gap_reason = Reason.BUSY  # the only way to fall behind from here on

    def _account_for_gap(self, *, before: datetime) -> None:
        reason, progress = self._gap_reason, self._store.progress
        if not progress.accounted:
            return
        first = next(self._schedule.between(progress.accounted + _INSTANT, before), None)
        if not first:
            return
        last = progress.accounted = last_slot(self._schedule, first, before) or first
        for row in self.new_misses(first, first, reason):
            reading = replace(row.reading, until=last if last > first else None)
            self._store.add(Row(reading, RowKind.MISS))
        log.warning("missed the slots from %s to %s: %s", first, last, reason)


def last_slot(schedule: Schedule, start: datetime, end: datetime) -> datetime | None:
    """The last slot from `start` and before `end`, found without walking through years of them."""
    span = timedelta(seconds=schedule.interval_s)
    while end > start:
        begin = max(start, end - span)
        if found := deque(schedule.between(begin, end), maxlen=1):
            return found[0]
        end, span = begin, span * 2
    return None
