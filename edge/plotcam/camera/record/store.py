"""The camera's append-only log in SQLite, and the daemon's progress, committed together.

Nothing here raises because of the card. Rows wait in memory while the database is locked or full,
and a damaged database is set aside for a new one, which takes what can be salvaged.
"""

import logging
import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlite_utils import Database, Migrations

from plotcam.camera.record.frames import Frames
from plotcam.camera.record.rows import (
    Identity,
    Progress,
    Row,
    RowKind,
    Span,
    TimedFrame,
)
from plotcam.core.camera_folder import DAMAGED_PREFIX, LOG_NAME, salvage_messages
from plotcam.core.database import open_database
from plotcam.core.errors import PlotcamError
from plotcam.core.ownership import make_folder
from plotcam.core.protocol.reading import Reading
from plotcam.core.quality import OK

log = logging.getLogger(__name__)

migrations = Migrations("camera")

_LOCK_WAIT_MS = 250
_TRACKER_KEY = "view"  # and then its name
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_FRAMES_IN_SPAN = f"FROM readings WHERE kind = '{RowKind.FRAME}' AND id > ? AND id <= ?"
_SALVAGE_GAPS = """
    SELECT stream, before + 1, seq - 1 FROM (
        SELECT stream, seq, lag(seq, 1, 0) OVER (PARTITION BY stream ORDER BY seq) AS before
        FROM readings WHERE id <= 0
    ) WHERE seq > before + 1"""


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
        self.trackers: dict[str, bytes] = {}  # for each view, the state that notices a move
        self.streams: dict[str, int] = {}  # its own, oldest first, each with its last seq
        self.inherited: dict[str, Reading] = {}  # another camera's, each with its last row
        self.lost: dict[str, list[tuple[int, int]]] = {}  # the seqs that damage took from each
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

    def newest_frames(self, count: int) -> list[Row]:
        """In the order taken."""
        return self._rows("kind = ? ORDER BY id DESC LIMIT ?", RowKind.FRAME, count)[::-1]

    def history(self, capture: str) -> list[Row]:
        return self._rows("capture = ? ORDER BY id", capture)

    def unrepaired(self, boot: str) -> list[Row]:
        """This boot's rows whose time is in doubt, and that have no repair yet."""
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

    def frames_in(self, span: Span, limit: int = -1) -> list[tuple[int, str]]:
        """The row id and capture of each, in order."""
        query = f"SELECT id, capture {_FRAMES_IN_SPAN} ORDER BY id LIMIT ?"
        return self._select(query, (*span, limit), lambda *columns: columns)

    def timed_frames(self) -> list[TimedFrame]:
        """Those that have a score, and a time that was right or has been repaired. In order."""
        query = """SELECT frame.id, json_extract(timed.message, '$.taken_at')
            FROM readings AS frame CROSS JOIN readings AS timed USING (capture)
            WHERE frame.kind = ? AND timed.quality = ? AND timed.boot IS NULL
            GROUP BY frame.id ORDER BY frame.id"""
        return self._select(
            query, (RowKind.FRAME, OK), lambda id, at: TimedFrame(id, datetime.fromisoformat(at))
        )

    def frames_to_rescore(self) -> int:
        query = f"SELECT count(*) {_FRAMES_IN_SPAN}"
        return sum(sum(self._select(query, span, int)) for span in self.progress.to_rescore)

    def frame_readings(self) -> list[Reading]:
        """Each frame's first, without its patches, which take most of a reading's memory."""

        def slimmed(message: bytes) -> Reading:
            return replace(msgspec.json.decode(message, type=Reading), patches=None)

        query = "SELECT CAST(message AS BLOB) FROM readings WHERE kind = ?"
        return self._select(query, (RowKind.FRAME,), slimmed)

    def _open(self) -> None:
        if self._path.exists() and not self._path.stat().st_size:
            raise _DamageError("it is empty")
        database = self._database = open_database(self._path, migrations)
        database.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_MS}")
        # Before the check, since damage elsewhere in the file need not cost the progress.
        self._saved = dict(database.execute("SELECT key, value FROM state"))
        if "progress" in self._saved:
            self.progress = msgspec.json.decode(self._saved["progress"], type=Progress)
            self.trackers = {
                key.removeprefix(_TRACKER_KEY): state
                for key, state in self._saved.items()
                if key.startswith(_TRACKER_KEY)
            }
        self._check_pages()
        self._salvage()
        self._left_as = _stamp(self._path)
        self.streams, self.inherited, self.lost = {}, {}, {}
        for row in self._rows("id IN (SELECT max(id) FROM readings GROUP BY stream) ORDER BY id"):
            self._resume_stream(row.reading)
        for stream, first, last in database.execute(_SALVAGE_GAPS):
            self.lost.setdefault(stream, []).append((first, last))
        if not database.execute("SELECT 1 FROM readings WHERE id > 0").fetchone():
            self.start_stream()  # a salvaged one may have lost its last rows

    def _salvage(self) -> None:
        """Put what logs that were set aside still hold before all other rows, numbers unchanged."""
        progress, database = self.progress, self._database
        folders = self._path.parent.glob(f"{DAMAGED_PREFIX}*/")
        if not (new := [folder for folder in folders if folder.name not in progress.salvaged]):
            return
        messages = salvage_messages(folder / LOG_NAME for folder in new)
        [end] = database.execute("SELECT coalesce(min(id), 1) FROM readings").fetchone()
        rows = enumerate(_as_rows(messages), end - len(messages))
        numbered = ({"id": id, **_columns(row)} for id, row in rows)
        try:
            with database.atomic():
                database.table("readings").insert_all(numbered, ignore=True)
        except sqlite3.OperationalError as error:  # no room: the next start will try again
            self._complain(error)
            return
        log.warning("salvaged %d rows", len(messages))
        progress.salvaged += [folder.name for folder in new]
        progress.has_older_frames = True
        progress.is_rebuild_due = True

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
        elif last.field == self.identity.field:
            self.inherited[last.stream] = last
        # On another board this card may be a clone, whose twin goes on with the old stream.
        if self.is_own(last) and is_this_board:
            self.stream = last.stream
        else:
            self.start_stream()

    def _write(self) -> None:
        state = {"progress": msgspec.json.encode(self.progress)}
        state |= {_TRACKER_KEY + name: tracker for name, tracker in self.trackers.items()}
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
        return _columns(replace(row, reading=reading))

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
        folder = self._path.with_name(DAMAGED_PREFIX + secrets.token_hex(4))
        log.error("%s is damaged (%s): moving it to %s", self._path, cause, folder)
        make_folder(folder)
        # Before closing, which would fold the write-ahead log into the damage and delete it.
        for path in sorted(self._path.parent.glob(f"{LOG_NAME}*"), reverse=True):
            path.rename(folder / path.name)
        self.close()
        self.progress.salvaged, self.progress.to_rescore, self.progress.rescored = [], [], 0
        self.start_stream()
        self._open()

    def _complain(self, error: Exception) -> None:
        if self._complaint != str(error):
            self._complaint = str(error)
            log.warning("cannot use %s just now, and will try again: %s", self._path, error)


def _as_rows(messages: Iterable[bytes]) -> Iterator[Row]:
    """Any but the first of a capture is a correction."""
    captures = set()
    for message in messages:
        reading = msgspec.json.decode(message, type=Reading)
        kind = RowKind.MISS if reading.missed else RowKind.FRAME
        yield Row(reading, RowKind.CORRECTION if reading.capture in captures else kind)
        captures.add(reading.capture)


def _columns(row: Row) -> dict[str, object]:
    reading = row.reading
    return {
        "stream": reading.stream,
        "seq": reading.seq,
        "capture": reading.capture,
        "kind": str(row.kind),
        "quality": str(reading.quality),
        "boot": row.boot,
        "uptime_s": row.uptime_s,
        "message": msgspec.json.encode(reading).decode(),
    }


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
