"""The time, and how far to trust it."""

import ctypes
import secrets
import sys
import time
from datetime import UTC, datetime, timedelta
from typing import Literal, Protocol

from plotcam.camera.host import board
from plotcam.core.protocol.reading import ClockState

# A Witty Pi's script, which starts in the background at boot, has set the clock by this uptime.
SCRIPT_DONE_S = 45

_RTC_TOLERANCE_S = 120
_TIME_ERROR = 5  # adjtimex's answer while nothing disciplines the clock
_TIMEX_BYTES = 256  # more than any platform's struct timex
_UPTIME = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)  # the first counts suspends too


class Clock(Protocol):
    boot: str  # uptimes can be compared only within one boot
    simulated: bool

    def now(self) -> datetime: ...

    def uptime_s(self) -> float: ...

    def state(self) -> ClockState: ...


class SystemClock:
    simulated = False

    def __init__(self, trust: Literal["auto", "rtc"] = "auto") -> None:
        """With "rtc", the user vouches for a clock that the kernel cannot see."""
        self.boot = board.read_value("proc/sys/kernel/random/boot_id") or secrets.token_hex(8)
        # A PC has a battery, and a container or virtual machine has its host's time.
        self._has_rtc = not board.is_single_board()
        self._awaits_script, self._steps = trust == "rtc", StepDetector(self)
        self._has_synced = False

    def now(self) -> datetime:
        return datetime.now(UTC)

    def uptime_s(self) -> float:
        return time.clock_gettime(_UPTIME)

    def state(self) -> ClockState:
        # A clock that was once set stays good when the network goes.
        self._has_synced = self._has_synced or _is_synced()
        if self._has_synced:
            return ClockState.SYNCED
        if self._awaits_script and (self.uptime_s() >= SCRIPT_DONE_S or self._steps.has_stepped()):
            self._has_rtc = True
        return ClockState.RTC if self._has_rtc or _agrees_with_rtc() else ClockState.UNSYNCED


class SimulatedClock:
    """Time that moves only when told to. It can be wrong, be set, and be rebooted."""

    simulated = True

    def __init__(self, start: datetime, state: ClockState = ClockState.SYNCED) -> None:
        self.reboot(start, state)

    def now(self) -> datetime:
        return self._now

    def uptime_s(self) -> float:
        return self._uptime_s

    def state(self) -> ClockState:
        return self._state

    def advance(self, seconds: float) -> None:
        self._now += timedelta(seconds=seconds)
        self._uptime_s += seconds

    def advance_to(self, moment: datetime) -> None:
        self.advance((moment - self._now).total_seconds())

    def set(self, moment: datetime, state: ClockState = ClockState.SYNCED) -> None:
        """Step the clock, with no time passing."""
        self._now, self._state = moment.astimezone(UTC), state

    def reboot(self, moment: datetime, state: ClockState = ClockState.SYNCED) -> None:
        self.boot = secrets.token_hex(8)
        self._uptime_s = 0.0
        self.set(moment, state)


class StepDetector:
    """Notices the clock being set, which shows as a change in its lead over uptime."""

    _TOLERANCE_S = 2

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lead_s = self._measure()

    def has_stepped(self) -> bool:
        """Whether it did since the last call."""
        before, self._lead_s = self._lead_s, self._measure()
        return abs(self._lead_s - before) > self._TOLERANCE_S

    def _measure(self) -> float:
        return self._clock.now().timestamp() - self._clock.uptime_s()


def _is_synced() -> bool:
    return (board.ROOT / "run/systemd/timesync/synchronized").exists() or _kernel_is_synced()


def _kernel_is_synced() -> bool:
    """How chrony and ntpd say so. A zeroed request only reads."""
    if sys.platform != "linux":
        return False
    answer: int = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES))
    return 0 <= answer < _TIME_ERROR


def _agrees_with_rtc() -> bool:
    """A Pi 5 with no battery has an RTC too, but it restarts from 1970 after a power cut."""
    rtc_s = board.read_value("sys/class/rtc/rtc0/since_epoch")
    return rtc_s is not None and abs(int(rtc_s) - time.time()) < _RTC_TOLERANCE_S
