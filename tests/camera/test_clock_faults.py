"""The clock is wrong, or the calendar is awkward."""

import threading
import time
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

import pytest

from plotcam.camera.alarm import Alarm, SlotTrigger
from plotcam.camera.host.clock import SimulatedClock, SystemClock
from plotcam.camera.record.ledger import last_slot
from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.reading import ClockState
from tests.support.rig import (
    MORNING,
    NIGHT,
    SLOT,
    accounts,
    assert_unbroken,
    changing_canopy,
    make_config,
)

HOUR = timedelta(hours=1)
LAST_EVENING = datetime(2026, 8, 13, 0, 5, tzinfo=UTC)  # 20:05 in the field
SEVEN = datetime(2026, 8, 13, 11, 1, tzinfo=UTC)


def no_camera(_job):
    raise PlotcamError("unplugged")


def boot_with_yesterdays_time(make_rig):
    rig = make_rig(clock=SimulatedClock(LAST_EVENING - SLOT)).shoot()
    rig.stop()
    rig.clock.reboot(LAST_EVENING, ClockState.UNSYNCED)
    rig.start().settle()
    rig.wait(HOUR)
    return rig


def test_an_unsynced_camera_shoots_and_repairs_its_rows_when_the_time_comes(make_rig):
    rig = boot_with_yesterdays_time(make_rig)
    unsynced = rig.rows[1:]
    assert [(row.clock, row.slot, row.quality) for row in unsynced] == [
        ("unsynced", None, "ok")
    ] * 5

    rig.restart().clock.set(SEVEN + HOUR)
    rig.settle()
    rig.shoot()

    repaired = [row for row in rig.rows if row.clock == "repaired"]
    assert [(row.capture, row.wilt) for row in repaired] == [(r.capture, r.wilt) for r in unsynced]
    assert [row.taken_at for row in repaired] == [SEVEN + n * SLOT for n in range(5)]
    assert [row.slot for row in repaired] == [SEVEN.replace(minute=0) + n * SLOT for n in range(5)]
    assert [row.quality for row in rig.rows if row.missed] == ["off"]
    assert rig.rows[-1].slot == SEVEN.replace(minute=15) + HOUR
    assert_unbroken(rig.rows, rig.config.schedule)


def test_rows_of_an_earlier_boot_are_not_repaired_and_their_slots_say_why(make_rig):
    rig = boot_with_yesterdays_time(make_rig)
    rig.stop()

    rig.clock.reboot(SEVEN + 2 * HOUR)
    rig.start().settle()

    assert "repaired" not in {row.clock for row in rig.rows}
    assert [row.quality for row in rig.rows if row.missed] == ["clock_unsynced"]
    assert_unbroken(rig.rows, rig.config.schedule)


def test_an_unsynced_camera_keeps_nothing_of_the_night(make_rig):
    clock = SimulatedClock(MORNING, ClockState.UNSYNCED)
    rig = make_rig(
        clock=clock, camera=lambda job: NIGHT if job.number < 3 else changing_canopy(job)
    )

    rig.wait(HOUR)

    assert (rig.qualities, len(rig.frames)) == (["ok"], 1)
    assert not list((rig.data_dir / "pending").iterdir())


def test_a_step_of_years_is_one_row_and_no_burst_and_can_be_undone(rig):
    rig.shoot()
    years_on = MORNING.replace(year=2036)

    rig.clock.set(years_on + timedelta(minutes=7))
    rig.wait(SLOT)
    rig.clock.set(MORNING + timedelta(minutes=22))
    rig.wait(SLOT)

    assert [(row.quality, row.slot, row.until) for row in rig.rows] == [
        ("ok", MORNING, None),
        ("clock_step", MORNING + SLOT, years_on),
        ("ok", years_on + SLOT, None),
        ("clock_step", MORNING + SLOT, None),
        ("ok", MORNING + 2 * SLOT, None),
    ]
    assert rig.rows[3].capture == rig.rows[1].capture


def test_a_leap_by_night_that_is_undone_leaves_the_morning_to_be_shot(rig):
    midnight = MORNING + 14 * HOUR
    rig.shoot().clock.advance_to(midnight)
    for moment in (midnight, midnight.replace(year=2036), midnight + HOUR):
        rig.clock.set(moment)
        rig.settle()

    rig.shoot(2)

    assert max(accounts(rig.rows, rig.config.schedule)) == rig.rows[-1].slot
    assert_unbroken(rig.rows, rig.config.schedule)


def test_a_step_back_neither_stalls_nor_overwrites(rig):
    before = rig.shoot(5).rows
    frames = {path: path.read_bytes() for path in rig.frames}

    rig.clock.set(rig.clock.now() - HOUR)
    rig.wait(2 * SLOT)

    assert rig.rows[:5] == before
    assert [row.slot for row in rig.rows[5:]] == [MORNING + SLOT, MORNING + 2 * SLOT]
    assert len(rig.frames) == 7
    assert all(path.read_bytes() == content for path, content in frames.items())


