"""Settings from `plotcam hub set` to a real daemon, through a real Mosquitto."""

import csv
import shutil
import sys
from datetime import timedelta

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from plotcam.camera import service
from plotcam.camera.host.clock import SimulatedClock
from plotcam.camera.rollout.settings import FILE_NAME, HubSettings
from plotcam.cli.hub import hub as hub_command
from plotcam.core.errors import PlotcamError
from plotcam.core.protocol import rollout
from plotcam.core.protocol.messages import Rollout, Status, decode
from plotcam.core.protocol.settings import Settings
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.store import Store
from plotcam.hub.mqtt.offers import OfferPublisher
from plotcam.hub.rollout import Deployments
from plotcam.hub.roster import Roster
from plotcam.hub.settings import as_typed, change_settings
from plotcam.hub.trial.assignments import assign_new_card
from tests.support.rig import MORNING, SLOT, TOPICS, Rig, make_config, write_config
from tests.support.trial import status

MINUTE = timedelta(minutes=1)


class Hub:
    def __init__(self, store):
        self.store, self.deployments = store, Deployments(store.data_dir)
        self.key = self.deployments.public_key()
        for camera in ("cam-07", "cam-08"):
            record_status(store, status(camera=camera))

    def command(self, *words):
        words = [*words, "--data-dir", str(self.store.data_dir)]
        return CliRunner().invoke(hub_command, words, catch_exceptions=False)

    def row(self):
        return next(csv.DictReader(self.command("settings", "--format", "csv").stdout.splitlines()))


class Field:
    """A hub, its broker, and cam-07."""

    def __init__(self, hub, client, rig):
        self.hub, self.client, self.rig = hub, client, rig

    def set(self, *words):
        assert self.hub.command("set", *words).exit_code == 0
        return self.send()

    def send(self):
        OfferPublisher(self.hub.store.data_dir).send(self.client.link, [("sandhills", "cam-07")])
        self.client.publish("all-sent", b"")
        return self

    def answer(self):
        """The camera's row at the hub, once it has answered."""

        def answered():
            for payload in self.client.payloads("status")[-1:]:
                record_status(self.hub.store, decode(payload, Status))
            return (row := self.hub.row())["state"] != "waiting" and row

        return self.rig.until(answered)


@pytest.fixture
def hub(tmp_path):
    with Store(tmp_path / "hub", lambda: MORNING) as store:
        yield Hub(store)


@pytest.fixture
def field(hub, broker, connect, tmp_path):
    model = {"public_key": hub.key}
    rig = Rig(tmp_path, mqtt={"url": broker.url}, model=model, capture={"focus_m": 2})
    yield Field(hub, connect(broker.url, f"{TOPICS}/status"), rig.start().deliver())
    rig.stop()


