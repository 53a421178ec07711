"""From a picture to its verdict: the one path that the daemon and batch scoring share."""

from typing import NamedTuple

from plotcam.core.images import RGB, fit_frame
from plotcam.core.reading import OK
from plotcam.wilt.model import Score, WiltModel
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
    quality, cover_pct, gcc = inspect(frame, region)
    score = model.score(frame) if quality == OK else None
    if score and region:
        # Cropping the frame instead would change the size of the leaves.
        inside = score.patches[region.patches(model.grid)]
        score = model.score_of(float(inside.mean()), score.patches)
    return Assessment(quality, score, cover_pct, gcc)
