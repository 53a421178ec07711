"""From the hub's roster to a camera's disk, through a real Mosquitto."""

import hashlib
import queue
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from plotcam.camera.rollout.download import MAX_ATTEMPTS, Downloader
from plotcam.camera.rollout.installed import InstalledModels
from plotcam.core.errors import PlotcamError
from plotcam.core.protocol import rollout
from plotcam.core.protocol.link import Broker, Connected, Link, Received
from plotcam.core.protocol.messages import State, Status
from plotcam.core.protocol.rollout import PART_BYTES, ModelFile, Offer
from plotcam.core.protocol.topics import Kind, Topic
from plotcam.hub.mqtt.offers import OfferPublisher
from plotcam.hub.rollout import Deployments
from plotcam.wilt import WiltModel
from plotcam.wilt.bundled import BUNDLED
from tests.support.model_variants import (
    as_large_as_the_papers,
    corrupt,
    failing_its_self_test,
    renamed,
    too_new,
)
from tests.support.mosquitto import wait_until

FIELD = "sandhills"
DEPLOY = Topic(FIELD, "cam-1", Kind.DEPLOY)
FILE_CALLS = {"open", "write", "flush", "replace", "unlink"}


def load_id(path):
    return WiltModel.load(path).id


class Camera:
    """A daemon's share of the work, done on the test's thread."""

    def __init__(self, broker, folder, public_key, name="cam-1", self_test=load_id):
        self.folder, self.name = folder, name
        self.models = InstalledModels(folder)
        self.downloader = Downloader(self.models, FIELD, name, public_key, self_test)
        self.heard = []
        self._events = queue.SimpleQueue()
        self.link = Link(Broker(broker.url), "", self._events.put)
        self.link.start()

    def until(self, condition):
        while not condition():
            event = self._events.get(timeout=60)
            if isinstance(event, Connected):
                self.downloader.on_connected(self.link)
            elif isinstance(event, Received):
                self.heard.append(event)
                self.downloader.on_message(self.link, event)
        return self

    def takes_an_offer(self):
        """Wait for the next offer and act on it to the end."""
        offers = self.count(Kind.DEPLOY)
        return self.until(lambda: self.count(Kind.DEPLOY) > offers and not self.downloader.busy)

    def count(self, kind):
        return sum(message.topic.endswith(kind) for message in self.heard if message.payload)

    def status(self):
        report, running = self.downloader.report(), self.models.running()
        model = running and running.id
        return Status(field=FIELD, camera=self.name, state=State.AWAKE, model=model, rollout=report)


class Hub:
    def __init__(self, folder, client):
        self.folder, self.client = folder, client
        self.deployments = Deployments(folder)
        self.public_key = self.deployments.public_key()
        self.offers = OfferPublisher(folder)
        self.cameras = ["cam-1", "cam-2"]

    def deploy(self, content, *cameras):
        (self.folder / "new.onnx").write_bytes(content)
        model = self.deployments.deploy(self.folder / "new.onnx", cameras)
        self.send()
        return model

    def roll_back(self, *cameras):
        self.deployments.roll_back(cameras)
        self.send()

    def send(self):
        self.offers.send(self.client.link, [(FIELD, camera) for camera in self.cameras])
        self.client.publish("all-sent", b"")

    def offer(self, content, model=None, key=None, **changes):
        """Publish what `deploy` would refuse to."""
        model = model or ModelFile.of(content, "unchecked")
        for index in model.parts:
            part = content[index * PART_BYTES :][:PART_BYTES]
            self.client.publish(model.part_topic(FIELD, index), part, retain=True)
        offer = {"field": FIELD, "camera": "cam-1", "serial": 2**40, "model": model} | changes
        payload = rollout.sign(Offer(**offer), key or self.deployments.private_key())
        self.client.publish(DEPLOY, payload, retain=True)

    def row_of(self, camera):
        return next(self.deployments.progress([camera.status()]))[2:6]


@pytest.fixture
def hub(tmp_path, broker, connect):
    return Hub(tmp_path / "hub", connect(broker.url))


@pytest.fixture
def wake(tmp_path, broker, hub):
    """Boot a camera on its card."""
    cameras = []

    def boot(name="cam-1", folder=None, **options):
        options.setdefault("public_key", hub.public_key)
        cameras.append(Camera(broker, folder or tmp_path / name, name=name, **options))
        return cameras[-1]

    yield boot
    for camera in cameras:
        camera.link.stop()


