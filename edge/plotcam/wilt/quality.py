"""The quality gate: a wrong score is worse than none."""

from typing import NamedTuple

from plotcam.core.images import RGB
from plotcam.core.reading import OK
from plotcam.wilt.measures import Measures, measure
from plotcam.wilt.region import Region


class Inspection(NamedTuple):
    quality: str
    cover_pct: float | None = None
    gcc: float | None = None


def inspect(frame: RGB, region: Region | None = None) -> Inspection:
    m = measure(frame[region.slices(*frame.shape[:2])] if region else frame)
    if fault := _fault(m):
        return Inspection(fault)
    quality = OK if m.cover >= 0.3 else "no_canopy"
    return Inspection(quality, round(100 * m.cover, 1), round(m.gcc, 4))


def _fault(m: Measures) -> str | None:
    checks = (
        ("dark", m.highlights < 75),
        ("overexposed", m.white_share > 0.2),
        ("banded", m.colour_step > 1.5),
        ("garbled", m.seam > 2.5 or m.grain > 0.85),
        ("fogged", m.shadows > 0.42 * m.highlights),
        ("covered", m.blank_share > 0.2),
        ("blurred", m.sharpness < 0.4),
    )
    return next((reason for reason, failed in checks if failed), None)
