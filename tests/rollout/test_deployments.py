"""What deployments and rollbacks add up to, and the commands that make them."""

import csv
from concurrent.futures import ThreadPoolExecutor

import pytest

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.messages import Rollout, State, Status
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.store import Store
from plotcam.hub.mqtt.offers import OfferPublisher
from plotcam.hub.rollout import Deployments
from plotcam.wilt import WiltModel
from tests.support.model_variants import renamed


@pytest.fixture
def files(tmp_path):
    for name in "AB":
        (tmp_path / name).write_bytes(renamed(name))
    return tmp_path


@pytest.fixture
def deployments(tmp_path):
    deployments = Deployments(tmp_path / "hub")
    deployments.public_key()
    return deployments


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("A, B one", "BAA"),
        ("A, B one, back", "AAA"),
        ("A, B one, B, back", "AAA"),
        ("A, B, B two, back", "AAA"),
        ("A, B, back one", "ABB"),
        ("A, B, back one, back", "AAA"),
        ("A one, B, back", "A--"),
        ("A, B, A, back", "BBB"),
        ("A, B, back, back", "---"),
    ],
)
def test_what_two_cameras_and_a_newcomer_should_run(deployments, files, history, expected):
    names, serials = {None: "-"}, []
    for action, *cameras in map(str.split, history.split(",")):
        if action == "back":
            deployments.roll_back(cameras)
        else:
            names[deployments.deploy(files / action, cameras)] = action
        serials.append(max(plan.serial for plan in deployments.roster().plans.values()))
    plans = map(deployments.roster().plan_of, ("one", "two", "new"))
    assert "".join(names[plan.model] for plan in plans) == expected
    assert serials == sorted(set(serials))


def test_a_rollback_that_cannot_be_done_changes_nothing(deployments, files):
    with pytest.raises(PlotcamError, match="nothing to roll back"):
        deployments.roll_back()
    deployments.deploy(files / "A", ["one"])
    before = deployments.roster()
    with pytest.raises(PlotcamError, match="two has no deployed model"):
        deployments.roll_back(["one", "two"])
    assert deployments.roster() == before


def test_deployments_side_by_side_all_count(deployments, files):
    def deploy(camera):  # as separate commands do, each with its own Deployments
        return Deployments(deployments.folder.parent).deploy(files / "A", [camera])

    cameras = [f"cam-{number}" for number in range(8)]
    with ThreadPoolExecutor(len(cameras)) as pool:
        [model] = set(pool.map(deploy, cameras))
    assert sorted(deployments.roster().plans) == cameras
    assert model.matches((deployments.folder / model.name).read_bytes())


def test_the_key_is_private_and_never_replaced(deployments):
    assert deployments.public_key() == Deployments(deployments.folder.parent).public_key()
    key_file = deployments.folder / "signing.key"
    assert key_file.stat().st_mode & 0o077 == 0
    key_file.write_bytes(b"")
    with pytest.raises(PlotcamError, match="damaged"):
        deployments.public_key()


def test_a_damaged_file_on_the_hub_is_logged_once_and_not_offered(deployments, files, caplog):
    model = deployments.deploy(files / "A")
    (deployments.folder / model.name).write_bytes(b"rot")
    offers = OfferPublisher(deployments.folder.parent)
    for _ in range(3):
        offers.send(None, [("sandhills", "one")])
    assert [f"deploy model {model.id} again" in message for message in caplog.messages] == [True]


def test_the_commands(plotcam, files):
    hub = ("--data-dir", files / "hub")
    with Store(files / "hub") as store:
        for camera, report in {"one": None, "two": Rollout(state="refused", detail="why")}.items():
            status = Status(field="f", camera=camera, state=State.ASLEEP, rollout=report)
            record_status(store, status)
    assert "plotcam hub key" in plotcam("hub", "deploy", files / "A", *hub, status=1).stderr
    assert plotcam("hub", "key", *hub).stdout.strip() == Deployments(files / "hub").public_key()
    misspelt = plotcam("hub", "deploy", files / "A", "--camera", "oen", *hub, status=1)
    assert "never heard from oen" in misspelt.stderr

    model_id = WiltModel.load(files / "A").id
    plotcam("hub", "deploy", files / "A", "--camera", "one", *hub)
    rows = csv.DictReader(plotcam("hub", "models", "--format", "csv", *hub).stdout.splitlines())
    assert [(row["camera"], row["wanted"], row["state"], row["detail"]) for row in rows] == [
        ("one", model_id, "waiting", ""),
        ("two", "", "refused", "why"),
    ]
    assert model_id in plotcam("hub", "rollback", *hub).stderr

    with Store(files / "hub") as store:
        taken = Deployments(files / "hub").roster().next_serial()
        for camera, serial in {"one": taken, "two": 2**60}.items():
            report = Rollout(serial=serial, state="running")
            record_status(
                store, Status(field="f", camera=camera, state=State.ASLEEP, rollout=report)
            )
    assert "no record of from one." in plotcam("hub", "rollback", *hub).stderr
