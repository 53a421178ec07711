"""APScheduler, ringing at each slot."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Self

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from plotcam.camera.host.clock import Clock, StepDetector
from plotcam.core.protocol.slots import Schedule


class SlotTrigger(BaseTrigger):  # type: ignore[misc]
    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime | None:
        # From now rather than from the last run, or a leap of years would walk every slot of them.
        return self._schedule.after(max(previous or now, now))


class Alarm:
    def __init__(self, schedule: Schedule, clock: Clock, ring: Callable[[], object]) -> None:
        self._trigger = SlotTrigger(schedule)
        self._ring = ring
        self._steps = StepDetector(clock)
        self._scheduler = BackgroundScheduler(timezone=UTC)

    def __enter__(self) -> Self:
        self._scheduler.start()
        self._arm()
        return self

    def __exit__(self, *_: object) -> None:
        self._scheduler.shutdown(wait=False)

    def follow_clock(self) -> None:
        """The scheduler sleeps through a step of the clock, so it must be told."""
        if self._steps.has_stepped():
            self._arm()

    def _arm(self) -> None:
        self._scheduler.add_job(
            self._ring, self._trigger, id="slot", replace_existing=True, misfire_grace_time=None
        )
