"""What the hub knows of a plot now."""

import datetime as dt
from typing import Literal

from msgspec import Struct


class DayState(Struct, frozen=True, kw_only=True):
    """A day's traits so far. Each is None until the frames can carry it."""

    date: dt.date
    midday_mean: float | None
    p90: float | None
    hours_wilted: float | None
    onset: dt.datetime | None
    morning_mean: float | None
    recovery: float | None
    cover_pct: float | None
    midday_vpd_kpa: float | None
    days_since_water: int | None


class PlotState(Struct, frozen=True, kw_only=True):
    """Hub to anyone, retained. The plot is after assignments."""

    v: Literal[1] = 1
    field: str
    plot: str
    genotype: str | None
    treatment: str | None
    at: dt.datetime | None = None  # the last slot whose score counts
    wilt: float | None = None
    model: str | None = None
    simulated: bool = False
    day: DayState | None = None  # of that slot
    day_before: DayState | None = None
