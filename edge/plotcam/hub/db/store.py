"""The hub's folder: one SQLite database that many threads read and one at a time writes."""

import json
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from plotcam.core.errors import PlotcamError
from plotcam.core.ownership import hand_over, make_folder
from plotcam.hub.db.migrations import migrate
from plotcam.hub.times import epoch, utc_now

DATABASE_NAME = "hub.sqlite"
IDC_MODEL_NAME = "idc-model.json"  # if the folder has one, it replaces the bundled model
SESSIONS_SETTING = "sessions"

Parameters = Sequence[object]

_LOCK_WAIT_S = 60  # for another plotcam, which may be in a long import
_BUSY_WAIT_S = 5  # for any other program, since plotcam's own writers take turns
_RETRY_WAIT_S = 0.2  # for either, just after a wait was in vain
_FAULT_SHOWS_S = 15  # a running hub tries again sooner, so a lasting fault never lapses
_LOCK_POLL_S = 0.005
_CACHE_KIB = 16_384
_CHECKPOINT_PAGES = 8000  # a batch from 500 cameras dirties more than the default 1,000
_GARBLED_READING = "SELECT id FROM readings WHERE NOT json_valid(body)"
_ADVICE = {
    sqlite3.SQLITE_BUSY: "close the other program that has it open",
    sqlite3.SQLITE_FULL: "make room on its disk",
    sqlite3.SQLITE_IOERR: "its disk is full or failing",
    sqlite3.SQLITE_READONLY: "this user may not write to it, or its disk is read-only",
    sqlite3.SQLITE_CANTOPEN: "this user may not open it, or its disk is full or gone",
}


class StoreError(PlotcamError):
    """The disk, a lock or a damaged file is to blame, and not what was being written."""


class DamageError(StoreError):
    """Unlike the others, it does not pass."""


@dataclass
class _Fault:
    message: str = ""
    lapses_at_s: float = 0


