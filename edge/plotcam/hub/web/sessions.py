"""Who is signed in. A session outlasts a restart of the hub, but not a change of its password."""

import hmac
import secrets
import threading
from collections import deque
from contextlib import suppress

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.store import SESSIONS_SETTING, Store, StoreError
from plotcam.hub.times import DAY_S

SESSION_S = 30 * DAY_S
MAX_GUESSES = 10  # by one address, within GUESS_WINDOW_S
GUESS_WINDOW_S = 60

_MAX_REMEMBERED_GUESSES = 1000
_MAX_SESSIONS = 1000


class TooManyGuessesError(PlotcamError):
    def __init__(self) -> None:
        super().__init__("Too many wrong passwords. Wait a minute, then try again.")


class Sessions:
    """Checks the password, slowly enough to defeat guessing, and hands out tokens in its place.

    The store holds only digests of the tokens, so whoever reads it learns no way in.
    """

    def __init__(self, store: Store, password: str) -> None:
        self._store = store
        self._password = password.encode()
        self._wrong_guesses: deque[tuple[int, str]] = deque(maxlen=_MAX_REMEMBERED_GUESSES)
        self._expiry_by_digest: dict[str, int] = store.setting(SESSIONS_SETTING) or {}
        self._changing = threading.Lock()

    def accepts_password(self, guess: str, client: str) -> bool:
        now = self._store.now_s()
        recent = sum(
            who == client and now - at < GUESS_WINDOW_S for at, who in self._wrong_guesses.copy()
        )
        if recent >= MAX_GUESSES:
            raise TooManyGuessesError
        is_right = hmac.compare_digest(guess.encode(), self._password)
        if not is_right:
            self._wrong_guesses.append((now, client))
        return is_right

    def accepts_token(self, token: str) -> bool:
        return self._store.now_s() < self._expiry_by_digest.get(self._digest(token), 0)

    def start(self) -> str:
        """Return the new session's token."""
        token = secrets.token_urlsafe(32)
        with suppress(StoreError):  # a hub whose disk is full must still let people in to see that
            self._set_expiry(token, self._store.now_s() + SESSION_S)
        return token

    def end(self, token: str) -> None:
        self._set_expiry(token, 0)

    def _set_expiry(self, token: str, expiry_s: int) -> None:
        with self._changing:
            every = self._expiry_by_digest | {self._digest(token): expiry_s}
            live = [(digest, at) for digest, at in every.items() if at > self._store.now_s()]
            self._expiry_by_digest = dict(live[-_MAX_SESSIONS:])
            self._store.set_setting(SESSIONS_SETTING, self._expiry_by_digest)

    def _digest(self, token: str) -> str:
        return hmac.new(self._password, token.encode(), "sha256").hexdigest()
