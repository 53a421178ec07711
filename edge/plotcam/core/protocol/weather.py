"""What a weather station says, and the values that weather can take."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from plotcam.core.protocol.reading import Instant


class Measurements(Struct, frozen=True, kw_only=True):
    """Each quantity, with its lowest and highest possible value.

    Those are a little past the records, and short of the numbers that broken sensors write, such
    as -99 and 999. Decoding does not enforce them, so that one bad sensor costs only its own value.
    """

    air_c: Annotated[float | None, (-60, 60)] = None
    rh_pct: Annotated[float | None, (0, 100)] = None
    vpd_kpa: Annotated[float | None, (0, 15)] = None
    wind_m_s: Annotated[float | None, (0, 75)] = None
    rain_mm: Annotated[float | None, (0, 600)] = None
    gust_m_s: Annotated[float | None, (0, 95)] = None
    solar_w_m2: Annotated[float | None, (-30, 1800)] = None  # a little below zero at night
    soil_water_m3_m3: Annotated[float | None, (0, 1)] = None

    def values(self) -> dict[str, float]:
        return {name: value for name in POSSIBLE if (value := getattr(self, name)) is not None}


POSSIBLE: dict[str, tuple[float, float]] = {
    name: get_args(hint)[1] for name, hint in Measurements.__annotations__.items()
}


class Weather(Measurements, frozen=True, kw_only=True):
    """Station to hub. It needs only its time, and whatever the station measures."""

    v: Literal[1] = 1
    time: Instant
    rain_period_s: Annotated[int, Meta(ge=1, le=86_400)] | None = None  # it ends at `time`
