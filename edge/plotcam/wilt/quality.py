"""The quality gate: a wrong score is worse than none."""

from typing import NamedTuple

from plotcam.core.images import RGB
from plotcam.core.quality import OK, Reason
from plotcam.wilt.look import LEAST_SOYBEAN_SHARE, Look
from plotcam.wilt.measures import Measures, measure
from plotcam.wilt.model import WiltModel
from plotcam.wilt.region import WHOLE_FRAME, Region
from plotcam.wilt.turn import quarter_turns

# These refuse a sound picture for what it shows, so its cover and greenness can still be told.
_SOUND = (OK, Reason.NO_CANOPY, Reason.NOT_SOYBEAN, Reason.TOO_FAR, Reason.TOO_NEAR)
_BY_TURNS = (OK, Reason.SIDEWAYS, Reason.UPSIDE_DOWN, Reason.SIDEWAYS)


class Inspection(NamedTuple):
    quality: str  # OK, or the reason to refuse
    cover_pct: float | None = None  # these two are unknown in a spoilt picture
    gcc: float | None = None


def inspect(frame: RGB, region: Region | None, model: WiltModel, look: Look) -> Inspection:
    """Judge whether a frame, or the region of it, can be rated. `look` is the model's at it."""
    measures = measure(frame, region or WHOLE_FRAME, look.canopy)
    quality = _fault(measures, look) or _BY_TURNS[quarter_turns(frame, region, model, look)]
    if quality not in _SOUND:
        return Inspection(str(quality))
    return Inspection(str(quality), round(100 * look.cover, 1), round(measures.colours.gcc, 4))


def _fault(measures: Measures, look: Look) -> Reason | None:
    """The first fault that applies. One fault trips several checks, so the most telling lead.

    Beside each limit is the worst value among the sound frames of the eight plots that set it.
    """
    tones, detail, lines, colours = measures
    is_sparse = look.soybean_share < LEAST_SOYBEAN_SHARE
    faults = (
        (Reason.DARK, tones.highlights < 75 or tones.median < 24),  # 84, 29
        (Reason.OVEREXPOSED, tones.white_share > 0.18 or tones.median > 225),  # 0.04, 141
        (Reason.BANDED, lines.band > 0.9),  # 0.88
        (Reason.OFF_COLOUR, colours.magenta_share > 0.02),  # 0.001
        (Reason.COVERED, detail.blank_share > 0.6),
        (Reason.GARBLED, lines.seam > 2.2),  # 1.5
        # Soil may be smoother or grittier than any canopy, and must not pass for blur or noise.
        (Reason.NO_CANOPY, is_sparse and look.cover < 0.22 and colours.is_reddish),
        (Reason.NOISY, detail.grain > 0.72),  # 0.59
        (Reason.BLURRED, detail.sharpness < 0.32),  # 0.35
        (Reason.FOGGED, tones.haze > 0.5),
        # A blot over 20 % of the frame fills 15 % of the tiles.
        (Reason.COVERED, detail.blank_share > 0.15),  # 0.04
        (Reason.FOGGED, detail.contrast < (0.2 if tones.haze > 0.385 else 0.13)),  # 0.37, 0.18
        (Reason.GARBLED, lines.junk_share > 0.06),  # 0
        (Reason.OFF_COLOUR, colours.weakest_channel < 0.2),  # 0.5
        (Reason.OFF_COLOUR, colours.saturation < 0.06),  # 0.1
        (Reason.NOT_SOYBEAN, look.other_plants_share > max(look.soybean_share / 2, 0.15)),
        (Reason.NO_CANOPY, is_sparse),
        # Rows that have not closed are young, and have small leaves.
        (Reason.TOO_FAR, look.zoom < (0.22 if look.cover < 0.6 else 0.45)),  # 0.91
        (Reason.TOO_NEAR, look.zoom > 2.6),  # 1.3
    )
    return next((reason for reason, applies in faults if applies), None)
