"""The camera's append-only log in SQLite, and the daemon's progress, committed together.

Nothing here raises because of the card. Rows wait in memory while the database is locked or full,
and a damaged database is set aside for a new one.
"""

import logging
import secrets
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from plotcam.camera.record.database import Database, Migrations, open_database
from plotcam.camera.record.frames import Frames
from plotcam.core.camera_folder import LOG_NAME
from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.reading import Reading

log = logging.getLogger(__name__)

migrations = Migrations("camera")

_LOCK_WAIT_MS = 250
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@migrations()
def create_log(database: Database) -> None:
    text_columns = dict.fromkeys(("capture", "kind", "quality", "boot"), str)
    readings = database.create_table(
        "readings",
        {"id": int, "stream": str, "seq": int, **text_columns, "uptime_s": float, "message": str},
        pk="id",
        not_null=("stream", "seq", "capture", "kind", "quality", "message"),
    )
    readings.create_index(["stream", "seq"], unique=True)
    readings.create_index(["capture"])
    readings.create_index(["kind"])
    database.execute("CREATE INDEX unsynced ON readings (boot) WHERE boot IS NOT NULL")
    database.create_table("state", {"key": str, "value": bytes}, pk="key")


class Identity(NamedTuple):
    field: str
    camera: str
    board: str


class RowKind(StrEnum):
    FRAME = "frame"
    MISS = "miss"
    CORRECTION = "correction"


class Row(Struct, frozen=True):
    """A reading, with what only this camera needs. `stream` and `seq` are set when it commits."""

    reading: Reading
    kind: RowKind
    boot: str | None = None  # these two are kept while the clock is unsynced, to repair the row
    uptime_s: float | None = None

    def corrected(self, **changes: Any) -> "Row":
        return replace(self, reading=replace(self.reading, **changes), kind=RowKind.CORRECTION)


class Progress(Struct):
    """How far each of the daemon's tasks has come."""

    accounted: datetime | None = None  # no slot up to here lacks a row
    shots: int = 0
    digest: str | None = None  # of the last frame
    sent: dict[str, int] = {}  # per stream, the last seq that a broker took
    served_want: str | None = None
    answered_request: str | None = None
    model: str | None = None  # the last one that worked
    rescored: int = 0  # no frame up to this row id lacks that model's score
    rescore_failures: int = 0  # on the frame after it


class _DamageError(Exception):
    pass


class _Stamp(NamedTuple):
    inode: int = 0
    changed_at_ns: int = 0
    size: int = 0


