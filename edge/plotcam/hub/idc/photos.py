"""A walk through the trial with a phone: each photo is rated, and kept under its plot."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import msgspec

from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import parse_name
from plotcam.core.images import encode_jpeg, exif_camera, exif_plot, exif_time
from plotcam.hub.db.idc_ratings import add_idc_rating, idc_ratings, remove_idc_rating
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.plots import Plot, layout
from plotcam.hub.db.store import IDC_MODEL_NAME, Store
from plotcam.hub.times import epoch
from plotcam.hub.trial.layout import in_walking_order
from plotcam.hub.trial.location import site_of
from plotcam.idc import Calibration, IdcModel, Result, latest_before, rate_photo

_CHARTS_SETTING = "idc_charts"
_KEPT_CHARTS = 300
_OVERLAY_QUALITY = 75


@dataclass(frozen=True)
class Photo:
    content: bytes
    name: str
    device: str  # a chart corrects only the photos that were sent from the same one
    is_fresh: bool = False  # just taken, so it needs no capture time; some browsers strip that


@dataclass(frozen=True)
class Outcome:
    quality: str
    detail: str | None  # why it was refused or not kept, or a notice about its chart
    rating: int | None
    yellow_pct: float | None
    brown_pct: float | None
    calibrated: bool
    plot: str | None
    id: int | None  # of the rating, if it was kept
    next_plot: str | None  # in walking order


class _Chart(msgspec.Struct):
    device: str
    calibration: Calibration


def model_of(store: Store) -> IdcModel:
    path = store.data_dir / IDC_MODEL_NAME
    return _load(path, path.stat().st_mtime_ns) if path.exists() else _load(None, 0)


@lru_cache(maxsize=2)
def _load(path: Path | None, _changed_ns: int) -> IdcModel:
    return IdcModel.load(path)


def walk(store: Store) -> list[Plot]:
    return in_walking_order(layout(store))


def capture_time(content: bytes, name: str) -> datetime | None:
    return exif_time(content) or parse_name(name).taken_at


def rate_and_keep(store: Store, photo: Photo, plot: str | None) -> Outcome:
    """If neither `plot` nor the photo names a plot, the rating is not kept."""
    route = [stop.id for stop in walk(store)]
    plot = _plot_of(store, photo, plot, set(route))
    model = model_of(store)
    result = _rate(store, photo, model)
    detail, id = result.detail, None
    if result.rating is not None and plot is None:
        detail = "Not kept: no plot was chosen, and the photo names none of this trial's."
    elif result.rating is not None and plot is not None:
        id = _keep(store, plot, result.rating, result, photo.name, model)
    following = dict(pairwise(route))
    return Outcome(
        result.quality,
        detail,
        result.rating,
        result.yellow_pct,
        result.brown_pct,
        result.calibrated,
        plot,
        id,
        following.get(plot or ""),
    )


def _plot_of(store: Store, photo: Photo, chosen: str | None, listed: set[str]) -> str | None:
    """The photo's own word wins only if the layout bears it out: any name can look like an id."""
    named = exif_plot(photo.content), parse_name(photo.name, listed).plot
    if not listed:
        return next(filter(None, (chosen, *named)), None)
    for plot in map(Placement(store).resolve, filter(None, (*named, chosen))):
        if plot in listed:
            return plot
    if chosen:
        raise PlotcamError(f"the layout has no plot {chosen!r}")
    return None


def _rate(store: Store, photo: Photo, model: IdcModel) -> Result:
    now = site_of(store).local(store.now_s())
    taken_at = capture_time(photo.content, photo.name) or (now if photo.is_fresh else None)
    charts = [chart.calibration for chart in _charts(store) if chart.device == photo.device]
    calibration = latest_before(charts, taken_at, exif_camera(photo.content))
    result = rate_photo(photo.content, model, calibration, taken_at=taken_at)
    if result.chart:
        with store.writing():
            kept = [*_charts(store), _Chart(photo.device, result.chart)][-_KEPT_CHARTS:]
            store.set_setting(_CHARTS_SETTING, msgspec.to_builtins(kept))
    return result


def _charts(store: Store) -> list[_Chart]:
    return msgspec.convert(store.setting(_CHARTS_SETTING) or [], list[_Chart])


def _keep(store: Store, plot: str, rating: int, result: Result, name: str, model: IdcModel) -> int:
    """A photo that is sent again replaces its earlier rating, so that it counts once."""
    taken_at = result.taken_at
    if taken_at and not taken_at.tzinfo:
        taken_at = taken_at.replace(tzinfo=site_of(store).zone)
    overlay = result.overlay()
    jpeg = None if overlay is None else encode_jpeg(overlay, quality=_OVERLAY_QUALITY)
    with store.writing():
        for earlier in idc_ratings(store, plot):
            is_namesake = (earlier.file, epoch(earlier.taken_at)) == (name, epoch(taken_at))
            # Phones call every photo image.jpg, so undated ones must also measure the same.
            measures = earlier.yellow_pct, earlier.brown_pct, earlier.hue_deg
            if is_namesake and (taken_at or measures == result.shares):
                remove_idc_rating(store, earlier.id)
        return add_idc_rating(
            store,
            plot,
            rating,
            taken_at=taken_at,
            yellow_pct=result.yellow_pct,
            brown_pct=result.brown_pct,
            hue_deg=result.hue_deg,
            file=name,
            model=model.id,
            photo=jpeg,
        )
