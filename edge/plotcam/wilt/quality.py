"""The quality gate: a wrong score is worse than none."""

from typing import NamedTuple

from plotcam.core.images import RGB, fit_frame
from plotcam.core.quality import OK, Reason
from plotcam.wilt.measures import Measures, measure
from plotcam.wilt.region import WHOLE_FRAME, Region

_MIN_COVER = 0.22


class Inspection(NamedTuple):
    quality: str  # OK, or the reason to refuse
    cover_pct: float | None = None  # these two are unknown in a spoilt picture
    gcc: float | None = None


def inspect(rgb: RGB, region: Region | None = None) -> Inspection:
    """Judge whether a picture, or the region of it, can be rated, and measure its canopy."""
    measures = measure(fit_frame(rgb), region or WHOLE_FRAME)
    quality = _verdict(measures)
    if quality not in (OK, Reason.NO_CANOPY):
        return Inspection(quality)
    colours = measures.colours
    return Inspection(quality, round(100 * colours.foliage_share, 1), round(colours.gcc, 4))


def _verdict(measures: Measures) -> str:
    """The first fault that applies. One fault trips several checks, so the most telling lead.

    Beside each limit is the worst value among 1,197 sound frames from nine field cameras.
    """
    tones, detail, lines, colours = measures
    is_sparse = colours.foliage_share < _MIN_COVER  # 0.35
    faults = (
        (Reason.DARK, tones.highlights < 75 or tones.median < 24),  # 84, 29
        (Reason.OVEREXPOSED, tones.white_share > 0.18 or tones.median > 225),  # 0.04, 141
        (Reason.BANDED, lines.band > 0.9),  # 0.88
        (Reason.OFF_COLOUR, colours.magenta_share > 0.02),  # 0.001
        (Reason.COVERED, detail.blank_share > 0.6),
        (Reason.NOISY, detail.grain > 0.72),  # 0.57
        (Reason.GARBLED, lines.seam > 2.2),  # 1.8
        # Soil is smoother than any canopy, and must not pass for fog or blur.
        (Reason.NO_CANOPY, is_sparse and colours.is_reddish),
        (Reason.BLURRED, detail.sharpness < 0.32),  # 0.34
        (Reason.FOGGED, tones.haze > 0.5),
        # A blot over 20 % of the frame fills 15 % of the tiles.
        (Reason.COVERED, detail.blank_share > 0.15),  # 0.06
        (Reason.FOGGED, detail.contrast < (0.2 if tones.haze > 0.385 else 0.13)),  # 0.37, 0.18
        (Reason.GARBLED, lines.junk_share > 0.06),  # 0.01
        (Reason.OFF_COLOUR, colours.weakest_channel < 0.2),  # 0.5
        (Reason.NO_CANOPY, is_sparse),
    )
    return next((reason.value for reason, applies in faults if applies), OK)
