"""From a photo to a rating: the one pipeline behind the command, the hub's page and training."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Self

import cv2
import msgspec
import numpy as np

from plotcam.core.filenames import parse_name
from plotcam.core.images import (
    RGB,
    UnreadablePictureError,
    encode_png,
    exif_camera,
    exif_has_fixed_balance,
    exif_time,
    read_rgb,
)
from plotcam.idc.anchors import Anchor
from plotcam.idc.balance import Balance, Clues, by_chart
from plotcam.idc.calibration import BadChartError, Calibration
from plotcam.idc.chart import find_chart
from plotcam.idc.gate import ADVICE, MIN_PLANT_SHARE, Quality, is_dead, judge
from plotcam.idc.ground import measure_ground
from plotcam.idc.hues import Hsv, Plane, shrunk
from plotcam.idc.leaves import Leaves
from plotcam.idc.model import IdcModel
from plotcam.idc.overlay import Scene
from plotcam.idc.rating import rate_canopy
from plotcam.idc.result import Result
from plotcam.idc.segment import largest_component, plant_tissue
from plotcam.idc.shares import shares_of

_DECODED_SHORT_SIDE_PX = 1400  # half size keeps a JPEG's colour detail, and is as quick as less
_LONG_SIDE_PX = 1200
_CLUES_SIDE_PX = 240


@dataclass(frozen=True)
class Photo:
    """A decoded photo with its clues to the light: all that needs no other photo."""

    clues: Clues
    rgb: RGB | None = None  # at the size that is measured
    fault: str | None = None  # of the file if there are no pixels, else of the chart

    @classmethod
    def open(
        cls, source: Path | bytes, taken_at: datetime | None = None, *, full_size: bool = False
    ) -> Self:
        """`taken_at` stands in for a missing capture time."""
        clues = Clues(
            taken_at=capture_time(source) or taken_at,
            camera=exif_camera(source),
            has_fixed_balance=exif_has_fixed_balance(source),
        )
        try:
            decoded, rgb = _read(source, full_size=full_size)
        except UnreadablePictureError as error:
            return cls(clues, fault=_unreadable(error))
        try:
            chart = find_chart(decoded)
        except BadChartError as error:
            fault = f"The colour chart cannot be used: {error}. Shoot it again, or leave it out."
            return cls(clues, rgb, fault)
        if chart:
            outline = chart.outline * (len(rgb) / len(decoded))
            clues = msgspec.structs.replace(
                clues,
                chart=msgspec.structs.replace(
                    chart.calibration, taken_at=clues.taken_at, camera=clues.camera
                ),
                chart_outline=[(round(x, 1), round(y, 1)) for x, y in outline.tolist()],
            )
        return cls(_with_ground_and_leaves(clues, rgb), rgb)

    @classmethod
    def reopen(cls, source: Path | bytes, clues: Clues) -> Self:
        """A photo that opened without fault before: from its own file, or from its `as_png`."""
        try:
            return cls(clues, _read(source)[1])
        except UnreadablePictureError as error:
            return cls(clues, fault=_unreadable(error))

    def dated(self, taken_at: datetime | None) -> Self:
        """This photo, and any chart in it, with another capture time."""
        chart = self.clues.chart and msgspec.structs.replace(self.clues.chart, taken_at=taken_at)
        clues = msgspec.structs.replace(self.clues, taken_at=taken_at, chart=chart)
        return replace(self, clues=clues)

    def as_png(self) -> bytes | None:
        """Exactly the pixels that are measured, to keep for rating again."""
        return None if self.rgb is None else encode_png(self.rgb)

    def rate(self, model: IdcModel | None, balance: Balance | None = None) -> Result:
        """With no model, only measure. With no balance, the photo stands alone."""
        taken_at = self.clues.taken_at
        if self.rgb is None:
            return Result(Quality.UNREADABLE, self.fault, taken_at=taken_at)
        if self.fault:
            return Result(Quality.BAD_CHART, self.fault, taken_at=taken_at, scene=Scene(self.rgb))
        balance = balance or by_chart(self.clues, None)
        found = _measure(self.rgb, _outline(self.clues), balance.calibration)
        found = replace(found, taken_at=taken_at, chart=self.clues.chart, balance=balance)
        if not (model and found.shares and found.leaves):
            return replace(found, detail=found.detail or balance.notice)
        is_lone = balance.anchor is Anchor.NONE
        value, score, low, high = rate_canopy(
            model, found.shares, found.leaves, doubt=balance.doubt, is_lone=is_lone
        )
        doubt = f"Could be {low} to {high}: {balance.cause}." if low < high else None
        detail = " ".join(filter(None, (balance.notice, doubt))) or None
        return replace(
            found, detail=detail, rating=value, score=score, rating_low=low, rating_high=high
        )


def rate_photo(
    source: Path | bytes,
    model: IdcModel,
    calibration: Calibration | None = None,
    *,
    taken_at: datetime | None = None,
) -> Result:
    """Rate a file, or its bytes, with no help from the rest of its walk.

    `calibration` is an earlier photo's `chart`. It is applied only if it fits this photo's time and
    camera, and the photo has no chart of its own. `taken_at` stands in for a missing capture time.
    """
    photo = Photo.open(source, taken_at)
    return photo.rate(model, by_chart(photo.clues, calibration))


def capture_time(source: Path | bytes) -> datetime | None:
    """From EXIF, or else from the file's name."""
    return exif_time(source) or (None if isinstance(source, bytes) else parse_name(source).taken_at)


