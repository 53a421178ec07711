"""What came of one photo."""

from dataclasses import dataclass, field
from datetime import datetime

from plotcam.core.images import RGB
from plotcam.idc.anchors import Anchor
from plotcam.idc.balance import Balance
from plotcam.idc.calibration import Calibration
from plotcam.idc.gate import Quality
from plotcam.idc.leaves import Leaves
from plotcam.idc.overlay import Scene
from plotcam.idc.shares import Shares


@dataclass(frozen=True)
class Result:
    quality: Quality
    detail: str | None = None  # why the photo was refused, or what to know about its rating
    shares: Shares | None = None
    rating: int | None = None
    score: float | None = None  # the rating before it is rounded: rank on this
    rating_low: int | None = None  # the range that the rating could be
    rating_high: int | None = None
    taken_at: datetime | None = None
    chart: Calibration | None = None  # from this photo, for later ones
    balance: Balance | None = None  # None if the photo was not measured
    leaves: Leaves | None = field(default=None, repr=False, compare=False)
    scene: Scene | None = field(default=None, repr=False, compare=False)

    @property
    def anchor(self) -> Anchor | None:
        return self.balance.anchor if self.balance else None

    @property
    def stretch(self) -> int | None:
        return self.balance.stretch if self.balance else None

    @property
    def calibrated(self) -> bool:
        return self.anchor is Anchor.CHART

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
