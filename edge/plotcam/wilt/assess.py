"""From a picture to its verdict: the one path that the daemon and batch scoring share."""

from typing import NamedTuple

from plotcam.core.images import RGB, fit_frame
from plotcam.core.reading import OK
from plotcam.wilt.model import WORST_RATING, Score, WiltModel, rating_of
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
        score = _within(region, score, model)
    return Assessment(quality, score, cover_pct, gcc)


def _within(region: Region, score: Score, model: WiltModel) -> Score:
    """The mean over the region's patches. Cropping instead would change the size of the leaves."""
    wilt = round(float(score.patches[region.patches(model.grid)].mean()), 3)
    margin = model.manifest.margin
    low, high = max(wilt - margin, 0.0), min(wilt + margin, float(WORST_RATING))
    return Score(wilt, rating_of(wilt), score.patches, round(low, 3), round(high, 3))
