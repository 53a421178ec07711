"""`plotcam provision`, and its cards' first boot. test_installer.py has a real install."""

import configparser
import json
import os
import shutil
import signal
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner

from plotcam.camera.config import load_config
from plotcam.cli.hub import hub as hub_command
from plotcam.core.errors import PlotcamError
from plotcam.core.plot_views import View
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.store import Store
from plotcam.hub.morning import morning_list
from plotcam.hub.rollout import Deployments
from plotcam.hub.settings import as_typed, change_settings
from tests.support.mosquitto import MOSQUITTO
from tests.support.provisioning import (
    PROJECT,
    first_boot,
    provision,
    provisioned_card,
    run_broker_script,
)
from tests.support.trial import exported, reading

pytestmark = pytest.mark.skipif(
    not (MOSQUITTO and os.geteuid() == 0), reason="provisioning needs Mosquitto, and root"
)

NETPLAN = Path("/usr/libexec/netplan/generate")
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFakeKeyForTestsOnly me@desk"
ONE = "camera,plot\ncam-07,007\n"
LIST = """camera,plot,region,rotate_deg,wake_alarm
Cam_07,007,,,
cam-08,101,0 0 0.5 1,180,true
cam-08,102,"0.5,0,1,1",,
"""
# Stands in for the installer, which takes a minute. With FAULT set, it fails or the power goes.
QUICK_INSTALLER = """#!/bin/bash
root=${@: -1}
mkdir -p "$root/etc/plotcam" "$root/opt/plotcam/camera/bin"
touch "$root/opt/plotcam/camera/left-by-${FAULT:-success}"
[[ $FAULT != network ]] || exit 1
[[ $FAULT != power ]] || kill -9 $PPID
install -m 640 "$3/mqtt-password" "$root/etc/plotcam"
printf '#!/bin/sh\\necho no camera; exit 1' >"$root/opt/plotcam/camera/bin/plotcam"
chmod +x "$root/opt/plotcam/camera/bin/plotcam"
"""


@pytest.fixture
def quick(tmp_path):
    """Options that give cards a small repository."""
    repository = tmp_path / "repository"
    shutil.copytree(PROJECT / "deploy", repository / "deploy")
    for name in ("pyproject.toml", "README.md", "edge", "systemd", "train"):
        (repository / name).touch()
    (repository / "deploy/install.sh").write_text(QUICK_INSTALLER)
    return "--repository", repository


@pytest.fixture
def wifi(tmp_path):
    (tmp_path / "wifi").write_text("password\n")
    (tmp_path / "key.pub").write_text(f"{KEY}\n")
    files = "--wifi-password-file", tmp_path / "wifi", "--ssh-key", tmp_path / "key.pub"
    return "--wifi", "IEEE", "--country", "no", *files


def config_of(folder, camera):
    return load_config(folder / "cards" / camera / "plotcam/camera.toml")


def assigned(folder):
    with Store(folder / "hub") as store:
        return [(one["camera"], one["view"], one["plot"]) for one in exported(store, "assignments")]


def test_each_camera_gets_a_login_its_plots_and_a_config(tmp_path, quick):
    provision(tmp_path, LIST, *quick, "--set", "rotate_deg=90")

    one, other = config_of(tmp_path, "Cam_07"), config_of(tmp_path, "cam-08")
    assert (one.station.plot, one.capture.rotate_deg, other.capture.rotate_deg) == ("007", 90, 180)
    assert other.capture.views == (View("101", (0, 0, 0.5, 1)), View("102", (0.5, 0, 1, 1)))
    assert one.model.public_key == Deployments(tmp_path / "hub").public_key()
    assert one.mqtt.url == run_broker_script(tmp_path, "url").strip()
    assert "role=camera-once" in (tmp_path / "cards/cam-08/plotcam/choices").read_text()
    assert set(run_broker_script(tmp_path, "list").split()) == {"Cam_07", "cam-08"}
    assert (tmp_path / "cards/cam-08").stat().st_mode & 0o077 == 0
    with Store(tmp_path / "hub") as store:
        expected = {visit.camera: visit.plots for visit in morning_list(store).visits}
    assert expected == {"Cam_07": ["007"], "cam-08": ["101", "102"]}


