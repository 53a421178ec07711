"""The hub's folder: one SQLite database that many threads read and one at a time writes."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self, overload

from filelock import FileLock, Timeout

from plotcam.core.database import open_database
from plotcam.core.errors import PlotcamError
from plotcam.core.files import write_atomically
from plotcam.hub.schema import MIGRATIONS

DATABASE_NAME = "hub.sqlite"
IDC_MODEL_NAME = "idc-model.json"  # if the folder has one, it replaces the bundled model

_LOCK_WAIT_S = 60
_LOCK_POLL_S = 0.005
_CACHE_KIB = 16_384
_CHECKPOINT_PAGES = 8000  # a batch from 500 cameras dirties more than the default 1,000


def utc_now() -> datetime:
    return datetime.now(UTC)


@overload
def moment(epoch_s: int) -> datetime: ...
@overload
def moment(epoch_s: None) -> None: ...
def moment(epoch_s: int | None) -> datetime | None:
    return None if epoch_s is None else datetime.fromtimestamp(epoch_s, UTC)


@overload
def epoch(at: datetime) -> int: ...
@overload
def epoch(at: None) -> None: ...
def epoch(at: datetime | None) -> int | None:
    return None if at is None else int(at.timestamp())


class LinkState(NamedTuple):
    broker: str | None = None
    is_up: bool = False
    trouble: str | None = None


class Store:
    """Opens `data_dir`, or starts a hub in it. Safe from any thread, and beside a running hub."""

    def __init__(self, data_dir: Path, now: Callable[[], datetime] = utc_now) -> None:
        self.data_dir = data_dir
        self.now = now
        # A hub that runs in this process keeps these two up to date.
        self.link = LinkState()
        self.refits_in_background = False
        self._path = data_dir / DATABASE_NAME
        self._local = threading.local()
        # Before 3.51.3, SQLite can corrupt a WAL if one connection checkpoints as another writes.
        self._write_lock = FileLock(data_dir / "write.lock")
        data_dir.mkdir(parents=True, exist_ok=True)
        try:
            with self._turn_to_write():
                open_database(self._path, MIGRATIONS).close()
        except sqlite3.DatabaseError as error:
            raise PlotcamError(
                f"cannot open {self._path}: {error}. If it is damaged, restore a backup, "
                "or move it aside and let the cameras send their readings again"
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close this thread's connection. Those of other threads end with them."""
        if connection := vars(self._local).pop("connection", None):
            connection.close()

    def now_s(self) -> int:
        return epoch(self.now())

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        return self._connection().execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def stream(self, sql: str, *parameters: object) -> Iterator[Any]:
        """Rows of one snapshot in constant memory, to be taken from any thread."""
        with closing(self.connect()) as connection:
            yield from connection.execute(sql, parameters)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction, which this thread's reads and inner `writing` blocks join."""
        connection = self._connection()
        if connection.in_transaction:
            yield connection
            return
        with self._turn_to_write(), connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def write(self, sql: str, *parameters: object) -> list[Any]:
        """Run one statement, and return what its RETURNING clause names."""
        with self.writing():
            return self.rows(sql, *parameters)

    def setting(self, name: str) -> Any:
        return json.loads(self.value("SELECT value FROM settings WHERE name = ?", name) or "null")

    def set_setting(self, name: str, value: object) -> None:
        self.write("REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

    def count(self, name: str, more: int = 1) -> None:
        if more:
            self.write(
                "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT DO UPDATE SET count = count + ?2",
                *(name, more),
            )

    def counters(self) -> dict[str, int]:
        return dict(self.rows("SELECT name, count FROM counters"))

    def keep_picture(self, jpeg: bytes) -> str:
        """Save it under a name made from its content, and return its path within the folder."""
        digest = hashlib.sha256(jpeg).hexdigest()[:32]
        name = f"pictures/{digest[:2]}/{digest}.jpg"
        (self.data_dir / name).parent.mkdir(parents=True, exist_ok=True)
        with self.writing():
            write_atomically(self.data_dir / name, jpeg)
        return name

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._path, timeout=_LOCK_WAIT_S, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        connection.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}")
        return connection

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            self._local.connection = self.connect()
        connection: sqlite3.Connection = self._local.connection
        return connection

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        try:
            turn = self._write_lock.acquire(_LOCK_WAIT_S, _LOCK_POLL_S)
        except Timeout as error:
            raise PlotcamError(
                f"another plotcam has been writing to {self.data_dir} for over {_LOCK_WAIT_S} s"
            ) from error
        with turn:
            yield
