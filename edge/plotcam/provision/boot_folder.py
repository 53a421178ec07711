"""What goes on a card's boot partition. Raspberry Pi OS hands the first three files to cloud-init.

meta-data, user-data, network-config
plotcam/    first-boot.sh, and all that it installs
"""

import hashlib
import json
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.provision.repository import Repository

PAYLOAD_FOLDER = "plotcam"
LOGIN_FOLDER = f"{PAYLOAD_FOLDER}/login"
ARCHIVE = f"{PAYLOAD_FOLDER}/source.tar.gz"

_SCRIPT = f"/boot/firmware/{PAYLOAD_FOLDER}/first-boot.sh"
_PUBLIC_KEY = re.compile(r"(ssh-|ecdsa-|sk-)[\w.@-]+ [A-Za-z0-9+/]+=*( .*)?")
_MAX_SSID_BYTES = 32


@dataclass(frozen=True)
class WiFi:
    ssid: str
    password: str | None = field(repr=False)
    country: str

    def __post_init__(self) -> None:
        if not (self.ssid.isprintable() and len(self.ssid.encode()) <= _MAX_SSID_BYTES):
            raise PlotcamError(f"a Wi-Fi's name is one line of up to {_MAX_SSID_BYTES} bytes")
        if not re.fullmatch(r"[A-Za-z]{2}", self.country):
            raise PlotcamError(f"a country is two letters, such as US, not {self.country!r}")
        if self.password and not re.fullmatch(r".{8,63}|[0-9a-fA-F]{64}", self.password):
            raise PlotcamError("a Wi-Fi's password is one line of 8 to 63 characters")

    @property
    def key(self) -> str | None:
        """What WPA2 makes of the password. Unlike a reused password, it opens nothing else."""
        if not self.password or len(self.password) == 64:
            return self.password
        return hashlib.pbkdf2_hmac(
            "sha1", self.password.encode(), self.ssid.encode(), 4096, 32
        ).hex()


@dataclass(frozen=True)
class Access:
    """How every camera joins the network, and who may log in to it."""

    wifi: WiFi | None
    user: str
    ssh_keys: list[str]

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9-]{0,31}", self.user) or self.user in ("root", "plotcam"):
            raise PlotcamError(
                f"{self.user!r} cannot be the user: choose another name, in small letters"
            )

    @staticmethod
    def read_keys(path: Path) -> list[str]:
        lines = map(str.strip, path.read_text("utf-8-sig", errors="replace").splitlines())
        keys = [line for line in lines if line and not line.startswith("#")]
        if not keys or not all(map(_PUBLIC_KEY.fullmatch, keys)):
            raise PlotcamError(f"{path} does not hold public SSH keys, as id_ed25519.pub does")
        return keys


class Card(NamedTuple):
    """What differs between cameras."""

    hostname: str
    timezone: str
    role: str
    config: str  # the text of its camera.toml


def write_boot_folder(
    folder: Path, card: Card, access: Access, repository: Repository, like: Path | None
) -> None:
    """Around the login that may be there. It shares its large archive with the folder `like`."""
    payload = folder / PAYLOAD_FOLDER
    instance = {"instance-id": f"plotcam-{secrets.token_hex(8)}", "dsmode": "local"}
    choices = {
        "role": card.role,
        "country": access.wifi.country.upper() if access.wifi else "",
        "ssh": "yes" if access.ssh_keys else "",
    }
    texts = {
        folder / "meta-data": _yaml(instance),
        folder / "user-data": f"#cloud-config\n{_yaml(_user_data(card, access))}",
        folder / "network-config": _yaml({"network": _network(access.wifi)}),
        payload / "camera.toml": card.config,
        payload / "choices": "".join(f"{name}={value}\n" for name, value in choices.items()),
        payload / "first-boot.sh": repository.script("first-boot.sh").read_text("utf-8"),
    }
    for path, text in texts.items():
        path.write_text(text, "utf-8")
    _write_archive(folder / ARCHIVE, repository, like and like / ARCHIVE)
    _write_checksums(payload)


def _user_data(card: Card, access: Access) -> dict[str, object]:
    user: dict[str, object] = {"name": access.user, "lock_passwd": True}
    if access.ssh_keys:
        user["ssh_authorized_keys"] = access.ssh_keys
    return {
        "hostname": card.hostname,
        "manage_etc_hosts": True,
        "timezone": card.timezone,
        "user": user,
        "ssh_pwauth": False,
        # Only these two repeat at each boot. Anything else that a power cut stops is never retried.
        "updates": {"network": {"when": ["boot-new-instance", "boot"]}},
        "bootcmd": [f"if [ -e {_SCRIPT} ]; then bash {_SCRIPT} arm; fi"],
    }


def _network(wifi: WiFi | None) -> dict[str, object]:
    by_dhcp = {"dhcp4": True, "optional": True}
    network = {"version": 2, "renderer": "NetworkManager", "ethernets": {"eth0": by_dhcp}}
    if not wifi:
        return network
    joining = {
        "regulatory-domain": wifi.country.upper(),
        "access-points": {wifi.ssid: {"password": wifi.key} if wifi.password else {}},
    }
    return network | {"wifis": {"wlan0": by_dhcp | joining}}


def _yaml(document: object) -> str:
    """JSON is YAML too, and leaves no text to be taken for a number or a switch."""
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _write_archive(path: Path, repository: Repository, same: Path | None) -> None:
    path.unlink(missing_ok=True)
    if same:
        with suppress(OSError):  # a memory stick has no hard links
            path.hardlink_to(same)
    if not path.exists():
        path.write_bytes(repository.archive)


def _write_checksums(payload: Path) -> None:
    """A card that is pulled before the copy has finished must say so."""
    sums = payload / "SHA256SUMS"
    lines = [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(payload)}\n"
        for path in sorted(payload.rglob("*"))
        if path.is_file() and path != sums
    ]
    sums.write_text("".join(lines), "utf-8")
