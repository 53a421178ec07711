"""`once`, the wake alarm and Witty Pi scripts."""

import errno
import socket
from datetime import UTC, date, datetime, timedelta

import pytest
from paho.mqtt.client import Client

from plotcam.camera import service
from plotcam.camera.daemon import Bell
from plotcam.camera.host import power
from plotcam.camera.host.clock import SCRIPT_DONE_S, SystemClock
from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.reading import ClockState
from tests.support.rig import MORNING, SLOT, assert_unbroken, make_config

UNIT_S = {"H": 3600, "M": 60, "S": 1}


def test_once_takes_the_nearest_slot_and_spans_those_it_slept_through(rig):
    for at in (MORNING - timedelta(seconds=20), MORNING + 3 * SLOT + timedelta(seconds=50)):
        rig.stop()
        rig.clock.reboot(at)
        service.once(rig.start().daemon)

    assert [(row.quality, row.slot) for row in rig.rows] == [
        ("ok", MORNING),
        ("off", MORNING + SLOT),
        ("ok", MORNING + 3 * SLOT),
    ]
    assert_unbroken(rig.rows, rig.config.schedule)


def test_once_at_night_shoots_for_no_slot_and_sets_the_alarm_for_dawn(pi, make_rig):
    alarm = pi(power.WAKE_ALARM, "")
    rig = make_rig(power={"wake_alarm": True, "boot_s": 45})
    rig.clock.set(datetime(2026, 8, 14, 2, 45, tzinfo=UTC))

    [reading] = service.once(rig.daemon)

    assert (reading.slot, reading.quality) == (None, "ok")
    assert alarm.read_text() == f"+{8 * 3600 - 45}\n"


