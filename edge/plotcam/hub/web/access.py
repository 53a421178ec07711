"""Who may use the hub: where it listens, the names it answers to, and the password."""

import hmac
import ipaddress
import secrets
import socket
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from plotcam.core.errors import PlotcamError

MIN_PASSWORD_CHARS = 8
SESSION_S = 30 * 86_400
MAX_GUESSES = 10  # by one address, within GUESS_WINDOW_S
GUESS_WINDOW_S = 60
_MAX_REMEMBERED_GUESSES = 1000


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


class TooManyGuessesError(PlotcamError):
    def __init__(self) -> None:
        super().__init__("Too many wrong passwords. Wait a minute, then try again.")


class Sessions:
    """Checks the password, slowly enough to defeat guessing, and signs tokens that stand for it.

    The signing key lives only in memory, so restarting the hub signs everyone out.
    """

    def __init__(self, password: str, clock: Callable[[], float] = time.time) -> None:
        self._key = secrets.token_bytes(32)
        self._password_digest = self._digest(f"password {password}")
        self._clock = clock
        self._wrong_guesses: deque[tuple[float, str]] = deque(maxlen=_MAX_REMEMBERED_GUESSES)

    def accepts_password(self, guess: str, client: str) -> bool:
        now = self._clock()
        recent = sum(who == client and now - at < GUESS_WINDOW_S for at, who in self._wrong_guesses)
        if recent >= MAX_GUESSES:
            raise TooManyGuessesError
        is_right = hmac.compare_digest(self._digest(f"password {guess}"), self._password_digest)
        if not is_right:
            self._wrong_guesses.append((now, client))
        return is_right

    def new_token(self) -> str:
        return self._token(str(int(self._clock()) + SESSION_S))

    def accepts_token(self, token: str) -> bool:
        expiry = token.partition(".")[0]
        is_ours = hmac.compare_digest(token.encode(), self._token(expiry).encode())
        return is_ours and self._clock() < int(expiry)

    def _token(self, expiry: str) -> str:
        return f"{expiry}.{self._digest(f'session {expiry}')}"

    def _digest(self, text: str) -> str:
        return hmac.new(self._key, text.encode(), "sha256").hexdigest()


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return name == "localhost" if address is None else address.is_loopback


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