def test_a_camera_with_no_plot_takes_a_model_and_settings_before_it_is_heard(tmp_path, quick):
    def hub(*words):
        words = [*words, "--data-dir", str(tmp_path / "hub")]
        return CliRunner().invoke(hub_command, words, catch_exceptions=False).stdout

    provision(tmp_path, "camera\nspare-1\nspare-2\n", *quick)
    hub("set", "rotate_deg=180", "--camera", "spare-1")
    hub("deploy", "bundled", "--camera", "spare-1")

    for listing in ("settings", "models"):
        [row] = json.loads(hub(listing, "--format", "json"))
        assert (row["camera"], row["state"]) == ("spare-1", "waiting")
    with pytest.raises(PlotcamError, match="never heard from spare-3"):
        hub("set", "rotate_deg=180", "--camera", "spare-3")
    with pytest.raises(PlotcamError, match="but there is 'spare-2'"):
        hub("assign", "Spare2", "101")


def test_a_list_as_a_spreadsheet_saves_it(tmp_path, quick):
    table = """\ufeffCameras 2026

Camera;Plot No;Region;Lat;Wake alarm;Mounted by
cam-08;101;0 0 0,5 1;35,5;Yes;Ana
cam-08;102;[0.5, 0, 1, 1];35,5;;
;;;;;
"""
    assert "'Mounted by' is not used" in provision(tmp_path, table, *quick)

    config = config_of(tmp_path, "cam-08")
    assert config.capture.views == (View("101", (0, 0, 0.5, 1)), View("102", (0.5, 0, 1, 1)))
    assert (config.station.latitude, config.power.wake_alarm) == (35.5, True)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("camera,plot\na,1\n../b,2\n", "line 3: '../b' cannot name a camera"),
        ("camera,plot\na,1\nb,1\n", "line 3: a and b both have plot 1"),
        ("camera,plot\na_1,1\nA-1,2\n", "both have the host name a-1"),
        ("camera,plot\na,1\na,2\n", "each view of a needs a plot, and a region"),
        ("camera,plot,region\na,1,0 0 50 50\n", "line 2: the region of plot 1 must be"),
        ("camera,plot,rotate_deg\na,1,0\nb,2,45\n", "line 3: b: capture.rotate_deg takes 0, 90"),
        ("camera,plot,rotat_deg\na,1,90\n", "did you mean rotate_deg?"),
        ("camera,plot,longitude\na,1,79.68\n", "a longitude to the west is negative"),
        ("camera,plot,field\na,1,north\nb,2,south\n", "b is in field south"),
        ("camera,plot,model\na,1,mine.onnx\n", "only the bundled models"),
        ("camera,plot,role\na,1,hub\n", "role takes camera or camera-once"),
    ],
)
def test_a_wrong_list_changes_nothing(tmp_path, quick, table, message):
    with pytest.raises(PlotcamError) as refusal:
        provision(tmp_path, table, *quick)

    assert message in str(refusal.value)
    assert not (tmp_path / "cards").exists()
    assert (run_broker_script(tmp_path, "list"), assigned(tmp_path)) == ("", [])


def test_the_place_is_never_guessed(tmp_path, quick):
    with pytest.raises(PlotcamError, match="does not know the latitude, longitude, timezone of"):
        provision(tmp_path, ONE, *quick, place={"field": "north"})


def test_a_private_key_is_not_copied_to_cards(tmp_path, quick):
    (tmp_path / "key").write_text("-----BEGIN OPENSSH PRIVATE KEY-----\n")
    with pytest.raises(PlotcamError, match="does not hold public SSH keys"):
        provision(tmp_path, ONE, *quick, "--ssh-key", tmp_path / "key")


def test_running_it_again_corrects_folders_and_cuts_no_camera_off(tmp_path, quick):
    provision(tmp_path, "camera,plot\na,1\nb,2\n", *quick)
    password = (tmp_path / "cards/a/plotcam/login/mqtt-password").read_text()
    shutil.rmtree(tmp_path / "cards/b")

    output = provision(tmp_path, "camera,plot\na,11\nb,12\nc,13\n", *quick)

    assert (tmp_path / "cards/a/plotcam/login/mqtt-password").read_text() == password
    assert "revoke b" in output
    assert sorted(path.name for path in (tmp_path / "cards").iterdir()) == ["a", "c"]
    assert assigned(tmp_path) == [("a", None, "11"), ("b", None, "2"), ("c", None, "13")]


def test_a_new_card_moves_none_of_its_cameras_past_readings(tmp_path, quick):
    with Store(tmp_path / "hub") as store:
        at = store.now().replace(microsecond=0) - timedelta(days=1)
        record_readings(store, [reading(1, at, field="north", camera="cam-07", plot="old")])
        provision(tmp_path, ONE, *quick)
        assert [row["plot"] for row in exported(store, "readings")] == ["old"]
    assert assigned(tmp_path) == [("cam-07", None, "007")]


