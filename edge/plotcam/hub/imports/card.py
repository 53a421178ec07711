"""Importing a camera's card, for fields with no radio."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from plotcam.core.camera_folder import LOG_NAME, find_logs, frame_path, read_log
from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.messages import MAX_FRAME_BYTES
from plotcam.core.protocol.reading import Reading
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.frames import frame_state, store_frame
from plotcam.hub.db.recording import Tally, record_readings
from plotcam.hub.db.store import Store


@dataclass
class CardReport:
    readings: Tally = field(default_factory=Tally)
    frames: int = 0
    problems: list[str] = field(default_factory=list)


def import_card(store: Store, path: Path, *, with_frames: bool = True) -> CardReport:
    """Take all that can be read from a card's root, a camera's data folder or one log."""
    logs = [path] if path.is_file() else find_logs(path)
    if not logs:
        raise PlotcamError(f"there is no camera's log ({LOG_NAME}) in {path}")
    report = CardReport()
    for log in logs:
        captures: set[tuple[str, str]] = set()
        record_readings(store, _readable(log, captures, report), report.readings)
        if with_frames:
            report.frames += sum(_copy_frame(store, log, *key) for key in sorted(captures))
    refresh_days(store)
    return report


def _readable(log: Path, captures: set[tuple[str, str]], report: CardReport) -> Iterator[Reading]:
    try:
        for reading in read_log(log):
            captures.add((reading.camera, reading.capture))
            yield reading
    except PlotcamError as error:
        report.problems.append(str(error))


def _copy_frame(store: Store, log: Path, camera: str, capture: str) -> bool:
    if frame_state(store, camera, capture).state == "held":
        return False
    for data_dir in log.absolute().parents[:2]:  # a log that was set aside lies one folder down
        path = frame_path(data_dir, capture)
        if path and path.is_file() and not path.is_symlink():
            if path.stat().st_size > MAX_FRAME_BYTES:
                return False
            store_frame(store, camera, capture, path.read_bytes(), fetched=False)
            return True
    return False
