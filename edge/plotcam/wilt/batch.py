"""Scoring files and folders on every core, in order and in constant memory."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from plotcam.core.filenames import NamePattern
from plotcam.core.images import (
    DrawingFolder,
    UnreadablePictureError,
    find_pictures,
    picture_facts,
    read_frame,
)
from plotcam.core.parallel import map_in_order
from plotcam.core.quality import Reason
from plotcam.wilt.assess import Assessment, assess
from plotcam.wilt.maps import attention_map, heat_map
from plotcam.wilt.model import WiltModel
from plotcam.wilt.region import Region


class ScoredFile(NamedTuple):
    path: Path
    assessment: Assessment
    plot: str | None  # from the name or EXIF
    taken_at: datetime | None
    error: UnreadablePictureError | None = None


def score_files(
    paths: Iterable[Path | str],
    model: WiltModel,
    *,
    region: Region | None = None,
    heat_maps: Path | None = None,
    attention_maps: Path | None = None,
    pattern: NamePattern | None = None,
    workers: int | None = None,
) -> Iterator[ScoredFile]:
    """Assess each picture. One that cannot be read has the quality `unreadable`, and its error.

    Each scored picture's maps go to the folders given.
    """
    searched = [Path(path) for path in paths]
    pictures = find_pictures(searched)
    painters = []
    if heat_maps:
        painters.append((heat_map, DrawingFolder(heat_maps, "heat", searched)))
    if attention_maps:
        painters.append((attention_map, DrawingFolder(attention_maps, "attention", searched)))

    def score_file(path: Path) -> ScoredFile:
        named = picture_facts(path, pattern=pattern)
        try:
            frame = read_frame(path)
        except UnreadablePictureError as error:
            unread = Assessment(Reason.UNREADABLE.value, None, None, None)
            return ScoredFile(path, unread, named.plot, named.taken_at, error)
        assessment = assess(frame, model, region)
        if assessment.score:
            for paint, folder in painters:
                folder.save(path, paint(frame, assessment.score.patches, region, model.grid))
        return ScoredFile(path, assessment, named.plot, named.taken_at)

    return map_in_order(score_file, pictures, workers)
