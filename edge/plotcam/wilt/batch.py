"""Scoring files and folders on every core, in order and in constant memory."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from plotcam.core.filenames import parse_name
from plotcam.core.images import (
    RGB,
    UnreadablePictureError,
    encode_jpeg,
    exif_time,
    find_pictures,
    read_frame,
)
from plotcam.core.parallel import map_in_order
from plotcam.wilt.assess import Assessment, assess
from plotcam.wilt.maps import attention_map, heat_map
from plotcam.wilt.model import Score, WiltModel
from plotcam.wilt.region import Region

UNREADABLE = "unreadable"

_HEAT_SUFFIX = ".heat.jpg"
_ATTENTION_SUFFIX = ".attention.jpg"


class ScoredFile(NamedTuple):
    path: Path
    assessment: Assessment
    plot: str | None  # from the name
    taken_at: datetime | None  # from the name, or else from EXIF
    error: UnreadablePictureError | None = None


def score_files(
    paths: Iterable[Path | str],
    model: WiltModel,
    *,
    region: Region | None = None,
    heat_maps: Path | None = None,
    attention_maps: Path | None = None,
    workers: int | None = None,
) -> Iterator[ScoredFile]:
    """Assess each picture. One that cannot be read has the quality `unreadable`, and its error.

    Maps of the scored pictures go to the given folders, laid out as the pictures are, so that two
    pictures of one name never share a map.
    """
    given = [Path(path) for path in paths]
    pictures = pictures_to_score(given)
    for folder in filter(None, (heat_maps, attention_maps)):
        folder.mkdir(parents=True, exist_ok=True)
    job = _Job(model, region, heat_maps, attention_maps, _common_folder(given))
    return map_in_order(job.score, pictures, workers)


def pictures_to_score(paths: list[Path]) -> Iterator[Path]:
    """The pictures among `paths`, less the maps that this run or an earlier one put among them."""
    return (
        path
        for path in find_pictures(paths)
        if not path.name.endswith((_HEAT_SUFFIX, _ATTENTION_SUFFIX)) or path in paths
    )


@dataclass(frozen=True)
class _Job:
    model: WiltModel
    region: Region | None
    heat_maps: Path | None
    attention_maps: Path | None
    root: Path

    def score(self, path: Path) -> ScoredFile:
        named = parse_name(path)
        try:
            frame = read_frame(path)
        except UnreadablePictureError as error:
            unread = Assessment(UNREADABLE, None, None, None)
            return ScoredFile(path, unread, named.plot, named.taken_at, error)
        assessment = assess(frame, self.model, self.region)
        if assessment.score:
            self._draw_maps(path, frame, assessment.score)
        return ScoredFile(path, assessment, named.plot, named.taken_at or exif_time(path))

    def _draw_maps(self, path: Path, frame: RGB, score: Score) -> None:
        for folder, draw, suffix in (
            (self.heat_maps, heat_map, _HEAT_SUFFIX),
            (self.attention_maps, attention_map, _ATTENTION_SUFFIX),
        ):
            if folder:
                target = folder / f"{os.path.relpath(path, self.root)}{suffix}"
                target.parent.mkdir(parents=True, exist_ok=True)
                picture = draw(frame, score.patches, self.region, self.model.grid)
                target.write_bytes(encode_jpeg(picture))


def _common_folder(paths: list[Path]) -> Path:
    folders = [
        os.path.normpath((path if path.is_dir() else path.parent).absolute()) for path in paths
    ]
    return Path(os.path.commonpath(folders) if folders else ".")
