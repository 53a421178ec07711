"""From a photo to a rating: the one pipeline behind the command, the hub's page and training."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Self

import cv2
import msgspec
import numpy as np

from plotcam.core.filenames import parse_name
from plotcam.core.images import RGB, UnreadablePictureError, exif_camera, exif_time, read_rgb
from plotcam.idc.calibration import BadChartError, Calibration, carry
from plotcam.idc.chart import Chart, find_chart
from plotcam.idc.gate import ADVICE, Quality, is_dead, judge
from plotcam.idc.hues import Hsv, shrunk
from plotcam.idc.model import IdcModel
from plotcam.idc.overlay import Scene
from plotcam.idc.segment import largest_component, plant_tissue
from plotcam.idc.shares import Shares, shares_of

_DECODED_SHORT_SIDE_PX = 1400  # half size keeps a JPEG's colour detail, and is as quick as less
_LONG_SIDE_PX = 1200


@dataclass(frozen=True)
class Result:
    quality: Quality
    detail: str | None = None  # why the photo was refused, or a notice about its chart
    shares: Shares | None = None
    rating: int | None = None
    taken_at: datetime | None = None
    chart: Calibration | None = None  # from this photo, for later ones
    calibrated: bool = False
    scene: Scene | None = field(default=None, repr=False, compare=False)

    @property
    def yellow_pct(self) -> float | None:
        return self.shares.yellow_pct if self.shares else None

    @property
    def brown_pct(self) -> float | None:
        return self.shares.brown_pct if self.shares else None

    @property
    def hue_deg(self) -> float | None:
        return self.shares.hue_deg if self.shares else None

    def overlay(self) -> RGB | None:
        return self.scene.painted() if self.scene else None


@dataclass(frozen=True)
class Photo:
    """A decoded photo that has been searched for a chart: all that needs no other photo."""

    taken_at: datetime | None
    camera: str | None
    rgb: RGB | None = None
    chart: Chart | None = None
    fault: str | None = None  # of the file if there are no pixels, else of the chart

    @classmethod
    def open(
        cls, source: Path | bytes, taken_at: datetime | None = None, *, full_size: bool = False
    ) -> Self:
        taken_at, camera = capture_time(source) or taken_at, exif_camera(source)
        try:
            rgb = read_rgb(source, min_side_px=None if full_size else _DECODED_SHORT_SIDE_PX)
        except UnreadablePictureError as error:
            return cls(taken_at, camera, fault=f"The photo cannot be read: {error.cause}.")
        if not full_size:  # a sample of the pixels keeps their spread of hues; an average would not
            rgb = shrunk(rgb, _LONG_SIDE_PX, cv2.INTER_NEAREST)
        try:
            return cls(taken_at, camera, rgb, find_chart(rgb))
        except BadChartError as error:
            fault = f"The colour chart cannot be used: {error}. Shoot it again, or leave it out."
            return cls(taken_at, camera, rgb, fault=fault)

    @property
    def calibration(self) -> Calibration | None:
        return self.chart and msgspec.structs.replace(
            self.chart.calibration, taken_at=self.taken_at, camera=self.camera
        )

    def rate(self, model: IdcModel | None, carried: Calibration | None = None) -> Result:
        """With no model, only measure."""
        if self.rgb is None:
            return Result(Quality.UNREADABLE, self.fault, taken_at=self.taken_at)
        if self.fault:
            scene = Scene(self.rgb)
            return Result(Quality.BAD_CHART, self.fault, taken_at=self.taken_at, scene=scene)
        own = self.calibration
        calibration, notice = (own, None) if own else carry(carried, self.taken_at, self.camera)
        found = _measure(self.rgb, self.chart, calibration)
        return replace(
            found,
            detail=found.detail or notice,
            rating=model.rate(found.shares) if model and found.shares else None,
            taken_at=self.taken_at,
            chart=own,
            calibrated=calibration is not None,
        )


def rate_photo(
    source: Path | bytes,
    model: IdcModel,
    calibration: Calibration | None = None,
    *,
    taken_at: datetime | None = None,
) -> Result:
    """Rate a file, or its bytes.

    `calibration` is an earlier photo's `chart`. It is applied only if it fits this photo's time and
    camera, and the photo has no chart of its own. `taken_at` stands in for a missing capture time.
    """
    return Photo.open(source, taken_at).rate(model, calibration)


def capture_time(source: Path | bytes) -> datetime | None:
    """From EXIF, or else from the file's name."""
    return exif_time(source) or (None if isinstance(source, bytes) else parse_name(source).taken_at)


def _measure(rgb: RGB, chart: Chart | None, calibration: Calibration | None) -> Result:
    hsv = calibration.corrected(rgb) if calibration else Hsv.of(rgb)
    if chart:  # without a hue, its pixels are neither plant nor soil
        cv2.fillConvexPoly(hsv.hue_deg, chart.outline.astype(np.int32), np.nan)
    tissue = plant_tissue(hsv)
    canopy = largest_component(tissue.mask)
    scene = Scene(rgb, hsv.hue_deg, canopy, chart.outline if chart else None)
    quality = judge(rgb, hsv, canopy, is_cut_out=tissue.is_cut_out)
    hues_deg = hsv.hue_deg[canopy]
    if chart and quality is Quality.OK and not tissue.is_cut_out and is_dead(hues_deg):
        quality = Quality.NO_PLANT  # all brown beside a chart: likelier the hand that holds it
    if quality is Quality.OK:
        return Result(quality, shares=shares_of(hues_deg), scene=scene)
    if not chart:
        return Result(quality, ADVICE[quality], scene=scene)
    unrated = "" if quality is Quality.NO_PLANT else f" No plant was rated. {ADVICE[quality]}"
    return Result(Quality.CHART, f"The colour chart was read.{unrated}", scene=scene)
