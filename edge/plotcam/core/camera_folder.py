"""A camera's data folder as others may read it: the log of readings, and the frames.

readings.db                  table `readings`, whose `message` column is each row as sent
frames/<UTC day>/<capture>.jpg
damaged-*/readings.db        logs that were set aside
"""

import re
import secrets
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.messages import BadMessageError, decode
from plotcam.core.protocol.reading import Reading

LOG_NAME = "readings.db"
FRAMES_FOLDER = "frames"
DAMAGED_PREFIX = "damaged-"
INSTALLED_DATA_DIR = Path("var/lib/plotcam")  # below a card's root
# After so long with no frame, a camera and its hub both take the season to be finished.
BETWEEN_SEASONS = timedelta(days=30)

_PAGE_BYTES = 4096
_CAPTURE = re.compile(r"(\d{4})(\d\d)(\d\d)T\d{6}Z-[0-9a-f]{6}", re.ASCII)
# A row's message: a JSON object with none inside it. It is far smaller than a page, so never split.
_MESSAGE = re.compile(rb'\{"v":1,(?:"(?:[^"\\\x00-\x1f]|\\.)*+"|[^"{}\x00-\x1f])*+\}')


def new_capture(at: datetime) -> str:
    """An id that sorts by time, and stays unique when the clock repeats itself."""
    return f"{at.astimezone(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"


def capture_time(capture: str) -> datetime:
    """What the clock said, rightly or not."""
    return datetime.fromisoformat(capture.partition("-")[0])


def frame_path(data_dir: Path, capture: str) -> Path | None:
    """Where a capture's frame is, if it is still kept. None if no camera could have named it."""
    match = _CAPTURE.fullmatch(capture)
    return match and data_dir / FRAMES_FOLDER / "-".join(match.groups()) / f"{capture}.jpg"


def find_logs(folder: Path) -> list[Path]:
    """The logs below a data folder or a card's root, those set aside included."""
    installed = folder / INSTALLED_DATA_DIR
    return sorted((installed if installed.is_dir() else folder).rglob(LOG_NAME))


def read_log(path: Path) -> Iterator[Reading]:
    """Each row in the order written, changing nothing. Damage raises, after all that survive it."""
    # With no write-ahead log to replay, `immutable` reads from a locked card and leaves no files.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    seen = set()
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
            query = "SELECT CAST(message AS BLOB) FROM readings ORDER BY id"
            for (message,) in database.execute(query):
                yield (reading := decode(message, Reading))
                seen.add((reading.stream, reading.seq))
    except (sqlite3.Error, BadMessageError) as error:
        yield from (row for row in salvage_logs([path]) if (row.stream, row.seq) not in seen)
        raise PlotcamError(f"cannot read all of the log {path}: {error}") from error


def salvage_logs(paths: Iterable[Path]) -> Iterator[Reading]:
    return (decode(message, Reading) for message in salvage_messages(paths))


def salvage_messages(paths: Iterable[Path]) -> list[bytes]:
    """Every whole row in the files' bytes, stream by stream.

    SQLite cannot get past a bad page, nor reach any row once the header or a root page is gone.
    Rows stay encoded: decoded, those of a few seasons would not fit in a Pi's memory.
    """
    streams: dict[str, dict[int, bytes]] = defaultdict(dict)
    ends_at: dict[str, datetime] = {}
    for path in paths:
        for message in chain(_messages_in(path), _messages_in(Path(f"{path}-wal"))):
            with suppress(BadMessageError):
                row = decode(message, Reading)
                streams[row.stream][row.seq] = message
                ends_at[row.stream] = max(row.taken_at, ends_at.get(row.stream, row.taken_at))
    in_order = (streams[name] for name in sorted(streams, key=ends_at.__getitem__))
    return [rows[seq] for rows in in_order for seq in sorted(rows)]


def _messages_in(path: Path) -> Iterator[bytes]:
    """A write-ahead log puts a header before each page, so there a message can span two blocks."""
    rest = b""
    for block in _readable_blocks(path):
        text, end = rest + block, 0
        for match in _MESSAGE.finditer(text):
            yield match[0]
            end = match.end()
        rest = text[end:][-_PAGE_BYTES:]


def _readable_blocks(path: Path) -> Iterator[bytes]:
    """A failing card answers some with an error, and the rest with their content."""
    with suppress(OSError), path.open("rb", buffering=0) as file:
        for start in range(0, path.stat().st_size, _PAGE_BYTES):
            file.seek(start)
            try:
                yield file.read(_PAGE_BYTES)
            except OSError:
                yield b"\0"