@pytest.fixture
def running(hub, wake):
    """A camera that runs a deployed model."""
    hub.deploy(renamed("first"))
    return wake().takes_an_offer()


def assert_runs(camera, content):
    assert camera.models.path().read_bytes() == content


def assert_refused(camera, reason):
    report = camera.downloader.report()
    assert report.state == "refused"
    assert reason in report.detail
    assert_runs(camera, renamed("first"))


def test_a_camera_that_was_off_gets_the_model_when_it_wakes(hub, wake):
    model = hub.deploy(renamed("first"))
    camera = wake()
    assert hub.row_of(camera) == (None, model.id, "waiting", None)
    camera.until(lambda: camera.downloader.busy)
    assert hub.row_of(camera) == (None, model.id, "fetching", None)
    camera.until(lambda: not camera.downloader.busy)
    assert hub.row_of(camera) == (model.id, model.id, "running", None)
    assert load_id(camera.models.path()) == model.id


def test_a_bundled_model_needs_no_download(hub, wake):
    hub.deploy(BUNDLED.read_bytes())
    assert_runs(camera := wake().takes_an_offer(), BUNDLED.read_bytes())
    assert camera.count(Kind.MODEL) == 0


def test_a_model_as_large_as_the_papers_passes_a_broker_with_the_fields_limits(
    make_broker, connect, tmp_path
):
    installed = (Path(__file__).parents[2] / "deploy/mosquitto/plotcam.conf").read_text()
    limits = [line for line in installed.splitlines() if line.startswith("max_")]
    broker = make_broker("\n".join(["allow_anonymous true", *limits])).start()
    hub = Hub(tmp_path / "hub", connect(broker.url))
    hub.deploy(as_large_as_the_papers())
    camera = Camera(broker, tmp_path / "cam-1", hub.public_key).takes_an_offer()
    camera.link.stop()
    assert_runs(camera, as_large_as_the_papers())


def test_only_chosen_cameras_switch(hub, wake):
    hub.deploy(renamed("first"))
    hub.deploy(renamed("second"), "cam-2")
    assert_runs(wake("cam-1").takes_an_offer(), renamed("first"))
    assert_runs(wake("cam-2").takes_an_offer(), renamed("second"))


def test_a_camera_that_joins_later_gets_the_model_of_the_whole_field(hub, wake):
    hub.deploy(renamed("first"))
    hub.cameras.append("spare")
    hub.send()
    assert_runs(wake("spare").takes_an_offer(), renamed("first"))


def test_a_model_is_fetched_once_and_a_broken_download_resumes(hub, wake):
    model = hub.deploy(renamed("first"))
    cut_short = wake()
    cut_short.until(lambda: cut_short.count(Kind.MODEL) == 2).link.stop()
    assert cut_short.models.path() is None
    assert wake().takes_an_offer().count(Kind.MODEL) == len(model.parts) - 2
    assert_runs(later := wake().takes_an_offer(), renamed("first"))
    assert later.count(Kind.MODEL) == 0


def test_rolling_back_needs_no_download_and_ends_at_the_cameras_own_model(hub, running):
    hub.deploy(renamed("second"))
    assert_runs(running.takes_an_offer(), renamed("second"))
    parts = running.count(Kind.MODEL)
    hub.roll_back()
    assert_runs(running.takes_an_offer(), renamed("first"))
    hub.roll_back()
    assert running.takes_an_offer().models.path() is None
    assert hub.row_of(running) == (None, "own", "running", None)
    assert running.count(Kind.MODEL) == parts


def test_a_camera_keeps_two_models_and_the_broker_only_those_wanted(hub, running, broker, connect):
    for name in ("second", "third"):
        model = hub.deploy(renamed(name))
        running.takes_an_offer()
    kept = {path.read_bytes() for path in running.folder.iterdir() if path.suffix != ".json"}
    assert kept == {renamed("second"), renamed("third")}
    watcher = connect(broker.url, Topic(FIELD, "+", Kind.MODEL), "end")
    watcher.publish("end", b"end")
    wait_until(lambda: any(message.topic == "end" for message in watcher.received))
    assert len(watcher.payloads("model")) == len(model.parts)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [(corrupt, "corrupt"), (too_new, "cannot be run"), (failing_its_self_test, "self-test")],
)
def test_a_bad_model_is_refused_once_and_the_old_one_stays(hub, running, wake, spoil, reason):
    with pytest.raises(PlotcamError, match=reason):
        hub.deploy(spoil())
    hub.offer(spoil())
    assert_refused(running.takes_an_offer(), reason)
    assert len(list(running.folder.iterdir())) == 2

    rebooted = wake().takes_an_offer()
    assert_refused(rebooted, reason)
    assert rebooted.count(Kind.MODEL) == 0


