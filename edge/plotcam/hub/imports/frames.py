"""Importing folders of frames from other cameras: each is scored here, and logged as a reading."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import NameFacts, NamePattern, printable
from plotcam.core.images import (
    RGB,
    UnreadablePictureError,
    cut_frame,
    encode_jpeg,
    find_pictures,
    fit_frame,
    picture_facts,
    read_rgb,
)
from plotcam.core.parallel import map_in_order
from plotcam.core.plot_views import View
from plotcam.core.protocol.reading import NOTHING_LEFT_OUT, ClockState, Reading
from plotcam.core.wording import counted, some_of
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.frames import frame_state, store_frame
from plotcam.hub.db.plots import aliases, checked_plot
from plotcam.hub.db.readings import imported_readings
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.seasons import in_season_of, season_views
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import folder_stream
from plotcam.hub.imports.batch import USUAL_TERMS, Batch, Terms
from plotcam.hub.imports.moved_views import ViewWatch
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.times import PLAUSIBLE_TIMES, epoch
from plotcam.hub.trial.layout import plots
from plotcam.hub.trial.location import Place, checked_place, set_place
from plotcam.wilt import WiltModel
from plotcam.wilt.assess import assess, reading_fields

FIELD = "imported"
CAMERA = STREAM = "folder"


class _NoZoneError(PlotcamError):
    """It would be said of every file, so it ends the import."""


class _Frame(NamedTuple):
    """What becomes of a file."""

    outcome: str  # as the receipt counts it
    capture: str | None = None
    readings: Sequence[Reading] = ()  # to be logged, each under the stream's next `seq`
    jpeg: bytes | None = None
    problem: str | None = None
    taken_at: datetime | None = None
    pixels: RGB | None = None  # if it was scored just now, in its last reading


def import_frames(
    store: Store,
    paths: Sequence[Path],
    model: WiltModel,
    *,
    plot: str | None = None,
    views: Sequence[View] = (),
    pattern: NamePattern | None = None,
    place: Place | None = None,
    with_frames: bool = True,
    terms: Terms = USUAL_TERMS,
    progress: Callable[[Iterator[Any]], Iterable[Any]] = iter,
) -> Receipt:
    """A file is known by its content, so importing it again adds only what the hub lacks.

    That may be its picture, another model's score, or a plot or time that corrects every score.
    With `views`, the files are one camera's stills, and each becomes a frame for each view.
    `place` becomes that of each season in which one was taken.
    """
    if plot and views:
        raise PlotcamError("give --plot or --view, not both")
    source, outcomes = some_of(list(map(str, paths)), 3), Counter[str]()
    with Batch(store, "frames", source, terms) as batch:
        known_plots = {
            name
            for season in season_views(store)  # a frame's time, and so its season, is found later
            for name in (*(one.id for one in plots(season)), *aliases(season))
        }
        job = _Job(batch, model, batch.zone(), known_plots, plot, views, pattern, with_frames)
        if place:
            checked_place(place, job.zone)
        seen: dict[str | None, datetime | None] = {}  # each capture's time
        watch = ViewWatch(store)
        pictures = job.in_time_order(find_pictures(paths, batch.receipt.notes.append))
        for frame in chain.from_iterable(progress(map_in_order(job.prepare, pictures))):
            is_copy = frame.capture is not None and frame.capture in seen
            seen[frame.capture] = frame.taken_at
            outcomes["passed over as copies" if is_copy else frame.outcome] += 1
            batch.receipt.read = _summary(outcomes, "view" if views else "picture")
            if not is_copy:
                _record(batch, _watched(frame, watch))
        if len(job.named) > 1:
            batch.receipt.notes.append(
                f"the files are named for {some_of(sorted(job.named))}, but all got the same "
                "views: if they are of several cameras, undo this and import each camera's apart"
            )
        if not outcomes:
            raise PlotcamError(f"there are no pictures in {source}")
        with batch.step():
            batch.receipt.assumed["Model"] = model.id
            batch.receipt.notes += watch.notes()
            if place:
                _set_place(batch, place, filter(None, seen.values()))
    refresh_days(store)
    return batch.receipt


@dataclass(frozen=True)
class _Job:
    batch: Batch
    model: WiltModel
    zone: tzinfo | None
    known_plots: set[str]
    plot: str | None
    views: Sequence[View]
    pattern: NamePattern | None
    with_frames: bool
    named: set[str] = field(default_factory=set)  # the plots in the names of stills with views

    def in_time_order(self, paths: Iterable[Path]) -> list[tuple[Path, NameFacts]]:
        """A moved view shows only in that order, and names may put the day first."""
        pictures = [(path, picture_facts(path, self.known_plots, self.pattern)) for path in paths]
        return sorted(pictures, key=lambda one: str(one[1].taken_at))

    def prepare(self, picture: tuple[Path, NameFacts]) -> list[_Frame]:
        path, facts = picture
        if facts.infrared:
            return [_Frame("infrared")]
        try:
            if facts.fault:
                raise PlotcamError(facts.fault)
            return self._frames(path, facts)
        except _NoZoneError:
            raise
        except UnreadablePictureError as error:
            cause = error.cause
        except OSError as error:
            cause = str(error.strerror)
        except PlotcamError as error:
            cause = str(error)
        return [_Frame("failed", problem=f"{printable(path)}: {cause}")]

    def _frames(self, path: Path, facts: NameFacts) -> list[_Frame]:
        plot = "" if self.views else self._plot(path, facts)
        taken_at, still = self._time(path, facts), cache(partial(read_rgb, path))
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:24]
        if not self.views:
            return [self._frame(digest, plot, taken_at, still)]
        self.named.update(filter(None, [facts.plot]))
        return [
            self._frame(_capture_of_view(digest, view), view.plot, taken_at, still, view)
            for view in self.views
        ]

    def _frame(
        self,
        capture: str,
        plot: str,
        taken_at: datetime,
        still: Callable[[], RGB],
        view: View | None = None,
    ) -> _Frame:
        held = imported_readings(self.batch.store, capture)
        readings = [
            replace(one, plot=plot, taken_at=taken_at)
            for one in held
            if (one.plot, epoch(one.taken_at)) != (plot, epoch(taken_at))
        ]
        outcome = "corrected" if readings else "known"
        needs_score = all(one.model != self.model.id for one in held)
        needs_picture = (
            self.with_frames and frame_state(self.batch.store, CAMERA, capture).state != "held"
        )
        if not (needs_score or needs_picture):
            return _Frame(outcome, capture, readings, taken_at=taken_at)
        pixels = cut_frame(still(), view) if view else fit_frame(still())
        if needs_score:
            # A rejected frame names the model too, so that importing with another judges it again.
            assessment = assess(pixels, self.model)
            fields = reading_fields(assessment, self.model) | {"model": self.model.id}
            fields |= {"view": view and view.region, "region": NOTHING_LEFT_OUT}
            readings.append(_reading(plot, capture, taken_at, fields))
            outcome = "scored" if assessment.score else "rejected"
        jpeg = encode_jpeg(pixels, taken_at) if needs_picture else None
        sound = pixels if outcome == "scored" else None
        return _Frame(outcome, capture, readings, jpeg, taken_at=taken_at, pixels=sound)

    def _plot(self, path: Path, facts: NameFacts) -> str:
        folders = (folder.name for folder in path.absolute().parents[:3])
        plot = self.plot or facts.plot or next(filter(self.known_plots.__contains__, folders), None)
        if plot is None:
            raise PlotcamError("neither its name nor its folder's is a plot's: give --plot")
        return checked_plot(plot.encode(errors="replace").decode())

    def _time(self, path: Path, facts: NameFacts) -> datetime:
        if facts.taken_at is None:
            raise PlotcamError(
                "neither its name nor its EXIF says when it was taken. "
                "If the name does, say how with --from-name"
            )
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


def _capture_of_view(digest: str, view: View) -> str:
    """By its region and not its plot, so that importing it again can correct the plot."""
    return hashlib.sha256(f"{digest} {view.region}".encode()).hexdigest()[: len(digest)]


def _reading(plot: str, capture: str, taken_at: datetime, fields: dict[str, Any]) -> Reading:
    return Reading(
        field=FIELD,
        camera=CAMERA,
        plot=plot,
        stream=STREAM,
        seq=1,
        capture=capture,
        slot=None,
        taken_at=taken_at,
        clock=ClockState.RTC,
        **fields,
    )


def _watched(frame: _Frame, watch: ViewWatch) -> _Frame:
    """With its new reading marked, if it confirms that the view has moved."""
    if frame.pixels is None:
        return frame
    *corrected, new = frame.readings
    moved = watch.has_moved(str(new.plot), new.taken_at, frame.pixels)
    return frame._replace(readings=[*corrected, replace(new, moved=moved)])


def _set_place(batch: Batch, place: Place, times: Iterable[datetime]) -> None:
    for at in {at.date(): at for at in times}.values():
        set_place(in_season_of(batch.store, epoch(at)), place)
    batch.receipt.assumed["Place"] = f"{place.latitude:g}, {place.longitude:g}"


def _record(batch: Batch, frame: _Frame) -> None:
    if frame.problem:
        batch.receipt.note_problem(frame.problem)
        batch.receipt.has_failed = True
    if not (frame.capture and (frame.readings or frame.jpeg)):
        return
    with batch.step():
        last_seq = folder_stream(batch.store, FIELD, CAMERA, STREAM).last_seq
        numbered = enumerate(frame.readings, last_seq + 1)
        record_readings(batch.store, [replace(reading, seq=seq) for seq, reading in numbered])
        if frame.jpeg and batch.terms.dry_run:  # files cannot be rolled back
            batch.receipt.count("added", "frame")
        elif frame.jpeg:
            store_frame(batch.store, CAMERA, frame.capture, frame.jpeg, fetched=False)


def _summary(outcomes: Counter[str], noun: str) -> str:
    each = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common())
    return f"{counted(outcomes.total(), noun)}: {each}"
