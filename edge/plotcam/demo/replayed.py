"""One day of real frames, each shown to its plot's camera at the slot nearest its own time."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import parse_name
from plotcam.core.images import find_pictures
from plotcam.core.scales import EXPERTS_WILT, OUR_WILT, WORST_WILT, nearest_grade
from plotcam.core.tables.headers import FRAME_LABEL_COLUMNS
from plotcam.core.tables.read import read_table
from plotcam.demo.scene import SANDHILLS, Scene

MAX_PLOTS = 50


class _Frame(NamedTuple):
    path: Path
    plot: str
    slot: datetime
    rating: int | None

    @property
    def day(self) -> date:
        return self.slot.astimezone(SANDHILLS.zone).date()


def replayed_scene(source: Path, day: date | None = None) -> Scene:
    """`source` is a table of frames or a folder. With no `day`, take the one with most frames."""
    table = source / "labels.csv" if source.is_dir() else source
    frames = list(_listed(table) if table == source or table.exists() else _named(source))
    days = Counter(frame.day for frame in frames)
    if not days:
        raise PlotcamError(f"{source} has no frames with a time, in a column or in their names")
    day = day or days.most_common(1)[0][0]
    if day not in days:
        known = ", ".join(map(str, sorted(days)))
        raise PlotcamError(f"{source} has no frames of {day}; its days are {known}")
    paths: dict[str, dict[datetime, Path]] = defaultdict(dict)
    chosen = {(frame.plot, frame.slot): frame for frame in frames if frame.day == day}
    for (plot, slot), frame in sorted(chosen.items()):
        paths[plot][slot] = frame.path
    if len(paths) > MAX_PLOTS:
        raise PlotcamError(f"{source} has {len(paths)} plots on {day}; the demo runs {MAX_PLOTS}")
    return Scene(
        day,
        f"{len(paths)} plots, replayed from {len(chosen)} frames in {source}.",
        views={plot: by_slot.get for plot, by_slot in paths.items()},
        layout=[{"plot": plot} for plot in paths],
        ratings={
            key: min(frame.rating, WORST_WILT)
            for key, frame in chosen.items()
            if frame.rating is not None
        },
    )


def _listed(path: Path) -> Iterator[_Frame]:
    table = read_table(path, FRAME_LABEL_COLUMNS, required=["file"])
    scale = table.rating_scale() or EXPERTS_WILT
    for record, time in zip(table, table.times("time", SANDHILLS.zone), strict=True):
        file = path.parent / record["file"]
        if not file.is_file():
            raise record.error(f"{record['file']} is not in {path.parent}")
        grade = None
        if record.text("rating"):
            grade = nearest_grade(scale.converted(record.rating_on(scale), OUR_WILT))
        if frame := _frame(file, record.identifier("plot"), time, grade):
            yield frame


def _named(folder: Path) -> Iterator[_Frame]:
    return filter(None, map(_frame, find_pictures([folder])))


def _frame(
    path: Path, plot: str | None = None, time: datetime | None = None, rating: int | None = None
) -> _Frame | None:
    named = parse_name(path)
    if not (time := time or named.in_zone(SANDHILLS.zone)):
        return None
    slot_s = round(time.timestamp() / SANDHILLS.interval_s) * SANDHILLS.interval_s
    plot = plot or named.plot or path.resolve().parent.name
    return _Frame(path, plot, datetime.fromtimestamp(slot_s, UTC), rating)
