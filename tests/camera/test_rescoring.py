"""A new model reaches the camera, and its stored frames get superseding rows."""

from itertools import count

import pytest

from plotcam.camera.rollout.installed import FOLDER_NAME, InstalledModels
from plotcam.camera.worker import local
from plotcam.camera.worker.jobs import JobError
from plotcam.core.camera_folder import LOG_NAME, read_log
from plotcam.core.errors import PlotcamError
from plotcam.core.images import read_frame
from plotcam.core.protocol.messages import Status, decode
from plotcam.core.protocol.reading import ClockState
from plotcam.core.quality import Reason
from plotcam.hub.mqtt.offers import OfferPublisher
from plotcam.hub.rollout import Deployments
from plotcam.wilt import WiltModel
from plotcam.wilt.bundled import NAMES
from plotcam.wilt.ids import id_of
from plotcam.wilt.quality import inspect
from plotcam.wilt.region import Region
from tests.support.model_variants import renamed
from tests.support.mosquitto import wait_until
from tests.support.released import forget_regions
from tests.support.rig import (
    MORNING,
    NIGHT,
    SLOT,
    TOPICS,
    canopy,
    changing_canopy,
    readings_of,
    write_config,
)


@pytest.fixture
def new_model(tmp_path):
    (tmp_path / "new.onnx").write_bytes(renamed("new"))
    return tmp_path / "new.onnx"


@pytest.fixture
def hub(tmp_path, broker, connect):
    (tmp_path / "hub").mkdir()
    hub = Deployments(tmp_path / "hub")
    hub.client = connect(broker.url, f"{TOPICS}/reading", f"{TOPICS}/status")
    hub.tables = {"mqtt": {"url": broker.url}, "model": {"public_key": hub.public_key()}}

    def send():
        OfferPublisher(tmp_path / "hub").send(hub.client.link, [("sandhills", "cam-07")])
        hub.client.publish("all-sent", b"")

    hub.send = send
    return hub


def reported_model(hub):
    return decode(hub.client.payloads("status")[-1], Status).model


def test_a_deployed_model_rescores_what_can_be_and_a_rollback_fills_in(make_rig, hub, new_model):
    rig = make_rig(
        camera=lambda job: NIGHT if job.number == 1 else changing_canopy(job), **hub.tables
    )
    old = rig.shoot(4).deliver().rows
    rig.frames[2].unlink()
    new_id = hub.deploy(new_model).id
    hub.send()

    rig.until(lambda: reported_model(hub) == new_id)
    rig.settle()
    rig.shoot()

    assert rig.rows[:4] == old
    assert [(row.capture, row.slot, row.model) for row in rig.rows[4:6]] == [
        (row.capture, row.slot, new_id) for row in (old[0], old[3])
    ]
    assert rig.rows[4].wilt == WiltModel.load(new_model).score(read_frame(rig.frames[0])).wilt
    assert [(row.slot, row.model) for row in rig.rows[6:]] == [(MORNING + 4 * SLOT, new_id)]

    hub.roll_back()
    hub.send()
    rig.until(lambda: reported_model(hub) == old[0].model)
    rig.settle()

    assert [(row.slot, row.model) for row in rig.rows[7:]] == [(MORNING + 4 * SLOT, old[0].model)]


def test_a_deployed_model_that_stops_loading_costs_no_score(make_rig, hub, new_model, monkeypatch):
    rig = make_rig(**hub.tables).deliver()
    new_id = hub.deploy(new_model).id
    hub.send()
    rig.until(lambda: hub.client.payloads("status") and reported_model(hub) == new_id)
    load = WiltModel.load

    def load_only_the_bundled(path):
        if path:
            raise PlotcamError("too new for this runtime")
        return load()

    monkeypatch.setattr(WiltModel, "load", load_only_the_bundled)
    rig.worker = local.LocalWorker(changing_canopy)

    assert [(row.quality, row.model) for row in rig.restart().shoot().rows] == [("ok", load().id)]


