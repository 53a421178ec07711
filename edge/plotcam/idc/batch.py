"""Rating many photos on every core, each corrected with the help of the rest of its walk."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from plotcam.core.filenames import NamePattern
from plotcam.core.parallel import map_in_order
from plotcam.idc.anchors import Anchor
from plotcam.idc.balance import TRUE_COLOUR
from plotcam.idc.calibration import wall_clock
from plotcam.idc.model import IdcModel
from plotcam.idc.photo import Photo, capture_time
from plotcam.idc.result import Result
from plotcam.idc.walk import balance_walks

_HELD_PHOTOS = 40  # about 120 MB. The rest are decoded again once the walk is known


def rate_photos(
    paths: Iterable[Path],
    model: IdcModel | None,
    *,
    healthy: Collection[Path] = (),
    true_colour: bool = False,
    pattern: NamePattern | None = None,
    on_open: Callable[[Iterator[Photo]], Iterable[Photo]] = iter,
    on_result: Callable[[Path, Result], None] | None = None,
    workers: int | None = None,
) -> Iterator[tuple[Path, Result]]:
    """Yield results in capture order. With no model, photos are only measured.

    `healthy` holds the photos of plots with no chlorosis. With `true_colour`, photos that no chart
    corrects are taken as they are. Every photo is opened before the first is rated, and `on_open`
    may wrap that pass in a progress bar. Only `on_result`, which runs on a worker's thread, gets a
    result that can draw its overlay. A time that `pattern` reads from a name beats EXIF's.
    """
    stated = {path: pattern.stated(path).taken_at if pattern else None for path in paths}
    ordered = _in_capture_order({path: at or capture_time(path) for path, at in stated.items()})

    def open_photo(path: Path) -> Photo:
        photo = Photo.open(path)
        return photo.dated(stated[path]) if stated[path] else photo

    opened = on_open(map_in_order(open_photo, ordered, workers))
    photos = {
        path: photo if index < _HELD_PHOTOS else replace(photo, rgb=None)
        for index, (path, photo) in enumerate(zip(ordered, opened, strict=True))
    }
    balances = balance_walks({path: photo.clues for path, photo in photos.items()}, model, healthy)

    def rate(path: Path) -> tuple[Path, Result]:
        photo, balance = photos.pop(path), balances[path]
        if photo.rgb is None:
            photo = open_photo(path) if photo.fault else Photo.reopen(path, photo.clues)
        if true_colour and balance.anchor is not Anchor.CHART:
            balance = TRUE_COLOUR
        result = photo.rate(model, balance)
        if on_result:
            on_result(path, result)
        return path, replace(result, scene=None)

    return map_in_order(rate, ordered, workers)


def _in_capture_order(times: Mapping[Path, datetime | None]) -> list[Path]:
    """Undated photos come last, in the order given."""
    dated = {path: wall_clock(time) for path, time in times.items() if time}
    return [*sorted(dated, key=dated.__getitem__), *(path for path in times if path not in dated)]
