"""The running hub: threads that collect, summarise and rate photos again, and the pages."""

import errno
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from filelock import FileLock, Timeout

from plotcam.core.errors import PlotcamError
from plotcam.core.ownership import hand_over
from plotcam.core.protocol.link import Broker
from plotcam.hub.analysis.ranking import refit_rankings
from plotcam.hub.analysis.refresh import refresh_days, refresh_photo_ratings, refresh_some_days
from plotcam.hub.db.placing import set_field
from plotcam.hub.db.rankings import revision
from plotcam.hub.db.store import DamageError, Store, StoreError
from plotcam.hub.live import LiveState
from plotcam.hub.mqtt.collector import Collector
from plotcam.hub.rescoring.background import Rescorer

if TYPE_CHECKING:
    from plotcam.hub.web import Access

log = logging.getLogger(__name__)

Started = TypeVar("Started")

_IDLE_S = 0.25
_LONGEST_DEFERRAL_S = 30
_RETRY_S = 2
_PHOTO_TURN_S = 2
_REST_PER_FIT = 10  # so that fitting takes a tenth of a core at most
_LONGEST_REST_S = 120
_CANNOT_START = (
    "The hub is storing nothing: its disk is full or cannot be written to, or another program has "
    "locked its database. It starts by itself once that is mended. Readings wait until then."
)


@dataclass(frozen=True)
class RunningHub:
    store: Store
    url: str
    live: LiveState

    def settle(self) -> None:
        """Bring the days and rankings up to date now."""
        refresh_days(self.store)
        refit_rankings(self.store)


@contextmanager
def running_hub(store: Store, broker: Broker | None, *, port: int = 0) -> Iterator[RunningHub]:
    """Collect and serve on loopback while the block runs. With no broker, only serve."""
    with collecting(store, broker) as live:
        from plotcam.hub.web import serving  # slow to load, and readings need not wait for it

        with serving(store, port, live=live) as url:
            yield RunningHub(store, url, live)


@contextmanager
def collecting(
    store: Store, broker: Broker | None, field: str | None = None
) -> Iterator[LiveState]:
    """The hub without its pages."""
    stop, live = threading.Event(), LiveState()
    with ExitStack() as stack:
        stack.enter_context(_only_hub(store))
        if field:
            set_field(store, field)
        collector = broker and Collector(store, broker, live, field)
        if collector:
            collector.start()
            stack.callback(collector.stop)
            stack.enter_context(_repeating("collector", collector.step, store, stop))
        summariser = _Summariser(store, stop, lambda: bool(collector and collector.is_catching_up))
        stack.enter_context(_repeating("summariser", summariser.step, store, stop))
        rate_photos = partial(_rate_photos, store, stop)
        stack.enter_context(_repeating("rating of IDC photos", rate_photos, store, stop))
        rescorer = Rescorer(store, stop)
        stack.enter_context(_repeating("rescoring of imported frames", rescorer.step, store, stop))
        yield live


def start_when_able(
    start: Callable[[], Started], port: int, access: "Access", stop: threading.Event
) -> Started | None:
    """Try `start` until a full disk or a lock has passed, and say so at `port` meanwhile.

    Return None if `stop` comes first.
    """
    with ExitStack() as notice:
        is_told = False
        while not stop.is_set():
            try:
                return start()
            except (StoreError, OSError) as error:
                if not _may_pass(error):
                    raise
                if not is_told:
                    from plotcam.hub.web import serving_notice

                    log.error("the hub cannot start, and will keep trying: %s", error)
                    notice.enter_context(serving_notice(_CANNOT_START, port, access))
                    is_told = True
            stop.wait(_RETRY_S)
    return None


def _may_pass(error: StoreError | OSError) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return not isinstance(error, DamageError)


def _rate_photos(store: Store, stop: threading.Event) -> None:
    if not refresh_photo_ratings(store, _PHOTO_TURN_S):
        stop.wait(_PHOTO_TURN_S)


class _Summariser:
    """Keeps days and rankings fresh, but gives way while cameras are catching up."""

    def __init__(self, store: Store, stop: threading.Event, is_busy: Callable[[], bool]) -> None:
        self._store, self._stop, self._is_busy = store, stop, is_busy
        self._last_turn_s = time.monotonic()
        self._next_fit_s = 0.0
        self._fitted: int | None = None

    def step(self) -> None:
        now_s = time.monotonic()
        if not self._is_busy() or now_s - self._last_turn_s > _LONGEST_DEFERRAL_S:
            self._last_turn_s = now_s
            if refresh_some_days(self._store):
                self._stop.wait(0.02)  # lets others take the write lock
                return
            if now_s >= self._next_fit_s and (current := revision(self._store)) != self._fitted:
                self._refit(current)
        self._stop.wait(_IDLE_S)

    def _refit(self, current: int) -> None:
        started_s = time.monotonic()
        self._fitted = current
        refit_rankings(self._store)
        took_s = time.monotonic() - started_s
        self._next_fit_s = time.monotonic() + min(_REST_PER_FIT * took_s, _LONGEST_REST_S)


@contextmanager
def _repeating(
    name: str, step: Callable[[], None], store: Store, stop: threading.Event
) -> Iterator[None]:
    """Call `step` on a thread until `stop`. A full disk or a locked file may pass, so go on."""

    def run() -> None:
        last_failure = None
        with store:
            while not stop.is_set():
                try:
                    step()
                    last_failure = None
                except Exception as error:
                    if repr(error) != last_failure:
                        trace = not isinstance(error, StoreError)
                        message = "the %s failed, and will try again: %s"
                        log.error(message, name, error, exc_info=trace)
                    last_failure = repr(error)
                    stop.wait(_RETRY_S)

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def _only_hub(store: Store) -> Iterator[None]:
    path = store.data_dir / "hub.lock"
    try:
        held = FileLock(path).acquire(blocking=False)
    except Timeout as error:
        raise PlotcamError(f"another hub is running on {store.data_dir}") from error
    with held:
        hand_over(path)
        yield