def test_a_change_of_settings_leaves_the_model_and_a_refusal_as_they_are(hub, running, wake):
    def set_rotation(degrees):
        with hub.deployments.editing() as roster:
            roster.change_settings({"rotate_deg": degrees}, ())
        hub.send()

    set_rotation(90)
    assert hub.row_of(running.takes_an_offer())[2] == "running"
    hub.deploy(renamed("second"))
    wake(self_test=lambda _: "another").takes_an_offer()
    set_rotation(180)
    assert_refused(camera := wake().takes_an_offer(), "holds model another")
    assert camera.count(Kind.MODEL) == 0


def test_an_offer_may_come_again_with_more_keys_but_not_with_another_model(hub, running):
    serial = running.models.record.offer.serial
    hub.offer(renamed("first"), running.models.running(), serial=serial, model_serial=serial)
    assert running.takes_an_offer().downloader.report().state == "running"
    hub.offer(renamed("second"), serial=serial)
    assert_refused(running.takes_an_offer(), "older")


def test_a_refused_model_is_tried_again_after_an_upgrade(hub, running, wake, monkeypatch):
    def too_old(_path):
        raise PlotcamError("too new")

    hub.deploy(renamed("second"))
    assert_refused(wake(self_test=too_old).takes_an_offer(), "too new")
    assert_refused(wake().takes_an_offer(), "too new")
    monkeypatch.setattr("plotcam.camera.rollout.download.versions", lambda: {"plotcam": "9"})
    assert_runs(wake().takes_an_offer(), renamed("second"))


@pytest.mark.parametrize("earlier", [None, "first"])
def test_a_hub_restored_from_before_a_deployment_can_roll_it_back(hub, wake, tmp_path, earlier):
    before = earlier and hub.deploy(renamed(earlier)).id
    backup = shutil.copytree(hub.folder, tmp_path / "backup")
    hub.deploy(renamed("second"))
    camera = wake().takes_an_offer()

    restored = Hub(backup, hub.client)
    restored.send()
    if earlier:
        camera.takes_an_offer()
    assert restored.row_of(camera)[2] == "ahead"
    assert restored.deployments.withdraw_unknown([camera.status()], ()) == ["cam-1"]
    assert restored.deployments.withdraw_unknown([camera.status()], ()) == []
    restored.send()

    assert restored.row_of(camera.takes_an_offer()) == (before, before or "own", "running", None)


def test_parts_that_do_not_match_the_offer_are_given_up_on(hub, running):
    parts, model = running.count(Kind.MODEL), ModelFile.of(renamed("second"), "second")
    hub.offer(renamed("forged"), model)
    assert_refused(running.takes_an_offer(), "digest")
    assert running.count(Kind.MODEL) - parts == MAX_ATTEMPTS * len(model.parts)


def test_an_oversized_model_is_refused_unread(hub, running, tmp_path):
    parts = running.count(Kind.MODEL)
    hub.offer(b"", ModelFile(id="big", sha256="0" * 64, size_bytes=rollout.MAX_MODEL_BYTES + 1))
    assert_refused(running.takes_an_offer(), "over the limit")
    assert running.count(Kind.MODEL) == parts
    with (tmp_path / "big.onnx").open("wb") as file:
        file.truncate(10**10)
    with pytest.raises(PlotcamError, match="over the limit"):
        hub.deployments.deploy(tmp_path / "big.onnx")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"key": rollout.new_private_key()}, "not signed"),
        ({"camera": "cam-2"}, "meant for sandhills/cam-2"),
        ({"serial": 1}, "older"),
    ],
)
def test_an_offer_that_is_foreign_or_replayed_changes_nothing(hub, running, changes, reason):
    hub.offer(renamed("second"), **changes)
    assert_refused(running.takes_an_offer(), reason)
    hub.deploy(renamed("third"))
    assert_runs(running.takes_an_offer(), renamed("third"))
    assert running.downloader.report().state == "running"


