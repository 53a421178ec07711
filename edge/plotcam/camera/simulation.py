"""Real daemons on a fast clock: a field's day in seconds, for the demo and for tests."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

from plotcam.camera.config import Config
from plotcam.camera.daemon import Bell, Daemon
from plotcam.camera.host.clock import SimulatedClock
from plotcam.camera.worker.jobs import Shoot
from plotcam.camera.worker.local import LocalWorker
from plotcam.core.errors import PlotcamError
from plotcam.core.images import RGB

_POLL_S = 0.2
_INSTANT = timedelta(seconds=1)


class SimulatedCamera(NamedTuple):
    config: Config
    source: Callable[[datetime], RGB | Path | None]  # what the camera sees then; None is a fault

    def grab(self, job: Shoot) -> RGB | Path:
        picture = self.source(job.taken_at)
        if picture is None:
            raise PlotcamError("the camera sent no frame")
        return picture


class SimulatedField:
    """Make it and use it on one thread. Frames are scored in this process."""

    def __init__(self, cameras: Iterable[SimulatedCamera], start: datetime) -> None:
        self.clock = SimulatedClock(start - _INSTANT)
        self._bell = Bell()
        with ExitStack() as stack:
            self.daemons = [
                stack.enter_context(Daemon(c.config, self.clock, LocalWorker(c.grab), self._bell))
                for c in cameras
            ]
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def run_until(self, end: datetime) -> Iterator[datetime]:
        """Leap from slot to slot before `end`, and yield each once the cameras have shot it."""
        while (slot := self._next_slot()) and slot < end:
            self.clock.advance_to(slot)
            self._step()
            yield slot
        self.clock.advance_to(max(self.clock.now(), end - _INSTANT))
        self._step()

    def deliver(self, timeout_s: float = 60) -> None:
        """Return once no camera has anything left to send or to rescore."""
        deadline = time.monotonic() + timeout_s
        self._step()
        while not all(map(_is_idle, self.daemons)):
            if time.monotonic() > deadline:
                raise PlotcamError(f"the broker did not take every reading in {timeout_s:g} s")
            self._wait_and_step()

    def serve(self, is_done: Callable[[], bool]) -> None:
        """Answer the hub until `is_done`, while the clock stands still."""
        while not is_done():
            self._wait_and_step()

    def _next_slot(self) -> datetime | None:
        return min(filter(None, (d.ledger.next_slot() for d in self.daemons)), default=None)

    def _wait_and_step(self) -> None:
        self._bell.wait(min([_POLL_S, *(daemon.idle_s() for daemon in self.daemons)]))
        self._step()

    def _step(self) -> None:
        for daemon in self.daemons:
            daemon.step()


def _is_idle(daemon: Daemon) -> bool:
    return not daemon.scorer.may_rescore and (not daemon.uplink or daemon.uplink.is_idle)
