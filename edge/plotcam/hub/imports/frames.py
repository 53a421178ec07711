"""Importing folders of frames from other cameras: each is scored here, and logged as a reading."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import NameFacts
from plotcam.core.images import (
    UnreadablePictureError,
    encode_jpeg,
    find_pictures,
    picture_facts,
    read_frame,
)
from plotcam.core.parallel import map_in_order
from plotcam.core.protocol.reading import ClockState, Reading
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.frames import store_frame
from plotcam.hub.db.plots import checked_plot
from plotcam.hub.db.readings import has_reading
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import folder_stream
from plotcam.hub.times import PLAUSIBLE_TIMES, epoch
from plotcam.hub.trial.layout import plots
from plotcam.hub.trial.location import known_zone
from plotcam.wilt import WiltModel
from plotcam.wilt.assess import Assessment, assess, reading_fields

FIELD = "imported"
CAMERA = STREAM = "folder"


class Outcome(NamedTuple):
    """What became of a file: `scored`, `rejected`, `known`, `infrared` or `failed`."""

    kind: str
    problem: str | None = None


class _NoZoneError(PlotcamError):
    """It would be said of every file, so it ends the import."""


class _Frame(NamedTuple):
    plot: str
    capture: str
    taken_at: datetime
    assessment: Assessment
    jpeg: bytes | None


def import_frames(
    store: Store,
    paths: Sequence[Path],
    model: WiltModel,
    *,
    plot: str | None = None,
    with_frames: bool = True,
) -> Iterator[Outcome]:
    """Import as the iterator is consumed.

    A file is known by its content: importing it again does nothing, or with another model, plot or
    time zone, corrects it.
    """
    known_plots = {one.id for one in plots(store)}
    job = _Job(store, model, known_zone(store), known_plots, plot, with_frames)
    for result in map_in_order(job.prepare, find_pictures(paths), None):
        yield _record(store, result, model) if isinstance(result, _Frame) else result
    refresh_days(store)


@dataclass(frozen=True)
class _Job:
    store: Store
    model: WiltModel
    zone: tzinfo | None
    known_plots: set[str]
    plot: str | None
    with_frames: bool

    def prepare(self, path: Path) -> _Frame | Outcome:
        facts = picture_facts(path, self.known_plots)
        if facts.infrared:
            return Outcome("infrared")
        try:
            return self._scored(path, facts)
        except _NoZoneError:
            raise
        except UnreadablePictureError as error:
            return Outcome("failed", f"{path}: {error.cause}")
        except OSError as error:
            return Outcome("failed", f"{path}: {error.strerror}")
        except PlotcamError as error:
            return Outcome("failed", f"{path}: {error}")

    def _scored(self, path: Path, facts: NameFacts) -> _Frame | Outcome:
        plot, taken_at = self._plot(path, facts), self._time(path, facts)
        with path.open("rb") as file:
            capture = hashlib.file_digest(file, "sha256").hexdigest()[:24]
        if has_reading(self.store, FIELD, capture, plot, taken_at, self.model.id):
            return Outcome("known")
        frame = read_frame(path)
        jpeg = encode_jpeg(frame, taken_at) if self.with_frames else None
        return _Frame(plot, capture, taken_at, assess(frame, self.model), jpeg)

    def _plot(self, path: Path, facts: NameFacts) -> str:
        folders = (folder.name for folder in path.absolute().parents[:3])
        plot = self.plot or facts.plot or next(filter(self.known_plots.__contains__, folders), None)
        if plot is None:
            raise PlotcamError("neither its name nor its folder's is a plot's: give --plot")
        return checked_plot(plot.encode(errors="replace").decode())

    def _time(self, path: Path, facts: NameFacts) -> datetime:
        if facts.taken_at is None:
            raise PlotcamError("neither its name nor its EXIF says when it was taken")
        zone = self.zone or facts.taken_at.tzinfo
        if zone is None:
            raise _NoZoneError(
                f"the time of {path} has no UTC offset, and the hub does not know the field's "
                "time zone: give --timezone, such as America/New_York"
            )
        taken_at = facts.in_zone(zone)
        if taken_at is None or epoch(taken_at) not in PLAUSIBLE_TIMES:
            raise PlotcamError(f"it cannot have been taken at {facts.taken_at}")
        return taken_at


def _record(store: Store, frame: _Frame, model: WiltModel) -> Outcome:
    # A rejected frame names the model too, so that importing with another judges it again.
    fields: dict[str, Any] = reading_fields(frame.assessment, model) | {"model": model.id}
    with store.writing():
        stream = folder_stream(store, FIELD, CAMERA, STREAM)
        reading = Reading(
            field=FIELD,
            camera=CAMERA,
            plot=frame.plot,
            stream=STREAM,
            seq=stream.last_seq + 1,
            capture=frame.capture,
            slot=None,
            taken_at=frame.taken_at,
            clock=ClockState.RTC,
            **fields,
        )
        record_readings(store, [reading])
        if frame.jpeg:
            store_frame(store, CAMERA, frame.capture, frame.jpeg, fetched=False)
    return Outcome("scored" if frame.assessment.score else "rejected")
