"""Running a daemon in real time: for a season, or for one slot."""

import logging
import signal
import time
from collections.abc import Callable
from datetime import timedelta

from plotcam.camera import power
from plotcam.camera.daemon import Daemon
from plotcam.camera.systemd import notify
from plotcam.core.reading import ClockState, Reading

log = logging.getLogger(__name__)

_GREETING_S = 2.0
_FAREWELL_S = 3.0
_RESCORE_PER_WAKE_S = 10.0
_WORTH_WAITING = timedelta(seconds=1)


def run(daemon: Daemon) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    from plotcam.camera.alarm import Alarm

    stop = _StopRequest(daemon)
    notify("READY=1")
    _log_start(daemon)
    _greet(daemon)
    with Alarm(daemon.config.schedule, daemon.clock, daemon.bell.ring) as alarm:
        while not stop.is_set:
            daemon.step()
            alarm.follow_clock()
            notify("WATCHDOG=1")  # only here, so that a stuck loop starves it
            daemon.bell.wait(daemon.idle_s())
    notify("STOPPING=1")
    daemon.say_farewell(None)
    if daemon.uplink and daemon.uplink.is_connected:
        _deliver(daemon, _FAREWELL_S, _FAREWELL_S)
    daemon.communicate()


def once(daemon: Daemon) -> Reading:
    """Shoot now, deliver what the network allows in the time, and arrange the next wake."""
    limits = daemon.config.power
    deadline = time.monotonic() + limits.max_awake_s
    if limits.wake_alarm:  # first, so that no failure below leaves the camera asleep for good
        power.set_wake_alarm(daemon.config.capture.interval_s)
    _greet(daemon)
    _wait_for_a_free_slot(daemon)
    reading = daemon.shoot_now()
    _rescore(daemon, min(_RESCORE_PER_WAKE_S, deadline - time.monotonic()))
    _deliver(daemon, deadline - time.monotonic(), limits.network_wait_s)
    daemon.catch_up()  # the network may have set the clock, or brought a model
    _rescore(daemon, min(_RESCORE_PER_WAKE_S, deadline - time.monotonic()))
    next_wake = power.next_wake(daemon)
    daemon.say_farewell(next_wake)
    if daemon.uplink and daemon.uplink.is_connected:
        _deliver(daemon, _FAREWELL_S, _FAREWELL_S)
    daemon.communicate()
    if limits.wake_alarm and next_wake:
        power.set_wake_alarm((next_wake - daemon.clock.now()).total_seconds() - limits.boot_s)
    return reading


class _StopRequest:
    def __init__(self, daemon: Daemon) -> None:
        self.is_set = False
        self._bell = daemon.bell
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)

    def _on_signal(self, *_: object) -> None:
        self.is_set = True
        self._bell.ring()


def _log_start(daemon: Daemon) -> None:
    station, slot = daemon.config.station, daemon.ledger.next_slot()
    if daemon.clock.state() == ClockState.UNSYNCED:
        plan = "the clock is not synced, so shooting whenever there is light"
    elif slot:
        plan = f"the next slot is at {slot.astimezone(daemon.config.schedule.zone).isoformat()}"
    else:
        plan = "the sun is down at every slot of the coming year"
    log.info("started %s/%s: %s", station.field, station.camera, plan)


def _greet(daemon: Daemon) -> None:
    """Give the hub a moment to say that this card is behind, before it numbers another row."""
    if uplink := daemon.uplink:
        _communicate_until(daemon, lambda: uplink.has_heard_hub or uplink.has_failed, _GREETING_S)


def _wait_for_a_free_slot(daemon: Daemon) -> None:
    """At very short intervals, two runs in a row could fall in one slot."""
    accounted, interval_s = daemon.store.progress.accounted, daemon.config.capture.interval_s
    if accounted:
        wait = accounted + timedelta(seconds=interval_s - interval_s // 2) - daemon.clock.now()
        if timedelta(0) < wait <= _WORTH_WAITING:
            time.sleep(wait.total_seconds())


def _rescore(daemon: Daemon, limit_s: float) -> None:
    deadline = time.monotonic() + limit_s
    while daemon.scorer.may_rescore and not daemon.store.waiting and time.monotonic() < deadline:
        daemon.rescore()
        daemon.communicate()


def _deliver(daemon: Daemon, limit_s: float, patience_s: float) -> None:
    """Talk until all is said, `limit_s` is up, or the broker has been silent for `patience_s`."""
    if not (uplink := daemon.uplink):
        return
    deadline = time.monotonic() + limit_s
    heard = -1
    while heard != uplink.events_heard:
        heard = uplink.events_heard
        wait_s = min(patience_s, deadline - time.monotonic())
        _communicate_until(daemon, lambda: uplink.is_idle or uplink.events_heard != heard, wait_s)  # noqa: B023
        if uplink.is_idle:
            return
        if time.monotonic() >= deadline:
            break
    log.warning("gave up on the broker for now; what is unsent stays in the log")


def _communicate_until(daemon: Daemon, is_done: Callable[[], bool], limit_s: float) -> None:
    deadline = time.monotonic() + limit_s
    daemon.communicate()
    while not is_done() and (left_s := deadline - time.monotonic()) > 0:
        daemon.bell.wait(left_s)
        daemon.communicate()
