"""Rated frames as people have them: a table, or folders named `0/` to `4/`."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import NamePattern, parse_name
from plotcam.core.images import find_pictures
from plotcam.core.scales import (
    EXPERTS_WILT,
    OUR_WILT,
    WORST_WILT,
    RaterScale,
    grading_note,
    nearest_grade,
)
from plotcam.core.tables.headers import FRAME_LABEL_COLUMNS
from plotcam.core.tables.read import Record, read_table
from plotcam.train.wilt.options import Source

log = logging.getLogger(__name__)


_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?\Z")
_MOST_PROBLEMS_SHOWN = 30


@dataclass(frozen=True)
class Label:
    path: Path
    rating: int
    where: str  # the line or file that gave it, for messages
    plot: str | None = None
    time: datetime | None = None
    fold: str | None = None
    rater: str | None = None


def load_labels(source: Source, need_files: bool = True) -> list[Label]:
    """Every rated frame. Without `need_files`, a table's paths are left as it spells them."""
    path = Path(source.path)
    labels = _from_folders(source) if path.is_dir() else _from_table(source, need_files)
    if not labels:
        raise PlotcamError(f"{path} has no rated frames")
    return labels


def describe(labels: Sequence[Label]) -> dict[str, object]:
    """For a model's card."""
    ratings = [label.rating for label in labels]
    return {
        "frames": len(labels),
        "frames_by_rating": [ratings.count(rating) for rating in range(WORST_WILT + 1)],
        "plots": sorted({label.plot for label in labels if label.plot}),
    }


def refuse(problems: Sequence[str]) -> None:
    """Report all problems at once, so that one round of mending is enough."""
    if len(problems) > _MOST_PROBLEMS_SHOWN:
        more = len(problems) - _MOST_PROBLEMS_SHOWN
        problems = [*problems[:_MOST_PROBLEMS_SHOWN], f"and {more} more"]
    if problems:
        raise PlotcamError("\n  ".join(["the labels need mending:", *problems]))


def refuse_respelled_plots(labels: Sequence[Label]) -> None:
    """One plot under two spellings could be held out under one and learned under the other."""
    spellings = {label.plot: label for label in reversed(labels) if label.plot}
    first: dict[str, str] = {}
    refuse(
        [
            f"{label.where}: plot {plot} is also spelled {other}"
            for plot, label in spellings.items()
            if (other := first.setdefault("".join(plot.casefold().split()), plot)) != plot
        ]
    )


def _from_folders(source: Source) -> list[Label]:
    root, scale = Path(source.path), source.scale or EXPERTS_WILT
    folders = sorted(path for path in root.iterdir() if path.is_dir() and _NUMBER.match(path.name))
    if not folders:
        raise PlotcamError(f"{root} has no folders named 0 to 4: give those, or a table of ratings")
    if others := [path for path in find_pictures([root]) if not set(folders) & set(path.parents)]:
        log.info(
            "%d pictures in no rating's folder are left out, such as %s", len(others), others[0]
        )
    beyond = [path for path in folders if not scale.holds(float(path.name))]
    refuse(
        [f"{path}: ratings run from {scale.best} to {scale.worst}; see --scale" for path in beyond]
    )
    rated = [
        (Label(path, 0, str(path)), float(folder.name))
        for folder in folders
        for path in find_pictures([folder])
    ]
    return _completed(rated, scale, source)


def _from_table(source: Source, need_files: bool) -> list[Label]:
    path = Path(source.path)
    table = read_table(path, FRAME_LABEL_COLUMNS, ["file", "rating"], source.columns, source.sheet)
    scale = source.scale or table.rating_scale() or EXPERTS_WILT
    finder = _FileFinder(Path(source.frames or path.parent))
    rated, problems = [], []
    for record, time in zip(table, table.times("time", UTC), strict=True):
        try:
            if record.text("rating"):
                value = record.rating_on(scale)
                file = finder.find(record) if need_files else Path(_file_name(record))
                where = f"{record.source}, line {record.line}"
                plot = record.text("plot") and record.identifier("plot")
                fold, rater = record.text("fold"), record.text("rater")
                rated.append((Label(file, 0, where, plot, time, fold, rater), value))
        except PlotcamError as error:
            problems.append(str(error))
    refuse(problems)
    if unrated := len(table.records) - len(rated):
        log.info("%d rows have no rating, and are left out", unrated)
    return _completed(rated, scale, source)


def _file_name(record: Record) -> str:
    if not record["file"]:
        raise record.error("the rating has no file")
    return record["file"].replace("\\", "/")


def _completed(rated: list[tuple[Label, float]], scale: RaterScale, source: Source) -> list[Label]:
    """Give each label the grade of its rater's value, and a missing plot or time from its name."""
    ratings = [scale.converted(value, OUR_WILT) for _, value in rated]
    if scale == EXPERTS_WILT and (joined := sum(value > WORST_WILT for _, value in rated)):
        log.info("rating 5 joins rating 4 (%d frames)", joined)
    if note := grading_note(scale, OUR_WILT, ratings):
        log.info(note)
    pattern = NamePattern(source.name_pattern) if source.name_pattern else None
    names = [parse_name(label.path, (), pattern) for label, _ in rated]
    labels = list(zip((label for label, _ in rated), ratings, names, strict=True))
    refuse([f"{label.where}: {named.fault}" for label, _, named in labels if named.fault])
    return [
        replace(
            label,
            rating=nearest_grade(rating),
            plot=label.plot or named.plot,
            time=label.time or named.in_zone(UTC),
        )
        for label, rating, named in labels
    ]


class _FileFinder:
    """Finds a file by its path from `root`, or by a bare name that occurs once under `root`."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._by_name: dict[str, list[Path]] | None = None

    def find(self, record: Record) -> Path:
        name = _file_name(record)
        if (self._root / name).is_file():
            return self._root / name
        matches = [] if "/" in name else self._named(name)
        if len(matches) > 1:
            raise record.error(f"{name} could be {matches[0]} or {matches[1]}: give its path")
        if not matches:
            raise record.error(f"{name} is not in {self._root}")
        return matches[0]

    def _named(self, name: str) -> list[Path]:
        if self._by_name is None:
            self._by_name = {}
            for path in find_pictures([self._root]):
                self._by_name.setdefault(path.name, []).append(path)
        return self._by_name.get(name, [])