def test_settings_are_used_at_once_kept_through_a_restart_and_undone(field):
    rig, jobs = field.rig, []
    camera = rig.camera
    rig.camera = lambda job: jobs.append(job) or camera(job)
    rig.shoot().clock.advance(12 * 60)

    field.set("capture.interval_s=300", "rotate_deg=180", "focus_m=auto", "colour_shares=True")
    assert field.hub.row()["state"] == "waiting"
    assert (field.answer()["state"], field.hub.row()["interval_s"]) == ("in force", "300")
    rig.settle()
    rig.shoot().restart().shoot()
    assert field.set("--undo").answer()["interval_s"] == ""
    rig.shoot()

    slots = [(row.slot - MORNING) // MINUTE for row in rig.rows]
    assert slots == [0, 10, 15, 20, 30]
    assert not any(row.missed for row in rig.rows)
    assert [(job.rotate_deg, job.focus_m) for job in jobs] == [(0, 2), *[(180, None)] * 3, (0, 2)]


def test_views_reach_one_camera(field):
    field.set("views=101=0,0,0.5,1; 102=.5,0,1,1", "--camera", "cam-07")
    assert field.answer()["views"] == "101=0,0,0.5,1;102=0.5,0,1,1"
    assert [row.plot for row in field.rig.shoot().rows] == ["101", "102"]


@pytest.mark.parametrize(
    "settings", [{"url": "mqtt://127.0.0.1:1"}, {"public_key": "x"}, {"interval_s": 86_400}]
)
def test_a_camera_refuses_what_could_cut_it_off_and_keeps_what_it_had(field, settings):
    field.set("rotate_deg=90").answer()
    before = field.rig.daemon.config
    field.hub.command("set", "rotate_deg=180")
    offer = field.hub.deployments.roster().offer_to("sandhills", "cam-07")
    offer = replace(offer, settings=offer.settings | settings)
    payload = rollout.sign(offer, field.hub.deployments.private_key())
    field.client.publish(f"{TOPICS}/deploy", payload, retain=True)

    answer = field.answer()

    assert (answer["state"], next(iter(settings)) in answer["detail"]) == ("refused", True)
    assert field.rig.restart().daemon.config == before


def test_settings_under_another_key_change_nothing(field):
    (field.hub.deployments.folder / "signing.key").write_bytes(rollout.new_private_key())
    assert "not signed" in field.set("rotate_deg=90").answer()["detail"]
    assert field.rig.daemon.config == field.rig.config


def test_a_full_card_refuses_settings_until_it_can_keep_them(field):
    (blocker := field.rig.data_dir / FILE_NAME).mkdir()
    assert "cannot save" in field.set("rotate_deg=90").answer()["detail"]
    assert field.rig.daemon.config.capture.rotate_deg == 0
    blocker.rmdir()
    field.rig.restart().until(lambda: field.rig.daemon.config.capture.rotate_deg == 90)


def test_a_power_cut_at_any_point_leaves_the_old_settings_or_the_new(field, tmp_path):
    rig, cards = field.rig, {}
    field.set("rotate_deg=90", "interval_s=600").answer()

    def copy_card_if_changed(_frame, event, function):
        if event == "c_return" and function.__name__ in ("open", "flush", "replace"):
            files = [*rig.data_dir.glob("*json*"), *rig.data_dir.glob("models/*")]
            if (state := str([(path, path.read_bytes()) for path in files])) not in cards:
                cards[state] = shutil.copytree(rig.data_dir, tmp_path / f"cut-{len(cards)}/state")

    field.set("rotate_deg=180", "interval_s=300")
    sys.setprofile(copy_card_if_changed)
    try:
        rig.until(lambda: rig.daemon.config.capture.rotate_deg == 180)
    finally:
        sys.setprofile(None)
    rig.stop()

    found = set()
    for card in cards.values():
        rebooted = Rig(
            card.parent, mqtt={"url": rig.config.mqtt.url}, model={"public_key": field.hub.key}
        )
        capture = rebooted.start().daemon.config.capture
        found.add((capture.rotate_deg, capture.interval_s))
        assert rebooted.deliver().daemon.config.capture.rotate_deg == 180
        rebooted.stop()
    assert len(cards) > 4
    assert found == {(90, 600), (180, 300)}


def test_a_cloned_card_drops_the_other_cameras_settings_and_takes_its_own(field, broker, tmp_path):
    field.set("rotate_deg=90").answer()
    field.rig.stop()
    tables = {"mqtt": {"url": broker.url}, "model": {"public_key": field.hub.key}}
    clone = Rig(tmp_path, station={"camera": "cam-08"}, **tables).start()
    assert clone.daemon.config.capture.rotate_deg == 0
    OfferPublisher(field.hub.store.data_dir).send(field.client.link, [("sandhills", "cam-08")])
    clone.until(lambda: clone.daemon.config.capture.rotate_deg == 90)
    clone.stop()


def test_a_once_camera_stays_awake_until_the_time_is_up_and_wakes_by_the_new_interval(field):
    rig, flag = field.rig, field.rig.data_dir / "stay-awake"
    rig.stop()
    change_settings(field.hub.store, {"stay_awake_h": "0.5", "interval_s": "1800"}, ())
    field.send()
    rig.clock.set(MORNING)

    service.once(rig.start().daemon)
    assert flag.exists()
    assert rig.daemon.reporter.outline({}, ()).next_wake == MORNING + 2 * SLOT

    for now in (MORNING + 2 * SLOT, MORNING - timedelta(days=400)):  # the second is a lost clock
        rig.clock = SimulatedClock(now)
        flag.touch()
        service.once(rig.restart().daemon)
        assert not flag.exists()


def test_the_cameras_commands_show_the_settings_in_force(plotcam, tmp_path):
    config = write_config(tmp_path)
    (tmp_path / "state").mkdir()
    roster = Roster()
    roster.change_settings({"interval_s": 3600}, ())
    HubSettings(make_config(tmp_path)).take(roster.offer_to("sandhills", "cam-07"))
    slots = plotcam("schedule", "--config", config, "--date", "2026-08-13").stdout
    assert len(slots.splitlines()) == 24
    assert 'the hub has set {"interval_s":3600}' in plotcam("check", "--config", config).stdout


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("90, 180 one", [180, 90, 90]),
        ("90, 180 one, undo", [90, 90, 90]),
        ("90 one, 180", [180, 180, 180]),
        ("90 one, 180, undo", [90, None, None]),
        ("90, 180, 180, undo", [90, 90, 90]),
        ("90, 180, undo one", [90, 180, 180]),
        ("90, 180 two, undo, undo", [None, None, None]),
    ],
)
def test_what_two_cameras_and_a_newcomer_should_have(history, expected):
    roster = Roster()
    for action, *cameras in map(str.split, history.split(",")):
        if action == "undo":
            roster.undo_settings(cameras)
        else:
            roster.change_settings({"rotate_deg": int(action)}, cameras)
    plans = map(roster.settings_of, ("one", "two", "new"))
    assert [plan.settings.rotate_deg for plan in plans] == expected


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("mqtt.url=mqtt://127.0.0.1", "cannot set 'mqtt.url'"),
        ("public_key=x", "cannot set 'public_key'"),
        ("rotate_deg=90 interval_s=1", "from 60 to 3600, not '1'"),
        ("interval_s=", "from 60 to 3600, not ''"),
        ("interval_s=null", "from 60 to 3600"),
        ("interval_s=600 interval_s=900", "given twice"),
        ("interval_s 600", "KEY=VALUE"),
        ("rotate_deg=45", "0, 90, 180 or 270"),
        ("focus_m=nan", "metres"),
        ("colour_shares=2", "true or false"),
        ("stay_awake_h=25", "from 0 to 24"),
        ("stay_awake_h=inf", "from 0 to 24"),
        ("views=101=0,0,1,1", "one --camera"),
        ("views=101=0,0,2,1 --camera cam-07", "region of plot 101"),
        ("views=1=0,0,1,1;1=0,0,.5,1 --camera cam-07", "plot 1 has 2 views"),
        ("rotate_deg=90 --camera cam-7", "never heard from cam-7"),
        ("--undo", "nothing to undo"),
    ],
)
def test_a_bad_change_is_refused_whole(hub, words, cause):
    with pytest.raises(PlotcamError, match=cause):
        hub.command("set", *words.split())
    assert hub.deployments.roster() == Roster()


