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
        self._schedule = schedule
        self._ring = ring
        self._steps = StepDetector(clock)
        self._scheduler = BackgroundScheduler(timezone=UTC)

    def __enter__(self) -> Self:
        self._scheduler.start()
        self._arm()
        return self

    def __exit__(self, *_: object) -> None:
        self._scheduler.shutdown(wait=False)

    def follow(self, schedule: Schedule) -> None:
        """The scheduler sleeps through a step of the clock or a new interval unless told."""
        if self._steps.has_stepped() or schedule != self._schedule:
            self._schedule = schedule
            self._arm()

    def _arm(self) -> None:
        trigger = SlotTrigger(self._schedule)
        self._scheduler.add_job(
            self._ring, trigger, id="slot", replace_existing=True, misfire_grace_time=None
        )
