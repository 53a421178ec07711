"""What a weather station says, and the values that weather can take."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from plotcam.core.protocol.reading import Instant

# Each quantity's lowest and highest value: a little past the records, and short of the numbers
# that broken sensors write, such as -99 and 999.
POSSIBLE: dict[str, tuple[float, float]] = {
    "air_c": (-60, 60),
    "rh_pct": (0, 100),
    "vpd_kpa": (0, 15),
    "wind_m_s": (0, 75),
    "rain_mm": (0, 600),
    "gust_m_s": (0, 95),
    "solar_w_m2": (-30, 1800),  # pyranometers read a little below zero at night
    "soil_water_m3_m3": (0, 1),
}


class Weather(Struct, frozen=True, kw_only=True):
    """Station to hub. It needs only its time, and whatever the station measures."""

    v: Literal[1] = 1
    time: Instant
    air_c: float | None = None
    rh_pct: float | None = None
    vpd_kpa: float | None = None
    wind_m_s: float | None = None
    gust_m_s: float | None = None
    rain_mm: float | None = None
    solar_w_m2: float | None = None
    soil_water_m3_m3: float | None = None
    rain_period_s: Annotated[int, Meta(ge=1, le=86_400)] | None = None  # it ends at `time`

    def values(self) -> dict[str, float]:
        return {name: value for name in POSSIBLE if (value := getattr(self, name)) is not None}