class Store:
    def __init__(self, data_dir: Path, identity: Identity, frames: Frames) -> None:
        self._path = data_dir / LOG_NAME
        self.identity = identity
        self._frames = frames
        self._waiting: list[Row] = []
        self._complaint = ""
        self.progress = Progress()
        self.view = b""  # the view tracker's state
        self.streams: dict[str, int] = {}  # its own, oldest first, each with its last seq
        self.start_stream()
        try:
            self._open()
        except (sqlite3.Error, msgspec.DecodeError, _DamageError) as error:
            if not _is_damage(error):
                raise PlotcamError(f"cannot open {self._path}: {error}") from error
            self._start_afresh(error)

    def close(self) -> None:
        if hasattr(self, "_database"):
            with suppress(sqlite3.Error):
                self._database.close()

    def start_stream(self) -> None:
        self.stream = secrets.token_hex(4)

    def is_own(self, reading: Reading) -> bool:
        """False for a row from before a renaming, or from the camera that this card copies."""
        return (reading.field, reading.camera) == (self.identity.field, self.identity.camera)

    def add(self, row: Row) -> None:
        self._waiting.append(row)

    @property
    def waiting(self) -> Sequence[Row]:
        return self._waiting

    def commit(self) -> bool:
        """Write the waiting rows and the progress. On False they still wait."""
        for is_last_try in (False, True):
            try:
                self._write()
            except (sqlite3.Error, _DamageError) as error:
                if is_last_try or not self._mend(error):
                    self._complain(error)
                    return False
            else:
                break
        self._complaint = ""
        return True

    def messages(self, stream: str, first: int, last: int) -> list[bytes]:
        """Rows `first` to `last` of a stream, as they are sent."""
        query = (
            "SELECT CAST(message AS BLOB) FROM readings "
            "WHERE stream = ? AND seq BETWEEN ? AND ? ORDER BY seq"
        )
        return self._select(query, (stream, first, last), bytes)

    def newest(self) -> Row | None:
        return next(iter(self._rows("true ORDER BY id DESC LIMIT 1")), None)

    def newest_frame(self) -> Row | None:
        return next(iter(self._rows("kind = ? ORDER BY id DESC LIMIT 1", RowKind.FRAME)), None)

    def history(self, capture: str) -> list[Row]:
        return self._rows("capture = ? ORDER BY id", capture)

    def unrepaired(self, boot: str) -> list[Row]:
        """This boot's unsynced rows that have no repair yet."""
        return self._rows(
            "boot = ? AND NOT EXISTS (SELECT 1 FROM readings AS later "
            "WHERE later.capture = readings.capture AND later.boot IS NULL) ORDER BY uptime_s, id",
            boot,
        )

    def spans_past(self, moment: datetime) -> list[Row]:
        """Stretches of misses that, as last corrected, end after `moment`."""
        spans = "SELECT capture FROM readings WHERE json_extract(message, '$.until') IS NOT NULL"
        rows = self._rows(f"capture IN ({spans}) ORDER BY id")
        newest = {row.reading.capture: row for row in rows}
        return [row for row in newest.values() if (row.reading.until or moment) > moment]

    def frames_after(self, row_id: int, limit: int) -> list[tuple[int, str]]:
        """The row id and capture of the next frames."""
        query = "SELECT id, capture FROM readings WHERE id > ? AND kind = ? ORDER BY id LIMIT ?"
        return self._select(query, (row_id, RowKind.FRAME, limit), lambda *columns: columns)

    def _open(self) -> None:
        if self._path.exists() and not self._path.stat().st_size:
            raise _DamageError("it is empty")
        database = self._database = open_database(self._path, migrations)
        database.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_MS}")
        self._check_pages()
        self._left_as = _stamp(self._path)
        self._saved = dict(database.execute("SELECT key, value FROM state"))
        if "progress" in self._saved:
            self.progress = msgspec.json.decode(self._saved["progress"], type=Progress)
            self.view = self._saved["view"]
        self.streams = {}
        for row in self._rows("id IN (SELECT max(id) FROM readings GROUP BY stream) ORDER BY id"):
            self._resume_stream(row.reading)

    def _check_pages(self) -> None:
        if (verdict := self._database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise _DamageError(" ".join(verdict.split()))

    def _check_file(self) -> None:
        """From its cache, SQLite would go on for weeks with a file that was cut or removed."""
        stamp = _stamp(self._path)
        if stamp.inode != self._left_as.inode:
            raise _DamageError("it was removed or replaced")
        if stamp != self._left_as:
            self._database.execute("PRAGMA shrink_memory")
            self._check_pages()

    def _resume_stream(self, last: Reading) -> None:
        """Go on with the stream that ends in `last`, as far as it is this camera's."""
        is_this_board = last.board == self.identity.board
        if self.is_own(last):
            self.streams[last.stream] = last.seq
        elif is_this_board:  # renamed: the hub takes no row under another name than its topic's
            sent = self.progress.sent.get(last.stream, 0)
            unsent = self._rows("stream = ? AND seq > ? ORDER BY seq", last.stream, sent)
            self._waiting += [row.corrected() for row in unsent]
            self.progress.sent[last.stream] = last.seq
        # On another board this card may be a clone, whose twin goes on with the old stream.
        if self.is_own(last) and is_this_board:
            self.stream = last.stream
        else:
            self.start_stream()

    def _write(self) -> None:
        state = {"progress": msgspec.json.encode(self.progress), "view": self.view}
        changes = [item for item in state.items() if self._saved.get(item[0]) != item[1]]
        if not changes and not self._waiting:
            return
        self._check_file()
        last_seq = self.streams.get(self.stream, 0)
        records = [self._record(row, seq) for seq, row in enumerate(self._waiting, last_seq + 1)]
        with self._database.atomic():
            # First, so that the transaction begins by waiting for the write lock.
            for change in changes or [("progress", state["progress"])]:
                self._database.execute("REPLACE INTO state (key, value) VALUES (?, ?)", change)
            self._database.table("readings").insert_all(records)
        if records:
            self.streams[self.stream] = last_seq + len(records)
        self._saved, self._waiting, self._left_as = state, [], _stamp(self._path)

    def _record(self, row: Row, seq: int) -> dict[str, object]:
        reading = replace(row.reading, stream=self.stream, seq=seq, **self.identity._asdict())
        return {
            "stream": reading.stream,
            "seq": seq,
            "capture": reading.capture,
            "kind": str(row.kind),
            "quality": str(reading.quality),
            "boot": row.boot,
            "uptime_s": row.uptime_s,
            "message": msgspec.json.encode(reading).decode(),
        }

    def _rows(self, where: str, *values: object) -> list[Row]:
        def to_row(message: bytes, kind: str, boot: str | None, uptime_s: float | None) -> Row:
            return Row(msgspec.json.decode(message, type=Reading), RowKind(kind), boot, uptime_s)

        query = f"SELECT CAST(message AS BLOB), kind, boot, uptime_s FROM readings WHERE {where}"
        return self._select(query, values, to_row)

    def _select(self, query: str, values: Sequence[object], build: Callable[..., Any]) -> list[Any]:
        try:
            return [build(*columns) for columns in self._database.execute(query, values)]
        except (sqlite3.Error, msgspec.DecodeError, ValueError) as error:
            if not self._mend(error):
                self._complain(error)
            return []

    def _mend(self, error: Exception) -> bool:
        if _is_damage(error):
            self._start_afresh(error)
            return True
        waiting = frozenset(row.reading.capture for row in self._waiting)
        return _code(error) == sqlite3.SQLITE_FULL and self._frames.rescue(sparing=waiting)

    def _start_afresh(self, cause: Exception) -> None:
        folder = self._path.with_name(f"damaged-{secrets.token_hex(4)}")
        log.error("%s is damaged (%s): moving it to %s", self._path, cause, folder)
        folder.mkdir()
        # Before closing, which would fold the write-ahead log into the damage and delete it.
        for path in sorted(self._path.parent.glob(f"{LOG_NAME}*"), reverse=True):
            path.rename(folder / path.name)
        self.close()
        self.progress.sent, self.progress.rescored = {}, 0
        self.start_stream()
        self._open()

    def _complain(self, error: Exception) -> None:
        if self._complaint != str(error):
            self._complaint = str(error)
            log.warning("cannot use %s just now, and will try again: %s", self._path, error)


def _stamp(path: Path) -> _Stamp:
    with suppress(FileNotFoundError):
        status = path.stat()
        return _Stamp(status.st_ino, status.st_mtime_ns, status.st_size)
    return _Stamp()


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _is_damage(error: Exception) -> bool:
    if isinstance(error, sqlite3.OperationalError):
        return not _code(error)  # Python's own, for text that is not UTF-8
    return not isinstance(error, sqlite3.Error) or _code(error) in _DAMAGE_CODES
