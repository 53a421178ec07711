"""From a picture to its verdict, and from that to a reading. Every scorer takes this path."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from plotcam.core.images import RGB, fit_frame
from plotcam.core.protocol.reading import PATCH_COLUMNS, PATCH_ROWS
from plotcam.core.quality import OK
from plotcam.core.scales import WORST_WILT
from plotcam.wilt.model import Score, WiltModel, bundled_model
from plotcam.wilt.quality import inspect
from plotcam.wilt.region import Region


class Assessment(NamedTuple):
    quality: str  # OK, or why there is no score
    score: Score | None
    cover_pct: float | None
    gcc: float | None


def assess(rgb: RGB, model: WiltModel, region: Region | None = None) -> Assessment:
    """Pass a picture of any size through the quality gate, and score it if it is sound."""
    frame = fit_frame(rgb)
    gate_model = model if model.cells else bundled_model()
    look = gate_model.look(frame, region)
    quality, cover_pct, gcc = inspect(frame, region, gate_model, look)
    if quality != OK:
        return Assessment(quality, None, cover_pct, gcc)
    score = model.score_of(look) if model is gate_model else model.score(frame, region)
    return Assessment(quality, score, cover_pct, gcc)


def reading_fields(assessment: Assessment, model: WiltModel) -> dict[str, Any]:
    """What an assessment puts in a reading. A rejection is the gate's, and names no model."""
    score = assessment.score
    return {
        "quality": assessment.quality,
        "wilt": score and score.wilt,
        "rating": score and score.rating,
        "wilt_low": score and score.low,
        "wilt_high": score and score.high,
        "patches": score and reading_patches(score.patches),
        "model": score and model.id,
        "cover_pct": assessment.cover_pct,
        "gcc": assessment.gcc,
    }


def reading_patches(patches: ArrayLike) -> list[list[float]]:
    """Patch scores on the grid that a reading has room for, whatever grid the model has."""
    size = PATCH_COLUMNS, PATCH_ROWS
    resampled = cv2.resize(np.asarray(patches, float), size, interpolation=cv2.INTER_AREA)
    rows: list[list[float]] = resampled.clip(0, WORST_WILT).round(2).tolist()
    return rows
