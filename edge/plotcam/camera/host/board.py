"""What the computer says about itself. Whatever it does not report is None."""

import hashlib
import os
from pathlib import Path

ROOT = Path("/")

_DEVICE_TREE = "sys/firmware/devicetree/base"


def read_value(path: str | Path) -> str | None:
    try:
        return (ROOT / path).read_text(errors="replace").strip("\0\n ") or None
    except OSError:
        return None


def is_single_board() -> bool:
    """A Pi or the like, as opposed to a PC, a virtual machine or a container on one."""
    return _serial() is not None or "Raspberry Pi" in (read_value(f"{_DEVICE_TREE}/model") or "")


def board_id(data_dir: Path) -> str:
    """Differs between two Pis with one cloned card, and between two folders of a workstation."""
    return _digest(_serial() or f"{_machine()}{data_dir.resolve()}")


def default_camera_name() -> str:
    return f"cam-{_digest(_serial() or _machine())}"


def has_network() -> bool:
    """Whether any interface has an IPv4 route: the kernel lists them under a line of headers."""
    return "\n" in (read_value("proc/net/route") or "")


def cpu_temp_c() -> float | None:
    millidegrees = read_value("sys/class/thermal/thermal_zone0/temp")
    return round(int(millidegrees) / 1000, 1) if millidegrees else None


def undervoltage() -> bool | None:
    for sensor in ROOT.glob("sys/class/hwmon/hwmon*"):
        if read_value(sensor / "name") == "rpi_volt":
            return read_value(sensor / "in0_lcrit_alarm") == "1"
    return None


def _serial() -> str | None:
    return read_value(f"{_DEVICE_TREE}/serial-number")


def _machine() -> str:
    return f"{read_value('etc/machine-id')}{os.uname().nodename}"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:8]
