"""How one photo's colours are corrected, what that rests on, and how far it can be trusted."""

from datetime import datetime

from msgspec import Struct

from plotcam.idc.anchors import Anchor
from plotcam.idc.calibration import UNCORRECTED, Calibration, carry
from plotcam.idc.casts import LIKELY_CAST
from plotcam.idc.ground import Ground

FIXED_BALANCE_DOUBT = 0.02  # the light still drifts between charts


class Clues(Struct, frozen=True, kw_only=True):
    """What a photo says about its light. It is small, and survives JSON."""

    taken_at: datetime | None = None
    camera: str | None = None
    has_fixed_balance: bool = False  # EXIF says that white balance was set by hand
    chart: Calibration | None = None
    chart_outline: list[tuple[float, float]] | None = None  # in the measured picture's pixels
    ground: Ground | None = None
    leaf_colour: tuple[float, float, float] | None = None


class Balance(Struct, frozen=True):
    anchor: Anchor
    calibration: Calibration = UNCORRECTED
    doubt: float = 0  # the largest cast that may be left
    cause: str = ""  # of that doubt
    notice: str | None = None
    stretch: int | None = None  # those with one number share the cast that is left; None: a chart's


TRUE_COLOUR = Balance(Anchor.CAMERA)


def lone(why: str, notice: str | None = None) -> Balance:
    cause = f"white balance is unknown, as {why}"
    return Balance(Anchor.NONE, doubt=LIKELY_CAST, cause=cause, notice=notice)


def by_chart(clues: Clues, earlier: Calibration | None) -> Balance:
    """With no help from the ground: the photo's own chart, or an earlier one's if it applies."""
    if clues.chart:
        return Balance(Anchor.CHART, clues.chart)
    chart, notice = carry(earlier, clues.taken_at, clues.camera)
    if chart is None:
        return lone("there is no chart, and no walk to compare with", notice)
    if clues.has_fixed_balance:
        cause = "the light may have changed since the chart"
        return Balance(Anchor.CHART, chart, FIXED_BALANCE_DOUBT, cause, notice)
    cause = "automatic white balance may have changed since the chart"
    return Balance(Anchor.CHART, chart, LIKELY_CAST, cause, notice)
