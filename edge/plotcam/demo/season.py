"""An invented dry-down with known genotypes, written straight to a hub with no frame drawn.

Wilt is `dryness x slope x (VPD - threshold)`, or what is left of yesterday's if that is more. The
season traits assume that shape, so finding it again shows that they are computed rightly. It does
not show that real plants behave so.
"""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property

from msgspec.structs import replace

from plotcam.core.protocol.reading import ClockState, Reading
from plotcam.core.quality import OK
from plotcam.core.scales import WORST_WILT
from plotcam.demo.scene import FIELD, SANDHILLS, Genotype
from plotcam.hub.db.events import EventKind, add_event
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.store import Store
from plotcam.hub.db.weather import WeatherRow
from plotcam.hub.trial.weather import record_weather, saturation_kpa

_WEATHER_STEP_S = 1800
_NOON_HOUR = 13.3  # by the clock
_DRIEST_HOUR = 14.5
_DRYING_HOURS = 4.5
_NIGHT_VPD_KPA = 0.3
_STORM_HOURS = (15.0, 16.5)
_STORM_WILT = 2.2
_DAYS_TO_DRY = 2  # from a plot's last day of ease to full stress
_CLOSING_DAYS = 3
_HALF_COVER_BEFORE_DAYS = _CLOSING_DAYS * math.log(80 / (96 - 80))


@dataclass
class SimulatedSeason:
    plots: Mapping[str, Genotype]
    last_day: date
    days: int
    model: str
    watered_days: Sequence[int] = (0,)  # like the storms, counted from the first
    storm_days: Sequence[int] = ()
    slots_apart: int = 1
    noise: float = 0.25  # of one frame's score
    lost_share: float = 0  # of whole plot-days, and again of single frames
    field_name: str = FIELD
    simulated: bool = True
    seed: int = 0

    def write(self, store: Store, *, with_weather: bool = True) -> None:
        if with_weather:
            record_weather(store, list(self.weather()))
        for number in self.watered_days:
            at = self._at(number, 5)
            details = {"plot": None, "treatment": None}
            add_event(store, EventKind.IRRIGATION, at, None, amount_mm=25, note="", **details)
        record_readings(store, self.readings())

    def weather(self) -> Iterator[WeatherRow]:
        """It goes on for a day longer than the readings."""
        for number in range(self.days + 1):
            for step in range(86_400 // _WEATHER_STEP_S):
                hour = step * _WEATHER_STEP_S / 3600
                vpd_kpa, is_stormy = self._vpd_kpa(number, hour), self._is_stormy(number, hour)
                air_c = round(21 + 4.2 * vpd_kpa, 1)
                values = {
                    "air_c": air_c,
                    "rh_pct": round(100 * (1 - vpd_kpa / saturation_kpa(air_c)), 1),
                    "wind_m_s": 11.0 if is_stormy else round(1 + vpd_kpa / 2, 1),
                    "rain_mm": 0.6 if is_stormy else 0.0,
                }
                row = WeatherRow.of(self._at(number, hour), values)
                yield replace(row, rain_from=row.at - _WEATHER_STEP_S, rain_until=row.at)

    def readings(self) -> Iterator[Reading]:
        chance, seq = random.Random(self.seed), 0
        for number in range(self.days):
            fogged = {plot for plot in self.plots if chance.random() < self.lost_share}
            for slot in list(SANDHILLS.on(self.day(number)))[:: self.slots_apart]:
                seq += 1
                local = slot.astimezone(SANDHILLS.zone)
                hour = local.hour + local.minute / 60
                bent = _STORM_WILT * self._is_stormy(number, hour)
                for camera, (plot, genotype) in enumerate(self.plots.items(), 1):
                    wilt = self.wilt(genotype, number, hour)
                    wilt += bent + chance.gauss(0, self.noise)
                    is_lost = plot in fogged or chance.random() < self.lost_share
                    cover_pct = _cover_pct(genotype, number) + chance.gauss(0, 1)
                    yield self._reading(
                        camera, plot, seq, slot, None if is_lost else wilt, cover_pct
                    )

    def day(self, number: int) -> date:
        return self.last_day - timedelta(days=self.days - 1 - number)

    def wilt(self, genotype: Genotype, number: int, hour: float) -> float:
        """With no noise and no storm."""
        wilt = self._demand(genotype, number, hour)
        if number and number not in self.watered_days:
            yesterday = self._demand(genotype, number - 1, _NOON_HOUR)
            wilt = max(wilt, min(yesterday, WORST_WILT) * (1 - genotype.recovery))
        return min(wilt, WORST_WILT)

    def _demand(self, genotype: Genotype, number: int, hour: float) -> float:
        dry_days = number - max((day for day in self.watered_days if day <= number), default=0)
        dryness = min(max((dry_days - genotype.days_of_water) / _DAYS_TO_DRY, 0), 1)
        return (
            dryness * genotype.slope * max(self._vpd_kpa(number, hour) - genotype.threshold_kpa, 0)
        )

    def _vpd_kpa(self, number: int, hour: float) -> float:
        drying = math.exp(-(((hour - _DRIEST_HOUR) / _DRYING_HOURS) ** 2))
        return _NIGHT_VPD_KPA + (self._peaks_kpa[number] - _NIGHT_VPD_KPA) * drying

    @cached_property
    def _peaks_kpa(self) -> list[float]:
        chance = random.Random(f"weather {self.seed}")
        return [chance.uniform(2.7, 3.7) for _ in range(self.days + 1)]

    def _is_stormy(self, number: int, hour: float) -> bool:
        return number in self.storm_days and _STORM_HOURS[0] <= hour <= _STORM_HOURS[1]

    def _at(self, number: int, hour: float) -> datetime:
        return datetime.combine(self.day(number), time(), SANDHILLS.zone) + timedelta(hours=hour)

    def _reading(
        self, camera: int, plot: str, seq: int, slot: datetime, wilt: float | None, cover_pct: float
    ) -> Reading:
        score = None if wilt is None else round(min(max(wilt, 0), WORST_WILT), 2)
        return Reading(
            field=self.field_name,
            camera=f"cam-{camera:02}",
            plot=plot,
            stream="invented",
            seq=seq,
            capture=f"invented-{seq}",
            slot=slot,
            taken_at=slot,
            clock=ClockState.SYNCED,
            quality="fogged" if score is None else OK,
            wilt=score,
            rating=None if score is None else round(score),
            cover_pct=None if score is None else round(min(max(cover_pct, 0), 100), 1),
            model=self.model,
            simulated=self.simulated,
        )


def _cover_pct(genotype: Genotype, number: int) -> float:
    days_past_half = number - genotype.closure_day + _HALF_COVER_BEFORE_DAYS
    return 96 / (1 + math.exp(-days_past_half / _CLOSING_DAYS))
