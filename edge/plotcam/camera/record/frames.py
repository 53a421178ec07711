"""The frames on the card, and the room left for more."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from plotcam.camera.host.clock import Clock
from plotcam.core.camera_folder import BETWEEN_SEASONS, FRAMES_FOLDER, capture_time, frame_path
from plotcam.core.plot_views import View

log = logging.getLogger(__name__)

_MB = 1_000_000
_DEFAULT_RESERVE_BYTES = 200 * _MB
_DEFAULT_RESERVE_SHARE = 0.05  # of a disk so small that the default would leave no frames
_WARN_AT_RESERVES = 3
_RESCUE_BYTES = 2 * _MB


class Frames:
    def __init__(self, data_dir: Path, clock: Clock, keep_free_mb: int | None = None) -> None:
        self._data_dir, self._clock = data_dir, clock
        self._folder = data_dir / FRAMES_FOLDER
        share_bytes = int(shutil.disk_usage(data_dir).total * _DEFAULT_RESERVE_SHARE)
        default_bytes = min(_DEFAULT_RESERVE_BYTES, share_bytes)
        self._reserve_bytes = keep_free_mb * _MB if keep_free_mb else default_bytes

    def path(self, capture: str) -> Path:
        path = frame_path(self._data_dir, capture)
        assert path
        return path

    def find(self, capture: str) -> Path | None:
        """The frame, if it is held. `capture` may be a stranger's text."""
        path = frame_path(self._data_dir, capture)
        return path if path and path.is_file() else None

    def view_of(self, capture: str) -> View | None:
        """The view that a frame says it shows."""
        from PIL import Image  # too large to keep in the daemon for so rare a need

        with suppress(OSError, msgspec.DecodeError), Image.open(self.path(capture)) as frame:
            return msgspec.json.decode(frame.info.get("comment", b""), type=View)
        return None

    def newest_time(self) -> datetime | None:
        now = self._clock.now()
        times = (capture_time(path.stem) for path in self._in_order(reverse=True))
        return next((at for at in times if at < now), None)

    def captures(self) -> list[str]:
        return sorted(path.stem for path in self._in_order())

    def free_mb(self) -> int:
        return self._free_bytes() // _MB

    def is_low(self) -> bool:
        """True well before any frame has to go."""
        return self._free_bytes() < _WARN_AT_RESERVES * self._reserve_bytes

    def keep_reserve(self) -> None:
        self._thin(self._reserve_bytes - self._free_bytes())

    def rescue(self, sparing: frozenset[str] = frozenset()) -> bool:
        """Free some room after a write found none. Return whether any frame could go."""
        return self._thin(max(_RESCUE_BYTES, self._reserve_bytes - self._free_bytes()), sparing)

    def discard(self, capture: str) -> None:
        """Remove a frame, or what a power cut left of it."""
        path = self.path(capture)
        with suppress(OSError):
            for file in path.parent.glob(f"*{capture}*"):
                file.unlink()
            path.parent.rmdir()  # only if that emptied the day

    def _thin(self, needed_bytes: int, sparing: frozenset[str] = frozenset()) -> bool:
        count = 0
        for path in self._in_order() if needed_bytes > 0 else ():
            if path.stem not in sparing:
                needed_bytes -= path.stat().st_size
                self.discard(path.stem)
                count += 1
            if needed_bytes <= 0:
                break
        if count:
            log.warning("the disk is nearly full: removed the oldest %d frames", count)
        return count > 0

    def _in_order(self, *, reverse: bool = False) -> Iterator[Path]:
        """Oldest first. Days still to come count as oldest: the clock has been set back since."""
        tomorrow = (self._clock.now() + timedelta(days=1)).date().isoformat()
        days = self._folder.glob("*/")
        for day in sorted(days, key=lambda day: (day.name <= tomorrow, day), reverse=reverse):
            for path in sorted(day.glob("*.jpg"), reverse=reverse):
                if frame_path(self._data_dir, path.stem) == path:  # others' files are not ours
                    yield path

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._data_dir).free


def start_of_season(captures: Sequence[str]) -> int:
    """The index of the first capture after the last long pause."""
    times = list(map(capture_time, captures))
    starts = (n for n in range(1, len(times)) if times[n] - times[n - 1] > BETWEEN_SEASONS)
    return max(starts, default=0)
