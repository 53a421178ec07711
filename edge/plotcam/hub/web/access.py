"""Who may use the hub: where it listens, the names it answers to, and the password."""

import ipaddress
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from plotcam.core.errors import PlotcamError

MIN_PASSWORD_CHARS = 8


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    password: str | None = field(default=None, repr=False)
    names: Sequence[str] = ()  # further names that browsers reach the hub by, such as a proxy's

    def __post_init__(self) -> None:
        if self.password is None and (self.names or not _is_loopback(self.host)):
            raise PlotcamError(
                f"serving at {', '.join(self.names) or self.host!r} lets other machines in, so it "
                "needs a password: set PLOTCAM_HUB_PASSWORD or give --password-file"
            )
        if self.password is not None and len(self.password) < MIN_PASSWORD_CHARS:
            raise PlotcamError(f"the hub's password needs {MIN_PASSWORD_CHARS} characters or more")

    def answers_to(self, host_header: str) -> bool:
        """False for a stranger's name, the mark of DNS rebinding. An address cannot rebind."""
        try:
            name = (urlsplit(f"//{host_header}").hostname or "").rstrip(".")
        except ValueError:
            return False
        if self.password is None:
            return _is_loopback(name)
        machine = socket.gethostname()
        known = ("localhost", self.host, machine, f"{machine}.local", *self.names)
        return _address(name) is not None or name in map(str.lower, known)


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return name == "localhost" if address is None else address.is_loopback


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