def test_the_alarm_is_set_even_if_the_slot_then_fails(pi, make_rig, monkeypatch):
    alarm = pi(power.WAKE_ALARM, "")
    rig = make_rig(power={"wake_alarm": True})
    monkeypatch.setattr(rig.daemon, "shoot_now", lambda: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        service.once(rig.daemon)

    assert alarm.read_text() == "+900\n"


def test_an_alarm_that_cannot_be_set_is_an_error_but_costs_no_slot(pi, make_rig):
    rig = make_rig(power={"wake_alarm": True})
    with pytest.raises(PlotcamError, match=r"power\.wake_alarm: cannot write"):
        service.once(rig.daemon)
    assert rig.qualities == ["ok"]


def test_once_gives_up_on_a_broker_that_never_answers(make_rig, monkeypatch):
    monkeypatch.setattr(service, "_GREETING_S", 0)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"mqtt://127.0.0.1:{silent.getsockname()[1]}"
        rig = make_rig(mqtt={"url": url}, power={"network_wait_s": 20, "max_awake_s": 3600})
        monkeypatch.setattr(rig.daemon.bell, "wait", lambda _: rig.clock.advance(1))

        service.once(rig.daemon)

    assert (rig.clock.uptime_s(), rig.qualities) == (20, ["ok"])
    assert not rig.daemon.store.progress.sent


def test_every_fourth_silent_wake_waits_for_slower_wi_fi(make_rig, monkeypatch):
    monkeypatch.setattr(service, "_GREETING_S", 0)
    awake_s = []
    with socket.create_server(("127.0.0.1", 0)) as silent:
        rig = make_rig(mqtt={"url": f"mqtt://127.0.0.1:{silent.getsockname()[1]}"})
        monkeypatch.setattr(Bell, "wait", lambda *_: rig.clock.advance(1))
        for wake in range(5):
            rig.clock.reboot(MORNING + wake * SLOT)
            service.once(rig.restart().daemon)
            awake_s.append(rig.clock.uptime_s())

    assert awake_s == [20, 20, 20, 80, 20]


def test_once_does_not_back_off_from_slow_wi_fi(make_rig, broker, monkeypatch):
    connect, wait, delays_s = socket.create_connection, Client._reconnect_wait, []

    def slow_wi_fi(*arguments, **options):
        if len(delays_s) < 3:
            raise OSError(errno.ENETUNREACH, "Network is unreachable")
        return connect(*arguments, **options)

    def note_delay(client):
        wait(client)
        delays_s.append(client._reconnect_delay or 1)

    monkeypatch.setattr(socket, "create_connection", slow_wi_fi)
    monkeypatch.setattr(Client, "_reconnect_wait", note_delay)
    rig = make_rig(mqtt={"url": broker.url})

    service.once(rig.daemon)

    assert rig.daemon.store.progress.sent == {rig.rows[0].stream: 1}
    assert delays_s[:3] == [1, 1, 1]


def test_once_waits_for_the_clock_where_there_is_wi_fi_but_no_broker(pi, make_rig, monkeypatch):
    pi("proc/net/route", "Iface\tDestination\nwlan0\t00000000\n")
    rig = make_rig()
    rig.clock.set(MORNING - 99 * SLOT, ClockState.UNSYNCED)
    monkeypatch.setattr(rig.daemon.bell, "wait", lambda _: rig.clock.set(MORNING))

    service.once(rig.daemon)

    assert (rig.rows[-1].clock, rig.rows[-1].slot) == ("repaired", MORNING)


class WittyClock(SystemClock):
    """A real clock's judgement, of a time that the test sets."""

    lead, booted_s = MORNING - 56 * SLOT, 12

    def now(self):
        return self.lead + timedelta(seconds=self.booted_s)

    def uptime_s(self):
        return self.booted_s


@pytest.mark.parametrize("set_at_s", [0, 20])
def test_the_shot_does_not_outrun_a_witty_pis_script(pi, make_rig, monkeypatch, set_at_s):
    if not set_at_s:  # before the daemon starts, so that it sees no step
        monkeypatch.setattr(WittyClock, "lead", MORNING)
    clock = WittyClock("rtc")
    rig = make_rig(clock=clock, station={"clock": "rtc"})

    def pass_a_second(_):
        clock.booted_s += 1
        if clock.booted_s == set_at_s:
            clock.lead = MORNING

    monkeypatch.setattr(rig.daemon.bell, "wait", pass_a_second)
    service.once(rig.daemon)

    assert [(row.clock, row.slot) for row in rig.rows] == [("rtc", MORNING)]
    assert clock.booted_s == (set_at_s or SCRIPT_DONE_S)


@pytest.mark.parametrize(
    ("error", "clocks"), [(56 * SLOT, ["rtc", "repaired"]), (SLOT / 90, ["rtc"])]
)
def test_a_script_that_sets_the_clock_later_still_repairs_the_row(rig, error, clocks):
    rig.clock.reboot(MORNING - error, ClockState.RTC)
    rig.restart().daemon.shoot_now()
    rig.clock.set(MORNING, ClockState.RTC)
    rig.daemon.repair()

    assert [row.clock for row in rig.rows if not row.missed] == clocks
    assert rig.rows[-1].slot == MORNING


@pytest.mark.parametrize("off_at", [MORNING + SLOT / 4, MORNING + SLOT * 3 / 4])
def test_a_repair_gives_back_the_slot_that_the_wrong_time_took(rig, off_at):
    rig.shoot().clock.reboot(off_at, ClockState.RTC)
    rig.restart().daemon.shoot_now()
    rig.clock.set(MORNING + 4 * SLOT, ClockState.RTC)
    rig.daemon.repair()

    assert rig.rows[-1].slot == MORNING + 4 * SLOT
    assert_unbroken(rig.rows, rig.config.schedule)


def test_once_waits_for_the_network_to_set_the_clock(online, monkeypatch):
    online.clock.set(MORNING - 99 * SLOT, ClockState.UNSYNCED)
    wait = online.daemon.bell.wait

    def sync_when_all_is_sent(timeout_s):
        if online.daemon.uplink.is_idle and online.clock.state() == ClockState.UNSYNCED:
            online.clock.set(MORNING)
        else:
            wait(timeout_s)

    monkeypatch.setattr(online.daemon.bell, "wait", sync_when_all_is_sent)
    service.once(online.daemon)

    assert [(row.clock, row.slot) for row in online.rows] == [
        ("unsynced", None),
        ("repaired", MORNING),
    ]


def test_a_witty_pi_script_wakes_for_every_slot_of_a_season(tmp_path):
    config = make_config(tmp_path)
    zone = config.schedule.zone
    _, begin, end, *states = power.witty_pi_script(config, date(2026, 8, 1), 100)
    start, stop = (datetime.fromisoformat(line[6:]).replace(tzinfo=zone) for line in (begin, end))
    spans_s = [sum(UNIT_S[part[0]] * int(part[1:]) for part in line.split()[1:]) for line in states]
    ready = start.astimezone(UTC) + timedelta(seconds=config.power.boot_s)
    wakes = {
        ready + timedelta(days=day, seconds=sum(spans_s[:index]))
        for day in range(101)
        for index in range(0, len(states), 2)
    }

    assert [line.split()[0] for line in states] == ["ON", "OFF"] * (len(states) // 2)
    assert sum(spans_s) == 86_400
    assert len(states) // 2 == len(list(config.schedule.on(date(2026, 8, 1))))
    assert set(config.schedule.between(start, stop)) <= wakes


def test_a_witty_pi_needs_time_to_boot(tmp_path):
    config = make_config(tmp_path, capture={"interval_s": 60})
    with pytest.raises(PlotcamError, match="at least 240"):
        list(power.witty_pi_script(config, date(2026, 8, 1), 1))
