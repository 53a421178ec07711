"""A camera's data folder as others may read it: the log of readings, and the frames.

readings.db                  table `readings`, whose `message` column is each row as sent
frames/<UTC day>/<capture>.jpg
damaged-*/readings.db        logs that were set aside
"""

import re
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.messages import BadMessageError, decode
from plotcam.core.protocol.reading import Reading

LOG_NAME = "readings.db"
FRAMES_FOLDER = "frames"
INSTALLED_DATA_DIR = Path("var/lib/plotcam")  # below a card's root

_CAPTURE = re.compile(r"(\d{4})(\d\d)(\d\d)T\d{6}Z-[0-9a-f]{6}", re.ASCII)


def new_capture(at: datetime) -> str:
    """An id that sorts by time, and stays unique when the clock repeats itself."""
    return f"{at.astimezone(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"


def frame_path(data_dir: Path, capture: str) -> Path | None:
    """Where a capture's frame is, if it is still kept. None if no camera could have named it."""
    match = _CAPTURE.fullmatch(capture)
    return match and data_dir / FRAMES_FOLDER / "-".join(match.groups()) / f"{capture}.jpg"


def find_logs(folder: Path) -> list[Path]:
    """The logs below a data folder or a card's root, those set aside included."""
    installed = folder / INSTALLED_DATA_DIR
    return sorted((installed if installed.is_dir() else folder).rglob(LOG_NAME))


def read_log(path: Path) -> Iterator[Reading]:
    """Each row in the order written, changing nothing. Damage raises after the rows before it."""
    # With no write-ahead log to replay, `immutable` reads from a locked card and leaves no files.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
            query = "SELECT CAST(message AS BLOB) FROM readings ORDER BY id"
            for (message,) in database.execute(query):
                yield decode(message, Reading)
    except (sqlite3.Error, BadMessageError) as error:
        raise PlotcamError(f"cannot read all of the log {path}: {error}") from error
