"""Importing a camera's card, for fields with no radio."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from plotcam.core.camera_folder import FRAMES_FOLDER, LOG_NAME, find_logs, frame_path, read_log
from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.messages import MAX_FRAME_BYTES
from plotcam.core.protocol.reading import Reading
from plotcam.core.wording import counted
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.frames import frame_state, store_frame
from plotcam.hub.db.recording import Tally, record_readings
from plotcam.hub.db.store import Store
from plotcam.hub.imports.batch import USUAL_TERMS, Batch, Terms
from plotcam.hub.imports.receipt import Receipt

_READINGS_PER_STEP = 2000
_FRAMES_PER_STEP = 20


def import_card(
    store: Store, path: Path, *, with_frames: bool = True, terms: Terms = USUAL_TERMS
) -> Receipt:
    """Take all that can be read from a card's root, a camera's data folder or one log."""
    logs = [path] if path.is_file() else find_logs(path)
    if not logs:
        raise PlotcamError(f"there is no camera's log ({LOG_NAME}) in {path}")
    tally = Tally()
    with Batch(store, "card", path, terms) as batch:
        for log in logs:
            captures: set[tuple[str, str]] = set()
            readings = _readable(log, captures, batch.receipt)
            while some := list(islice(readings, _READINGS_PER_STEP)):
                with batch.step():
                    record_readings(store, some, tally)
            if with_frames:
                _copy_frames(batch, log, captures)
        with batch.step():
            batch.receipt.read = (
                f"{counted(tally.new + tally.repeats + tally.clashes, 'reading')}, "
                f"of which {tally.repeats:,} were known and {tally.clashes:,} clash"
            )
    refresh_days(store)
    return batch.receipt


def _readable(log: Path, captures: set[tuple[str, str]], receipt: Receipt) -> Iterator[Reading]:
    try:
        for reading in read_log(log):
            captures.add((reading.camera, reading.capture))
            yield reading
    except PlotcamError as error:
        receipt.note_problem(str(error))
        known = {capture for _, capture in captures}
        frames = log.parent.glob(f"{FRAMES_FOLDER}/*/*.jpg")
        if orphans := sum(frame.stem not in known for frame in frames):
            receipt.note_problem(
                f"no reading is left for {counted(orphans, 'frame')}: start the camera with this "
                "card, which rebuilds them, and import it again"
            )
        receipt.has_failed = True


def _copy_frames(batch: Batch, log: Path, captures: set[tuple[str, str]]) -> None:
    wanted = [
        (camera, capture, path)
        for camera, capture in sorted(captures)
        if frame_state(batch.store, camera, capture).state != "held"
        and (path := _frame_file(log, capture))
    ]
    if batch.terms.dry_run:  # files cannot be rolled back
        batch.receipt.count("added", "frame", len(wanted))
        return
    for start in range(0, len(wanted), _FRAMES_PER_STEP):
        some = wanted[start : start + _FRAMES_PER_STEP]
        with batch.step():
            for camera, capture, path in some:
                store_frame(batch.store, camera, capture, path.read_bytes(), fetched=False)


def _frame_file(log: Path, capture: str) -> Path | None:
    for data_dir in log.absolute().parents[:2]:  # a log that was set aside lies one folder down
        path = frame_path(data_dir, capture)
        if path and path.is_file() and not path.is_symlink():
            return path if path.stat().st_size <= MAX_FRAME_BYTES else None
    return None