@pytest.mark.parametrize(
    ("plot", "kept", "said"),
    [("007", False, "not the hub's views=101=0,0,1,1"), ("101", True, "the card's: views")],
)
def test_the_hubs_views_give_way_to_a_card_of_other_plots(tmp_path, quick, plot, kept, said):
    deployments = Deployments(tmp_path / "hub")
    deployments.public_key()
    with Store(tmp_path / "hub") as store:
        change_settings(store, {"views": "101=0,0,1,1"}, ["cam-07"])

    assert said in provision(tmp_path, f"camera,plot\ncam-07,{plot}\n", *quick)
    assert ("views" in as_typed(deployments.roster().settings_of("cam-07").settings)) == kept


def test_what_root_makes_in_the_hubs_folder_belongs_to_the_hub(quick, tmp_path):
    (hub := tmp_path / "hub").mkdir()
    os.chown(hub, 4321, 4321)
    provision(tmp_path, ONE, *quick)
    owners = {path.name: path.stat().st_uid for path in hub.rglob("*")}
    assert (owners["signing.key"], set(owners.values())) == (4321, {4321})


@pytest.mark.skipif(
    not (shutil.which("cloud-init") and NETPLAN.exists()), reason="needs cloud-init and netplan.io"
)
def test_cloud_init_and_netplan_take_the_files(tmp_path, quick, wifi):
    provision(tmp_path, LIST, *quick, *wifi)
    card = tmp_path / "cards/Cam_07"
    (tmp_path / "etc/netplan").mkdir(parents=True)
    shutil.copy(card / "network-config", tmp_path / "etc/netplan/50.yaml")

    subprocess.run(["cloud-init", "schema", "--config-file", card / "user-data"], check=True)
    subprocess.run([NETPLAN, "--root-dir", tmp_path], check=True)

    connection = configparser.ConfigParser()
    connection.read(tmp_path.glob("run/NetworkManager/system-connections/*wlan0*"))
    assert connection["wifi"]["ssid"] == "IEEE"
    # The test vector of IEEE 802.11i for this name and password.
    assert connection["wifi-security"]["psk"].startswith("f42c6fc52df0ebef9ebb4b90b38a5f90")
    user_data = json.loads((card / "user-data").read_text().removeprefix("#cloud-config"))
    assert (user_data["hostname"], user_data["user"]["ssh_authorized_keys"]) == ("cam-07", [KEY])


def test_first_boot_outlasts_no_network_and_a_power_cut_and_leaves_no_secret(tmp_path, quick, wifi):
    root = tmp_path / "root"
    card = provisioned_card(tmp_path, root, ONE, *quick, *wifi)
    password = (card / "plotcam/login/mqtt-password").read_text()
    enabled = root / "etc/systemd/system/multi-user.target.wants/plotcam-first-boot.service"
    (cut_short := root / "var/lib/cloud/instance/sem/config_users_groups").parent.mkdir(
        parents=True
    )
    cut_short.touch()

    for fault, status in {"power": -signal.SIGKILL, "network": 1}.items():
        first_boot(root, "arm")
        first_boot(root, "run", status, FAULT=fault)
        assert enabled.is_symlink()
        assert not (root / "etc/plotcam/camera.toml").exists()
    assert "for want of Wi-Fi" in (card / "plotcam-setup.txt").read_text()
    first_boot(root, "run")
    first_boot(root, "run")  # as after a power cut just before its last step

    assert not cut_short.exists()
    assert [path.name for path in root.glob("opt/plotcam/camera/left-*")] == ["left-by-success"]
    assert load_config(root / "etc/plotcam/camera.toml").station.plot == "007"
    assert (root / "etc/plotcam/camera.toml").stat().st_mode & 0o007 == 0
    assert (root / "etc/plotcam/mqtt-password").read_text() == password
    assert (root / "etc/cloud/cloud-init.disabled").exists()
    assert not enabled.is_symlink()
    left = {path.name: path.read_text() for path in card.rglob("*")}
    assert left.keys() == {"meta-data", "user-data", "plotcam-setup.txt"}
    assert not any(password in text or "f42c6fc5" in text for text in left.values())
    assert "FAILED its check:\nno camera" in left["plotcam-setup.txt"]


def test_a_card_that_was_pulled_too_soon_says_so(tmp_path, quick):
    root = tmp_path / "root"
    card = provisioned_card(tmp_path, root, ONE, *quick)
    (card / "plotcam/login/mqtt-password").write_text("")

    first_boot(root, "arm")
    first_boot(root, "run", status=1)

    assert "incomplete" in (card / "plotcam-setup.txt").read_text()
    assert not (root / "opt").exists()
