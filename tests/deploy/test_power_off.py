"""systemd/power-off.sh, with stand-ins for the commands that would act on this machine."""

import os
import subprocess
from pathlib import Path

import pytest

from plotcam.camera.host.power import STAY_AWAKE_NAME

SCRIPT = Path(__file__).parents[2] / "systemd/power-off.sh"
LOGINCTL = """
case $1 in
list-sessions) ls sessions | sed 's/.*/  & 1000 pi - 612/' ;;
show-session) cat "sessions/$2" ;;
esac
"""
LINGERING = ("manager", "active")
OFF = "powering off until the wake alarm\nsystemctl --no-block poweroff\n"


def awake(reason):
    return f"staying awake: {reason}\njournalctl --sync\n"


@pytest.mark.parametrize(
    ("files", "sessions", "output"),
    [
        (["alarm"], [], OFF),
        (["alarm"], [LINGERING, ("manager-early", "active"), ("background", "active")], OFF),
        (["alarm"], [("user", "closing")], OFF),
        (["alarm"], [LINGERING, ("user", "online")], awake("pi is logged in")),
        (["alarm"], [("user-early", "active")], awake("pi is logged in")),
        (["alarm", "flag"], [], awake("the boot partition has a file named stay-awake")),
        (["alarm", "hub"], [], awake("the hub has set stay_awake_h")),
        ([], [], awake("no wake alarm is set")),
    ],
)
def test_it_powers_off_or_says_why_not(tmp_path, files, sessions, output):
    paths = {"alarm": "sys/class/rtc/rtc0/wakealarm", "flag": "boot/firmware/stay-awake"}
    paths["hub"] = f"var/lib/plotcam/{STAY_AWAKE_NAME}"
    contents = {paths[name]: "1786629570\n" for name in files}
    for number, (kind, state) in enumerate(sessions):
        contents[f"sessions/{number}"] = f"Name=pi\nClass={kind}\nState={state}\n"
    contents["bin/loginctl"] = f"#!/bin/sh{LOGINCTL}"
    for name in ("systemctl", "journalctl"):
        contents[f"bin/{name}"] = f'#!/bin/sh\necho {name} "$@"\n'
    for path, text in contents.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
        (tmp_path / path).chmod(0o755)
    environment = {"PATH": f"{tmp_path}/bin:{os.defpath}"}
    assert os.access(tmp_path / "bin/systemctl", os.X_OK)  # or the real one would be found

    result = subprocess.run([SCRIPT, tmp_path], cwd=tmp_path, env=environment, capture_output=True)

    assert result.stdout.decode() == output
