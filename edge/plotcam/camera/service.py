"""Running a daemon in real time: for a season, or for one slot."""

import logging
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from plotcam.camera.daemon import Daemon
from plotcam.camera.host import board, power
from plotcam.camera.host.clock import SCRIPT_DONE_S
from plotcam.camera.host.systemd import notify, ping_interval_s
from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.reading import ClockState, Reading

log = logging.getLogger(__name__)

_GREETING_S = 2.0
_FAREWELL_S = 3.0
_POLL_S = 0.5
# Wi-Fi that always takes longer than `network_wait_s` must deliver too, so some wakes wait longer.
_PATIENT_EVERY_WAKES = 4
_PATIENCE = 4
_RESCORE_PER_WAKE_S = 10.0
_WORTH_WAITING = timedelta(seconds=1)


def run(daemon: Daemon) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    from plotcam.camera.alarm import Alarm  # `once` need not wait for APScheduler to import

    stop = _StopRequest(daemon)
    notify("READY=1")
    _log_start(daemon)
    _greet(daemon)
    with Alarm(daemon.config.schedule, daemon.clock, daemon.bell.ring) as alarm:
        while not stop.is_set:
            daemon.step()
            alarm.follow(daemon.config.schedule)
            notify("WATCHDOG=1")  # only here, so that a stuck loop starves it
            daemon.bell.wait(min(daemon.idle_s(), ping_interval_s()))
    notify("STOPPING=1")
    _say_farewell(daemon, None)


def once(daemon: Daemon) -> list[Reading]:
    """Shoot now, deliver what the network allows in the time, and arrange the next wake."""
    limits = daemon.config.power
    deadline = time.monotonic() + limits.max_awake_s - _FAREWELL_S
    if limits.wake_alarm:  # first, so that no failure below leaves the camera asleep for good
        with suppress(PlotcamError):  # it is raised again once the slot is done
            power.set_wake_alarm(daemon.config.capture.interval_s)
    _note_whether_to_stay_awake(daemon)  # nor awake for good
    if daemon.uplink:
        daemon.uplink.hurry()
    _greet(daemon)
    if daemon.config.station.clock == "rtc":
        _wait_for_clock(daemon, min(deadline, time.monotonic() + SCRIPT_DONE_S))
    _wait_for_a_free_slot(daemon)
    readings = daemon.shoot_now()
    _deliver(daemon, deadline)
    if _has_network(daemon):  # then the time is about to come, and the next boot cannot repair
        _wait_for_clock(daemon, min(deadline, time.monotonic() + limits.network_wait_s))
    daemon.repair()
    _rescore(daemon, min(deadline, time.monotonic() + _RESCORE_PER_WAKE_S))
    next_wake = _next_wake(daemon)
    _say_farewell(daemon, next_wake)
    _note_whether_to_stay_awake(daemon)
    if limits.wake_alarm and next_wake:
        power.set_wake_alarm((next_wake - daemon.clock.now()).total_seconds() - limits.boot_s)
    return readings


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


def _note_whether_to_stay_awake(daemon: Daemon) -> None:
    is_wanted = daemon.settings.values.keeps_awake_at(daemon.clock.now())
    power.note_whether_to_stay_awake(daemon.config.station.data_dir, is_wanted)


def _greet(daemon: Daemon) -> None:
    """Give the hub a moment to say that this card is behind, before it numbers another row."""
    if uplink := daemon.uplink:
        deadline = time.monotonic() + _GREETING_S
        _communicate_until(daemon, lambda: uplink.has_heard_hub or uplink.has_failed, deadline)


def _wait_for_a_free_slot(daemon: Daemon) -> None:
    """At very short intervals, two runs in a row could fall in one slot."""
    accounted, interval_s = daemon.store.progress.accounted, daemon.config.capture.interval_s
    if accounted:
        wait = accounted + timedelta(seconds=interval_s - interval_s // 2) - daemon.clock.now()
        if timedelta(0) < wait <= _WORTH_WAITING:
            time.sleep(wait.total_seconds())


def _deliver(daemon: Daemon, deadline: float) -> None:
    """Talk until all is said, or the broker refuses us, or it stays silent for too long."""
    if not (uplink := daemon.uplink):
        return
    progress, started_s = daemon.store.progress, daemon.clock.uptime_s()
    wait_s = daemon.config.power.network_wait_s
    if (progress.unheard_wakes + 1) % _PATIENT_EVERY_WAKES == 0:
        wait_s *= _PATIENCE

    def is_over() -> bool:
        silence_s = daemon.clock.uptime_s() - max(started_s, uplink.heard_at_s)
        is_hopeless = uplink.was_refused or silence_s >= wait_s
        return uplink.is_idle or is_hopeless

    _communicate_until(daemon, is_over, deadline)
    progress.unheard_wakes = 0 if uplink.is_connected else progress.unheard_wakes + 1
    if not uplink.is_idle:
        log.warning("gave up on the broker for now; what is unsent stays in the log")


def _has_network(daemon: Daemon) -> bool:
    uplink = daemon.uplink
    return bool(uplink and (uplink.is_connected or uplink.was_refused)) or board.has_network()


def _wait_for_clock(daemon: Daemon, deadline: float) -> None:
    _communicate_until(daemon, lambda: daemon.clock.state() != ClockState.UNSYNCED, deadline)


def _rescore(daemon: Daemon, deadline: float) -> None:
    while daemon.scorer.may_rescore and not daemon.store.waiting and time.monotonic() < deadline:
        daemon.rescore()
        daemon.communicate()


def _next_wake(daemon: Daemon) -> datetime | None:
    if daemon.clock.state() != ClockState.UNSYNCED:
        return daemon.ledger.next_slot()
    now = daemon.clock.now().replace(microsecond=0)
    return now + timedelta(seconds=daemon.config.capture.interval_s)


def _say_farewell(daemon: Daemon, next_wake: datetime | None) -> None:
    daemon.reporter.fall_asleep(until=next_wake)
    uplink = daemon.uplink
    deadline = time.monotonic() + _FAREWELL_S
    _communicate_until(
        daemon, lambda: not uplink or not uplink.is_connected or uplink.is_idle, deadline
    )
    daemon.commit()


def _communicate_until(daemon: Daemon, is_done: Callable[[], bool], deadline: float) -> None:
    daemon.communicate()
    while not is_done() and (left_s := deadline - time.monotonic()) > 0:
        daemon.bell.wait(min(left_s, _POLL_S))
        daemon.communicate()
