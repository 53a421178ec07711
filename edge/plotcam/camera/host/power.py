"""Power timers: a Pi 5's wake alarm, and a Witty Pi's script."""

import logging
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from pathlib import Path

from plotcam.camera.config import Config
from plotcam.camera.host import board
from plotcam.core.errors import PlotcamError
from plotcam.core.ownership import hand_over

log = logging.getLogger(__name__)

WAKE_ALARM = "sys/class/rtc/rtc0/wakealarm"
SHORTEST_SLEEP_S = 60  # an alarm that rings before the Pi has halted wakes nobody
STAY_AWAKE_NAME = "stay-awake"  # in the data folder, where systemd/power-off.sh looks for it

_DAY_S = 86_400
_SHUTDOWN_S = 30


def set_wake_alarm(in_s: float) -> None:
    """By a span and not a time, since the RTC may disagree with the system's clock."""
    path = board.ROOT / WAKE_ALARM
    try:
        for value in ("0", f"+{max(int(in_s), SHORTEST_SLEEP_S)}"):  # a set alarm must be cleared
            with path.open("r+") as alarm:
                alarm.write(f"{value}\n")
    except OSError as error:
        raise PlotcamError(f"power.wake_alarm: cannot write {path}: {error.strerror}") from error


def note_whether_to_stay_awake(data_dir: Path, is_wanted: bool) -> None:
    flag = data_dir / STAY_AWAKE_NAME
    try:
        if is_wanted:
            flag.touch()
            hand_over(flag)
        else:
            flag.unlink(missing_ok=True)
    except OSError as error:
        log.error("cannot change %s: %s", flag, error.strerror)


def witty_pi_script(config: Config, first_day: date, days: int) -> Iterator[str]:
    """One day that repeats, with a wake for each time of day that is a slot on any of the days.

    A Witty Pi reads its whole script at each wake, which rules out listing a season's slots.
    """
    schedule, limits = config.schedule, config.power
    on_s = limits.boot_s + limits.max_awake_s + _SHUTDOWN_S
    if _DAY_S % schedule.interval_s or schedule.interval_s < on_s + SHORTEST_SLEEP_S:
        raise PlotcamError(
            "a Witty Pi needs a capture.interval_s that divides a day, "
            f"and is at least {on_s + SHORTEST_SLEEP_S} with this [power] table"
        )
    start = datetime.combine(first_day, time(), schedule.zone)
    end = start + timedelta(days=days)
    midnight = start.astimezone(UTC)
    slots = schedule.between(start, end)
    offsets_s = sorted({int((slot - midnight).total_seconds()) % _DAY_S for slot in slots})
    if not offsets_s:
        raise PlotcamError("the sun is down at every slot of those days")
    begin = midnight + timedelta(seconds=offsets_s[0] - limits.boot_s)
    yield f"# {config.station.field}/{config.station.camera}; the Pi's zone is {schedule.timezone}"
    yield f"BEGIN {begin.astimezone(schedule.zone):%Y-%m-%d %H:%M:%S}"
    yield f"END   {end:%Y-%m-%d %H:%M:%S}"
    for wake_s, next_wake_s in pairwise([*offsets_s, offsets_s[0] + _DAY_S]):
        yield f"ON    {_duration(on_s)}"
        yield f"OFF   {_duration(next_wake_s - wake_s - on_s)}"


def _duration(seconds: int) -> str:
    parts = {"H": seconds // 3600, "M": seconds // 60 % 60, "S": seconds % 60}
    return " ".join(f"{unit}{count}" for unit, count in parts.items() if count)
