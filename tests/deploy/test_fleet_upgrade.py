"""deploy/upgrade.yml, through a real sshd. test_installer.py covers the installer that it calls."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.sshd import SSHD, running_sshd

PLAYBOOK = Path(__file__).parents[2] / "deploy/upgrade.yml"

pytestmark = pytest.mark.skipif(
    not (SSHD and shutil.which("ansible-playbook")), reason="needs sshd and Ansible"
)


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def upgrade(tmp_path):
    """Upgrade cameras of these kinds, in order. Return the exit status, and the roles installed."""
    project = tmp_path / "project"
    for name in ("README.md", "pyproject.toml", "edge/file", "systemd/file", "train/file"):
        write(project / name)
    write(project / "cam-07/mqtt-password")
    write(project / "deploy/cam-08/mqtt-password")
    installer = '#!/bin/sh\ntest -z "$(find . -name mqtt-password)" && echo "$1" >"$3/role"\n'
    write(project / "deploy/install.sh", installer)
    playbook = shutil.copy(PLAYBOOK, project / "deploy")

    def run(*kinds):
        roots = [tmp_path / kind for kind in kinds]
        for root in roots:
            check = f"#!/bin/sh\nexit {int(root.name == 'broken')}\n"
            write(root / "opt/plotcam/camera/bin/plotcam", check)
            if root.name != "stranger":
                write(root / "etc/plotcam/camera.toml")
            if root.name == "sleeper":
                (wants := root / "etc/systemd/system/timers.target.wants").mkdir(parents=True)
                (wants / "plotcam-once.timer").symlink_to("../plotcam-once.timer")
        (tmp_path / "cameras.txt").write_text("\n".join(kinds))
        with running_sshd(tmp_path) as login:
            given = login | {"root": f"{tmp_path}/{{{{ inventory_hostname }}}}", "poll_s": 1}
            command = ["ansible-playbook", "-i", "cameras.txt", "-e", json.dumps(given), playbook]
            home = {"ANSIBLE_HOME": str(tmp_path / "ansible"), "LC_ALL": "C.UTF-8"}
            status = subprocess.call(
                command, cwd=tmp_path, env=os.environ | home, stdin=subprocess.DEVNULL
            )
        return status, {
            role.parent.name: role.read_text().strip() for role in tmp_path.glob("*/role")
        }

    return run


def test_each_camera_keeps_its_role_and_a_later_failure_holds_up_nobody(upgrade):
    status, roles = upgrade("awake", "stranger", "sleeper")
    assert (status, roles) == (2, {"awake": "camera", "sleeper": "camera-once"})


def test_a_first_camera_that_fails_its_check_spares_the_rest(upgrade):
    assert upgrade("broken", "awake") == (2, {"broken": "camera"})
