"""deploy/install.sh, in a scratch root: from a provisioned card's first boot, and by hand."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from tests.support.provisioning import first_boot, provisioned_card

PROJECT = Path(__file__).parents[2]

pytestmark = pytest.mark.skipif(
    not (shutil.which("systemd-sysusers") and shutil.which("dpkg") and os.geteuid() == 0),
    reason="the installer needs root on Debian",
)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root/etc").mkdir(parents=True)
    (tmp_path / "root/etc/os-release").write_text("VERSION_CODENAME=bookworm\n")
    return tmp_path / "root"


def install(root, *arguments, source=PROJECT, status=0):
    command = [source / "deploy/install.sh", "--root", root, *arguments]
    environment = os.environ | {"PIP_COMPILE": "0"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


def enabled_units(root):
    return [link.name for link in root.glob("etc/systemd/system/*.wants/*")]


def next_release(folder):
    """A copy of the project with a change, under the same version number."""
    for name in ("deploy", "edge", "systemd", "train"):
        shutil.copytree(PROJECT / name, folder / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(PROJECT / name, folder)
    (folder / "edge/plotcam/core/news.py").touch()
    return folder


@pytest.mark.timeout(900)
def test_a_camera_is_installed_then_upgraded_with_its_data_kept(root, tmp_path):
    card = provisioned_card(tmp_path, root, "camera,plot\ncam-07,11-46\n")
    password = (card / "plotcam/login/mqtt-password").read_text()

    first_boot(root, "arm")
    first_boot(root, "run", PIP_COMPILE="0")

    assert "model   ok" in (card / "plotcam-setup.txt").read_text()
    assert enabled_units(root) == ["plotcam.service"]
    unit = (root / "etc/systemd/system/plotcam.service").read_text()
    program = root / re.search(r"ExecStart=/(\S+)", unit)[1]
    credential = root / re.search(r"LoadCredential=mqtt-password:/(\S+)", unit)[1]
    assert credential.stat().st_mode & 0o777 == 0o640
    user_id = re.search(r"^plotcam:x:(\d+)", (root / "etc/passwd").read_text(), re.M)[1]
    assert (root / "var/lib/plotcam").stat().st_uid == int(user_id)
    assert re.search(r"^video:.*:plotcam$", (root / "etc/group").read_text(), re.M)
    numpy = [program.with_name("python"), "-c", "import numpy; print(numpy.__version__)"]
    assert subprocess.check_output(numpy, text=True) == "1.24.2\n"

    config = root / re.search(r"--config /(\S+)", unit)[1]
    assert 'plot = "11-46"' in config.read_text()
    config.write_text(
        '[station]\nfield = "f"\nlatitude = 0\nlongitude = 0\ntimezone = "UTC"\n'
        f'data_dir = "{root}/var/lib/plotcam"\n'
        f'[capture]\nsource = "replay:{tmp_path}/frames"\ndaylight_only = false\n'
    )
    (tmp_path / "frames").mkdir()
    Image.new("RGB", (640, 480)).save(tmp_path / "frames/night.jpg")
    subprocess.run([program, "once", "--config", config], check=True)
    readings = [program, "readings", "--config", config, "--format", "csv"]
    before = subprocess.check_output(readings, text=True)
    assert "dark" in before

    output = install(root, "camera-once", source=next_release(tmp_path / "next"))
    assert "plotcam init" not in output
    assert list(root.glob("opt/plotcam/camera/lib/*/site-packages/plotcam/core/news.py"))
    assert enabled_units(root) == ["plotcam-once.timer"]
    assert credential.read_text() == password
    unit = (root / "etc/systemd/system/plotcam-once.service").read_text()
    assert os.access(root / re.search(r"ExecStopPost=-\+/(\S+)", unit)[1], os.X_OK)
    assert (
        "Storage=persistent" in (root / "etc/systemd/journald.conf.d/90-plotcam.conf").read_text()
    )
    assert subprocess.check_output(readings, text=True) == before


@pytest.mark.parametrize(
    ("codename", "arguments", "message"),
    [
        ("bullseye", ["camera"], "only bookworm and trixie"),
        ("trixie", [], "name a role"),
        ("trixie", ["hub", "--login", "nowhere"], "no ca.crt"),
    ],
)
def test_it_stops_before_it_changes_anything(root, codename, arguments, message):
    (root / "etc/os-release").write_text(f"VERSION_CODENAME={codename}\n")
    assert message in install(root, *arguments, status=1)
    assert [path.name for path in root.rglob("*")] == ["etc", "os-release"]