def _read(source: Path | bytes, *, full_size: bool = False) -> tuple[RGB, RGB]:
    """The picture as decoded, and as measured."""
    decoded = read_rgb(source, min_side_px=None if full_size else _DECODED_SHORT_SIDE_PX)
    # A sample of the pixels keeps their spread of hues; an average would not.
    return decoded, decoded if full_size else shrunk(decoded, _LONG_SIDE_PX, cv2.INTER_NEAREST)


def _unreadable(error: UnreadablePictureError) -> str:
    return f"The photo cannot be read: {error.cause}."


def _outline(clues: Clues) -> Plane | None:
    return np.array(clues.chart_outline, np.float32) if clues.chart_outline else None


def _hide_chart(hsv: Hsv, outline: Plane) -> None:
    """Without a hue, its pixels are neither plant nor soil."""
    cv2.fillConvexPoly(hsv.hue_deg, outline.astype(np.int32), np.nan)


def _with_ground_and_leaves(clues: Clues, rgb: RGB) -> Clues:
    small = shrunk(rgb, _CLUES_SIDE_PX, cv2.INTER_NEAREST)
    hsv = Hsv.of(small)
    if (outline := _outline(clues)) is not None:
        _hide_chart(hsv, outline * (len(small) / len(rgb)))
    tissue = plant_tissue(hsv)
    canopy = largest_component(tissue.mask)
    has_plant = canopy.mean() >= MIN_PLANT_SHARE
    return msgspec.structs.replace(
        clues,
        # In a cut-out, dead leaves at the edge would pass for ground.
        ground=None if tissue.is_cut_out else measure_ground(small, np.isnan(hsv.hue_deg)),
        leaf_colour=Leaves.of(small, canopy).mean_colour() if has_plant else None,
    )


def _measure(rgb: RGB, chart_outline: Plane | None, calibration: Calibration) -> Result:
    hsv = calibration.corrected(rgb)
    if chart_outline is not None:
        _hide_chart(hsv, chart_outline)
    has_chart = chart_outline is not None
    tissue = plant_tissue(hsv)
    canopy = largest_component(tissue.mask)
    scene = Scene(rgb, hsv.hue_deg, canopy, chart_outline)
    quality = judge(rgb, hsv, canopy, is_cut_out=tissue.is_cut_out)
    hues_deg = hsv.hue_deg[canopy]
    if has_chart and quality is Quality.OK and not tissue.is_cut_out and is_dead(hues_deg):
        quality = Quality.NO_PLANT  # all brown beside a chart: likelier the hand that holds it
    if quality is Quality.OK:
        leaves = Leaves.of(rgb, canopy, calibration)
        return Result(quality, shares=shares_of(hues_deg), leaves=leaves, scene=scene)
    if not has_chart:
        return Result(quality, ADVICE[quality], scene=scene)
    unrated = "" if quality is Quality.NO_PLANT else f" No plant was rated. {ADVICE[quality]}"
    return Result(Quality.CHART, f"The colour chart was read.{unrated}", scene=scene)
