"""What the demo's cameras look at."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path

from plotcam.core.images import RGB
from plotcam.core.protocol.slots import Schedule

FIELD = "demo"
SANDHILLS = Schedule(latitude=35.18, longitude=-79.68, timezone="America/New_York")

View = Callable[[datetime], RGB | Path | None]  # None: the camera gives no frame


@dataclass(frozen=True)
class Scene:
    day: date
    summary: str
    views: Mapping[str, View]  # by plot
    layout: list[dict[str, object]]  # a row for each plot, as a breeder would list it
    ratings: Mapping[tuple[str, datetime], int] = field(default_factory=dict)  # by plot and slot