@pytest.mark.parametrize("junk", [b"\xff", b"{}", b'{"v":2}', b"[" * 5000])
def test_junk_on_the_deploy_topic_is_reported(hub, running, junk):
    hub.client.publish(DEPLOY, junk)
    assert_refused(running.takes_an_offer(), "")


def test_a_camera_with_no_key_refuses_until_it_has_one(hub, wake):
    hub.deploy(renamed("first"))
    keyless = wake(public_key=None).takes_an_offer()
    assert keyless.models.path() is None
    assert "no public_key" in hub.row_of(keyless)[-1]
    assert_runs(wake().takes_an_offer(), renamed("first"))


def test_a_damaged_file_gives_way_to_the_last_good_one_and_is_fetched_again(hub, running, wake):
    hub.deploy(renamed("second"))
    running.takes_an_offer().models.path().write_bytes(b"rot")
    assert_runs(running, renamed("first"))
    assert_runs(wake().takes_an_offer(), renamed("second"))


def test_a_report_does_not_read_the_model_again_but_each_use_does(running, monkeypatch):
    digests, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *a: digests.append(a) or file_digest(*a))
    assert {running.downloader.report().state for _ in range(5)} == {"running"}
    assert digests == []
    running.models.path().write_bytes(b"rot")
    assert running.models.path() is None
    assert running.downloader.report().state == "fetching"


def test_a_model_that_stops_loading_is_dropped_until_deployed_again(hub, running):
    hub.deploy(renamed("second"))
    path = running.takes_an_offer().models.path()
    running.models.reject(path, f"{path} cannot be run")
    assert_refused(running, "the model cannot be run")
    hub.deploy(renamed("second"))
    assert_runs(running.takes_an_offer(), renamed("second"))


def test_a_self_test_that_takes_the_camera_down_is_not_tried_for_ever(hub, running, wake):
    def brown_out(_path):
        raise SystemExit

    hub.deploy(renamed("second"))
    for _ in range(MAX_ATTEMPTS):
        with pytest.raises(SystemExit):
            wake(self_test=brown_out).takes_an_offer()
    assert_refused(wake(self_test=brown_out).takes_an_offer(), "stopped during")


def test_a_power_cut_at_any_point_leaves_a_working_model(hub, running, wake, tmp_path):
    card, cards = running.folder, {}

    def copy_card_if_changed(_frame, event, function):
        if event == "c_return" and function.__name__ in FILE_CALLS:
            files = {
                path.name: (path.stat().st_ino, path.stat().st_size) for path in card.iterdir()
            }
            if str(files) not in cards:
                cards[str(files)] = shutil.copytree(card, tmp_path / f"cut-{len(cards)}")

    model = hub.deploy(renamed("second"))
    sys.setprofile(copy_card_if_changed)
    try:
        running.takes_an_offer()
    finally:
        sys.setprofile(None)

    assert len(cards) > 3 * len(model.parts)
    for copy in cards.values():
        rebooted = wake(folder=copy)
        assert rebooted.models.path().read_bytes() in (renamed("first"), renamed("second"))
        assert_runs(rebooted.takes_an_offer(), renamed("second"))
        assert len(list(copy.iterdir())) == 3
        rebooted.link.stop()


def test_a_broker_that_lost_its_messages_is_stocked_again(hub, wake, broker, connect):
    hub.deploy(renamed("first"))
    broker.kill()
    hub.client = connect(broker.start().url)
    hub.offers.reset()
    hub.send()
    assert_runs(wake().takes_an_offer(), renamed("first"))


def test_a_daemon_that_is_offered_nothing_new_loads_no_heavy_library(hub, running, broker, connect):
    watcher = connect(broker.url, DEPLOY)
    (offer,) = wait_until(lambda: watcher.payloads("deploy"))
    script = f"""
import sys, pathlib
from plotcam.camera.rollout.download import Downloader, InstalledModels, Received
models = InstalledModels(pathlib.Path(sys.argv[1]))
downloader = Downloader(models, {FIELD!r}, "cam-1", {hub.public_key!r}, None)
downloader.on_message(None, Received({str(DEPLOY)!r}, {offer!r}, True, 1, 1))
print(downloader.report().state, *{{"cryptography", "numpy", "onnxruntime"}} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", script, running.folder], text=True)
    assert printed.split() == ["running"]