def test_rescoring_gives_way_to_a_slot_and_resumes_after_a_restart(make_rig, new_model):
    make_rig().shoot(3).stop()
    rig = make_rig(model={"file": "new.onnx"})
    rig.clock.set(MORNING + 3 * SLOT)

    for _ in range(2):
        rig.daemon.step()
    rig.clock.advance(SLOT.total_seconds())
    rig.daemon.step()
    rig.restart().shoot()

    new_id = WiltModel.load(new_model).id
    slots = [(row.slot - MORNING) // SLOT for row in rig.rows if row.model == new_id]
    assert slots == [3, 0, 4, 5, 1, 2]


def test_a_frame_that_crashes_the_scorer_does_not_hold_up_the_rest(
    make_rig, new_model, monkeypatch
):
    first = make_rig().shoot(2)
    first.stop()
    rig = make_rig(clock=first.clock, model={"file": "new.onnx"})
    assess = rig.worker.assess

    def crash_on_the_first(job):
        if job.path == str(rig.frames[0]):
            raise JobError(Reason.UNSCORED, "died")
        return assess(job)

    monkeypatch.setattr(rig.worker, "assess", crash_on_the_first)
    rig.shoot(4)

    assert [row.capture for row in rig.rows].count(rig.rows[1].capture) == 2


def test_a_new_model_and_its_gate_judge_refused_frames_again(make_rig, new_model, monkeypatch):
    def gate_refusing(*calls):
        numbers = count()

        def gate(*arguments):
            return ("banded", None, None) if next(numbers) in calls else inspect(*arguments)

        monkeypatch.setattr("plotcam.wilt.assess.inspect", gate)

    gate_refusing(1, 2, 3)
    first = make_rig(camera=lambda job: canopy(min(job.number, 2)) if job.number < 4 else NIGHT)
    old = first.shoot(5).rows
    first.stop()
    gate_refusing(0)
    rig = make_rig(clock=first.clock, model={"file": "new.onnx"})

    rig.settle()
    rig.restart().settle()

    assert [row.quality for row in old] == ["ok", "banded", "banded", "banded", "dark"]
    assert [(row.capture, row.quality) for row in rig.rows[5:]] == [
        (row.capture, quality)
        for row, quality in zip(old, ["banded", "ok", "ok", "stale"], strict=False)
    ]


@pytest.mark.parametrize("first_region", [(0, 0, 1, 1), (0, 0, 0.5, 1), None])
def test_a_frame_is_rescored_on_the_region_that_it_was_shot_with(make_rig, new_model, first_region):
    later_region = 0.5, 0, 1, 1
    first = make_rig(capture={"region": first_region} if first_region == (0, 0, 0.5, 1) else {})
    first.shoot().stop()
    if not first_region:
        forget_regions(first.data_dir)
    rig = make_rig(clock=first.clock, model={"file": "new.onnx"}, capture={"region": later_region})

    rig.settle()

    region = first_region or later_region
    score = WiltModel.load(new_model).score(read_frame(rig.frames[0]), Region(*region))
    assert [(row.region, row.wilt) for row in rig.rows[1:]] == [(region, score.wilt)]


def shoot_two_years(rig):
    rig.shoot(2).clock.advance(365 * 86_400 + 6 * 60)
    return [row.capture for row in rig.shoot(2).rows if row.wilt]


def rescored_by(rig, model):
    return [row.capture for row in rig.rows if row.model == id_of(model)]


def taken_serial(rig):
    offer = InstalledModels(rig.data_dir / FOLDER_NAME).record.offer
    return offer and offer.serial


def test_only_this_season_is_rescored_even_if_the_camera_has_died(make_rig, new_model):
    captures = shoot_two_years(first := make_rig())
    first.stop()
    rig = make_rig(clock=first.clock, model={"file": "new.onnx"}, camera=lambda _: 1 / 0)

    rig.daemon.shoot_now()
    rig.daemon.rescore()
    assert rig.daemon.reporter.outline({}, ()).health.to_rescore == 2
    rig.settle()

    assert rescored_by(rig, new_model) == captures[2:]
    assert rig.daemon.reporter.outline({}, ()).health.to_rescore is None


def test_a_camera_that_wakes_in_spring_with_a_new_model_rescores_nothing(make_rig, new_model):
    first = make_rig().shoot(2)
    first.stop()
    first.clock.advance(240 * 86_400)
    rig = make_rig(clock=first.clock, model={"file": "new.onnx"}, camera=lambda _: NIGHT)
    rig.settle()
    assert rescored_by(rig, new_model) == []


def test_the_hub_can_ask_for_an_earlier_season_by_the_model_in_force(make_rig, hub, new_model):
    captures = shoot_two_years(rig := make_rig(**hub.tables))
    new_id = hub.deploy(new_model).id
    last_year = [(MORNING - 99 * SLOT, MORNING + 99 * SLOT)]
    for model, expected in {"another": captures[2:], new_id: captures[2:] + captures[:2]}.items():
        with hub.editing() as roster:
            roster.ask_to_rescore(model, last_year)
        hub.send()
        rig.until(lambda: taken_serial(rig) == hub.roster().serial_of("cam-07"))
        rig.until(lambda: rig.daemon.store.progress.model == new_id)
        rig.settle()
        assert rescored_by(rig, new_model) == expected


def test_a_repair_moves_the_scores_of_every_model(make_rig, new_model):
    first = make_rig()
    first.clock.set(MORNING - 99 * SLOT, ClockState.UNSYNCED)
    first.settle()
    first.stop()
    rig = make_rig(clock=first.clock, model={"file": "new.onnx"}, camera=lambda _: NIGHT)
    rig.settle()

    rig.clock.set(MORNING)
    rig.settle()

    old_id, new_id = WiltModel.load().id, WiltModel.load(new_model).id
    assert [(row.clock, row.slot, row.model) for row in rig.rows] == [
        ("unsynced", None, old_id),
        ("unsynced", None, new_id),
        ("repaired", MORNING, old_id),
        ("repaired", MORNING, new_id),
    ]


def test_once_takes_a_model_that_was_deployed_while_it_slept(plotcam, hub, new_model, tmp_path):
    config = write_config(tmp_path, **hub.tables)
    new_id = hub.deploy(new_model).id
    hub.send()

    plotcam("once", "--config", config)

    wait_until(lambda: reported_model(hub) == new_id)
    logged = list(read_log(tmp_path / "state" / LOG_NAME))
    assert (logged[-1].quality, logged[-1].model) == ("ok", new_id)
    assert wait_until(lambda: logged[-1] in readings_of(hub.client))


@pytest.mark.parametrize("name", NAMES)
def test_the_config_names_a_bundled_model_which_scores_real_frames(make_rig, data, name):
    frames = sorted(data.glob("wilt/**/*.jpg"))[::400][:3]
    rig = make_rig(camera=lambda job: frames[job.number], model={"file": name}).shoot(3)
    model = WiltModel.load(name)
    scores = [model.score(read_frame(frame)).wilt for frame in rig.frames]
    assert [(row.model, row.wilt) for row in rig.rows] == [(model.id, wilt) for wilt in scores]