def test_a_slight_step_back_repeats_no_slot(rig):
    rig.shoot().clock.set(MORNING - timedelta(seconds=20))
    rig.wait(SLOT + timedelta(minutes=1), step_s=10)
    assert [row.slot for row in rig.rows] == [MORNING, MORNING + SLOT]


def test_a_stretch_with_the_power_off_is_one_row(rig):
    rig.shoot().stop()
    rig.clock.reboot(MORNING + timedelta(days=3, minutes=8))

    rig.start().shoot()

    off = rig.rows[1]
    assert rig.qualities == ["ok", "off", "ok"]
    assert (off.slot, off.until, off.missed) == (MORNING + SLOT, MORNING + timedelta(days=3), True)
    assert_unbroken(rig.rows, rig.config.schedule)


def test_slots_lost_to_a_slow_shot_are_accounted_for(make_rig):
    def slow(job):
        rig.clock.advance(3.5)
        return changing_canopy(job)

    rig = make_rig(camera=slow, capture={"interval_s": 1})
    for _ in range(3):
        rig.daemon.step()

    assert rig.qualities == ["ok", "busy", "ok", "busy", "ok"]
    assert_unbroken(rig.rows, rig.config.schedule)


@pytest.mark.parametrize(
    ("latitude", "longitude", "timezone", "day", "runs", "slots"),
    [
        (35.18, -79.68, "America/New_York", date(2026, 8, 19), 2, range(26, 29)),  # sets at 0 UTC
        (78.2, 15.6, "Arctic/Longyearbyen", date(2026, 6, 20), 1, [48]),
        (78.2, 15.6, "Arctic/Longyearbyen", date(2026, 12, 20), 0, [0]),
        (1.87, -157.4, "Pacific/Kiritimati", date(2026, 3, 20), 2, range(23, 27)),
        (35.18, -79.68, "America/New_York", date(2026, 10, 31), 2, range(20, 24)),  # clocks go back
    ],
)
def test_two_awkward_days_are_unbroken_runs(
    make_rig, latitude, longitude, timezone, day, runs, slots
):
    place = {"latitude": latitude, "longitude": longitude, "timezone": timezone}
    rig = make_rig(camera=no_camera, station=place, capture={"interval_s": 3600})
    rig.clock.set(datetime.combine(day, datetime.min.time(), rig.config.schedule.zone))

    rig.wait(48 * HOUR, step_s=3600)

    times = [row.slot for row in rig.rows]
    assert len(times) in slots
    assert bool(times) + sum(b - a != HOUR for a, b in pairwise(times)) == runs
    assert set(rig.qualities) <= {"camera_error"}


def test_the_last_slot_before_a_moment_is_the_one_that_walking_finds(tmp_path):
    schedule = make_config(tmp_path).schedule
    for hours in range(0, 60, 5):
        end = MORNING + hours * HOUR
        assert last_slot(schedule, MORNING, end) == max(
            schedule.between(MORNING, end), default=None
        )


def test_the_trigger_leaps_over_years_in_one_call(tmp_path):
    trigger = SlotTrigger(make_config(tmp_path).schedule)
    years_on = MORNING.replace(year=2036)
    assert trigger.get_next_fire_time(None, MORNING - timedelta(seconds=1)) == MORNING
    assert trigger.get_next_fire_time(MORNING, years_on) == years_on + SLOT


def test_the_alarm_is_set_anew_after_a_step(tmp_path):
    clock = SimulatedClock(MORNING)
    schedule = make_config(tmp_path).schedule
    with Alarm(schedule, clock, lambda: None) as alarm:
        job = alarm._scheduler.get_job("slot")
        job.modify(next_run_time=datetime(2100, 1, 1, tzinfo=UTC))  # as after a step back from then
        clock.set(MORNING - HOUR)
        alarm.follow(schedule)
        assert alarm._scheduler.get_job("slot").next_run_time < datetime.now(UTC) + 24 * HOUR


def test_the_alarm_follows_a_new_interval(tmp_path):
    daily = make_config(tmp_path, capture={"interval_s": 86_400, "daylight_only": False})
    rapid = make_config(tmp_path, capture={"interval_s": 1, "daylight_only": False})
    rung = threading.Event()
    with Alarm(daily.schedule, SimulatedClock(MORNING), rung.set) as alarm:
        alarm.follow(rapid.schedule)
        assert rung.wait(30)


def test_how_far_a_pis_clock_is_trusted(pi):
    clock = SystemClock()
    assert (clock.state(), SystemClock("rtc").state()) == ("unsynced", "rtc")
    pi("sys/class/rtc/rtc0/since_epoch", "41\n")  # a Pi 5 with no battery, after a power cut
    assert clock.state() == "unsynced"
    pi("sys/class/rtc/rtc0/since_epoch", f"{int(time.time())}\n")
    assert clock.state() == "rtc"
    mark = pi("run/systemd/timesync/synchronized", "")
    assert clock.state() == "synced"
    mark.unlink()
    assert clock.state() == "synced"


def test_a_workstation_is_trusted_to_know_the_time(pi):
    pi("sys/firmware/devicetree/base/serial-number", "").unlink()
    assert SystemClock().state() == "rtc"
