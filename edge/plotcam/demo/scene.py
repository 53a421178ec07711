"""What the demo's cameras look at."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

from plotcam.core.images import RGB
from plotcam.core.protocol.slots import Schedule

FIELD = "demo"
SANDHILLS = Schedule(latitude=35.18, longitude=-79.68, timezone="America/New_York")

View = Callable[[datetime], RGB | Path | None]  # None: the camera gives no frame


class Genotype(NamedTuple):
    threshold_kpa: float
    slope: float  # wilt for each kPa above that, in dry soil
    days_of_water: float  # before its soil begins to fail it
    recovery: float  # the share of a day's wilt that is gone by morning
    closure_day: float  # on which its cover reaches 80 %


@dataclass(frozen=True)
class Scene:
    day: date
    summary: str
    views: Mapping[str, View]  # by plot
    layout: list[dict[str, object]]  # a row for each plot, as a breeder would list it
    ratings: Mapping[tuple[str, datetime], int] = field(default_factory=dict)  # by plot and slot
    earlier: Mapping[str, Genotype] = field(default_factory=dict)  # by plot, for the weeks before