class Store:
    """Opens `data_dir`, or starts a hub in it. Safe from any thread, and beside a running hub.

    The methods that take SQL are for this package alone.
    """

    def __init__(self, data_dir: Path, now: Callable[[], datetime] = utc_now) -> None:
        self.data_dir = data_dir
        self.now = now
        self._path = data_dir / DATABASE_NAME
        self._local = threading.local()
        self._fault = _Fault()  # shared with the views of other seasons
        # Before 3.51.3, SQLite can corrupt a WAL if one connection checkpoints as another writes.
        self._write_lock = FileLock(data_dir / "write.lock")
        make_folder(data_dir)
        with self._turn_to_write(), self._naming_faults():
            hand_over(Path(self._write_lock.lock_file))
            migrate(self._path)
        if self.setting("has_unreviewed_clashes"):  # a migration cannot place readings on plots
            from plotcam.hub.db.recording import review_clashes

            review_clashes(self)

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

    @property
    def trouble(self) -> str | None:
        """A notice for users, if this process has just found that it cannot use the database."""
        return self._last_fault() and f"The hub is storing nothing: {self._last_fault()}"

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        try:
            return self.connection().execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError:
            with self._naming_faults():  # not around every query, which it would slow
                raise

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def stream(self, sql: str, parameters: Parameters = ()) -> Iterator[Any]:
        """Rows of one snapshot in constant memory, to be taken from any thread."""
        with self._naming_faults(), closing(self.connect()) as connection:
            yield from connection.execute(sql, parameters)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction, which this thread's reads and inner `writing` blocks join."""
        connection = self.connection()
        if connection.in_transaction:
            yield
            return
        with self._turn_to_write(), self._naming_faults(), connection:
            wait_s = _RETRY_WAIT_S if self.trouble else _BUSY_WAIT_S
            connection.execute(f"PRAGMA busy_timeout = {wait_s * 1000:.0f}")
            connection.execute("BEGIN IMMEDIATE")
            yield

    def write(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        """Run one statement, and return what its RETURNING clause names."""
        with self.writing():
            return self.rows(sql, parameters)

    def write_many(self, sql: str, rows: Iterable[Parameters]) -> None:
        with self.writing():
            self.connection().executemany(sql, rows)

    @property
    def field(self) -> str | None:
        """The field that this hub analyses, or None until it is told one or hears a reading."""
        field: str | None = self.setting("field")
        return field

    def setting(self, name: str) -> Any:
        text = self.value("SELECT value FROM settings WHERE name = ?", (name,))
        return json.loads(text or "null")

    def set_setting(self, name: str, value: object) -> None:
        self.write("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))

    def count(self, name: str, more: int = 1) -> None:
        if more:
            self.write(
                "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT DO UPDATE SET count = count + ?2",
                (name, more),
            )

    def counters(self) -> dict[str, int]:
        return dict(self.rows("SELECT name, count FROM counters"))

    def copy_to(self, folder: Path) -> None:
        """Write a snapshot of the database, which holds up no writer, for another hub to run on."""
        path = folder / DATABASE_NAME
        try:
            with closing(self.connect()) as source, closing(sqlite3.connect(path)) as copy:
                source.backup(copy)
                # The check looks up each reading in each index, at a page for every camera.
                copy.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
                # A backup copies pages as they are, damaged ones too.
                if (verdict := copy.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                    raise sqlite3.DatabaseError(" ".join(verdict.split()))
                if garbled := copy.execute(_GARBLED_READING).fetchone():  # which that does not see
                    raise sqlite3.DatabaseError(f"reading {garbled[0]} is garbled")
                with copy:  # two hubs with one MQTT client id would evict each other
                    copy.execute("DELETE FROM settings WHERE name LIKE 'client_id %'")
                    # A restored hub must not let in a browser that has signed out since.
                    copy.execute("DELETE FROM settings WHERE name = ?", (SESSIONS_SETTING,))
        except sqlite3.OperationalError as error:
            raise StoreError(f"cannot copy {self._path} to {folder.parent}: {error}") from error
        except sqlite3.DatabaseError as error:
            raise StoreError(f"no backup was made: {self._damage(error)}") from error

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._path, timeout=_BUSY_WAIT_S, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        connection.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}")
        return connection

    def connection(self) -> sqlite3.Connection:
        """This thread's own."""
        if not hasattr(self._local, "connection"):
            self._local.connection = self.connect()
        connection: sqlite3.Connection = self._local.connection
        return connection

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        wait_s = _RETRY_WAIT_S if self.trouble else _LOCK_WAIT_S
        try:
            turn = self._write_lock.acquire(wait_s, _LOCK_POLL_S)
        except Timeout as error:
            stuck = f"another plotcam has been writing to {self.data_dir} for over {_LOCK_WAIT_S} s"
            raise self._noted(self._last_fault() or stuck) from error
        with turn:
            yield

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if not hasattr(error, "sqlite_errorcode"):  # Python's own, for text that is not UTF-8
                raise self._noted(self._damage("garbled text"), DamageError) from error
            if not (advice := _ADVICE.get(error.sqlite_errorcode & 0xFF)):
                raise
            raise self._noted(f"cannot use {self._path} ({error}): {advice}") from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # its subclasses blame the statement
                raise
            raise self._noted(self._damage(error), DamageError) from error

    def _damage(self, error: Exception | str) -> str:
        return (
            f"{self._path} is damaged ({error}): restore a backup, "
            "or move it aside and let the cameras send their readings again"
        )

    def _last_fault(self) -> str | None:
        return self._fault.message if time.monotonic() < self._fault.lapses_at_s else None

    def _noted(self, fault: str, kind: type[StoreError] = StoreError) -> StoreError:
        shows_s = math.inf if kind is DamageError else _FAULT_SHOWS_S
        self._fault.message, self._fault.lapses_at_s = fault, time.monotonic() + shows_s
        return kind(fault)


def is_store_fault(error: Exception) -> bool:
    """Whether to try the same write again later."""
    return isinstance(error, sqlite3.OperationalError | OSError | PlotcamError)
