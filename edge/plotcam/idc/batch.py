"""Rating many photos on every core, each with the chart that was shot last before it."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from itertools import chain, count, pairwise
from pathlib import Path

from plotcam.core.parallel import map_in_order
from plotcam.idc.calibration import Calibration, latest_before, wall_clock
from plotcam.idc.model import IdcModel
from plotcam.idc.photo import Photo, Result, capture_time

_Charts = Future[tuple[Calibration, ...]]


def rate_photos(
    paths: Iterable[Path],
    model: IdcModel | None,
    *,
    on_result: Callable[[Path, Result], None] | None = None,
    workers: int | None = None,
) -> Iterator[tuple[Path, Result]]:
    """Yield results in capture order. With no model, photos are only measured.

    Only `on_result`, which runs on a worker's thread, gets a result that can draw its overlay.
    """

    def rate(job: tuple[Path, tuple[_Charts, _Charts]]) -> tuple[Path, Result]:
        path, (before, after) = job
        try:  # a photo waits for the one before it to be searched for a chart, and no longer
            photo = Photo.open(path)
            charts = before.result()
            after.set_result((*charts, photo.calibration) if photo.calibration else charts)
        except BaseException as error:
            after.set_exception(error)
            raise
        # A chart that does not apply is still passed, so that the result says why.
        unfit = charts[-1] if charts else None
        result = photo.rate(model, latest_before(charts, photo.taken_at, photo.camera) or unfit)
        if on_result:
            on_result(path, result)
        return path, replace(result, scene=None)

    no_charts = _Charts()
    no_charts.set_result(())
    links = pairwise(chain([no_charts], (_Charts() for _ in count())))
    return map_in_order(rate, zip(_in_capture_order(paths), links, strict=False), workers)


def _in_capture_order(paths: Iterable[Path]) -> list[Path]:
    """Undated photos come last, in the order given."""
    times = {path: capture_time(path) for path in paths}
    dated = {path: wall_clock(time) for path, time in times.items() if time}
    return [*sorted(dated, key=dated.__getitem__), *(path for path in times if path not in dated)]