def test_own_returns_a_key_to_the_cameras_config(hub):
    hub.command("set", "focus_m=.5", "interval_s=600", "views=none", "stay_awake_h=2")
    hub.command("set", "interval_s=own", "stay_awake_h=0")
    settings = hub.deployments.roster().settings_of("cam-07").settings
    assert settings == Settings(focus_m=0.5, views=())
    assert as_typed(settings) == {"focus_m": "0.5", "views": "none"}


def test_a_camera_that_has_a_plot_takes_settings_before_its_first_boot(hub):
    assign_new_card(hub.store, "cam-01", ["101"], as_views=False)
    hub.command("set", "rotate_deg=90", "--camera", "cam-01")
    row = hub.row()
    assert (row["camera"], row["rotate_deg"], row["state"]) == ("cam-01", "90", "waiting")


def test_a_camera_of_the_last_release_is_said_to_be_too_old(hub):
    hub.command("set", "interval_s=600")
    assert "too old" in hub.row()["detail"]


def test_a_restored_hub_does_not_take_back_a_model_by_way_of_a_setting(hub):
    report = Rollout(serial=Roster().next_serial(), state="running")
    record_status(hub.store, status(camera="cam-07", rollout=report))
    with pytest.raises(PlotcamError, match="cam-07 took an offer that this hub has no record of"):
        hub.command("set", "interval_s=600")
