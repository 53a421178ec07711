"""An invented trial on a hot day, with three cameras that will need a visit."""

import math
import random
from collections.abc import Callable
from datetime import date, datetime, time
from functools import partial

import cv2
import numpy as np

from plotcam.core.images import RGB
from plotcam.demo.scene import SANDHILLS, Genotype, Scene, View
from plotcam.wilt.synthetic import draw_canopy

# The wilt that each genotype is drawn with at the worst hour. The ranking should find this order.
PEAK_WILT = {
    "line-A": 0.8,
    "line-B": 1.5,
    "line-C": 2.1,
    "line-D": 2.7,
    "line-E": 3.3,
    "line-F": 3.9,
}

_DAY = date(2026, 8, 13)
_REPS = 3
_WORST_HOUR = 14.5
_STRESS_WIDTH_H = 4.0
_USUAL_PEAK_VPD_KPA = 3.2
_REP_EFFECT = 0.1
_PLOT_SPREAD = 0.1
_MISHAPS_FROM = datetime.combine(_DAY, time(17, 30), SANDHILLS.zone)
_OTHER_PLANTS = 1000  # added to a seed


def drawn_scene() -> Scene:
    """Randomised complete blocks, one to a row."""
    chance = random.Random(0)
    views: dict[str, View] = {}
    layout: list[dict[str, object]] = []
    earlier: dict[str, Genotype] = {}
    mishaps = {"102": _fogged, "205": _unplugged, "303": _knocked}
    for rep in range(1, _REPS + 1):
        for column, genotype in enumerate(chance.sample(list(PEAK_WILT), len(PEAK_WILT)), 1):
            plot = f"{rep}{column:02}"
            peak = PEAK_WILT[genotype] + _REP_EFFECT * (rep - 2) + chance.gauss(0, _PLOT_SPREAD)
            views[plot] = partial(_view, peak, int(plot), mishaps.get(plot))
            earlier[plot] = _in_earlier_weeks(peak)
            layout.append(
                {"plot": plot, "genotype": genotype, "rep": rep, "row": rep, "column": column}
            )
    summary = (
        f"{len(views)} simulated plots, drawn so that line-A wilts least and line-F most. "
        "In the evening one lens fogs, one cable fails and one camera is knocked. "
        "The three weeks before, with weather and a dry-down, are written straight to the hub."
    )
    return Scene(_DAY, summary, views, layout, earlier=earlier)


def _in_earlier_weeks(peak_wilt: float) -> Genotype:
    """One that reaches about that wilt on a usual day. The more it wilts, the worse all round."""
    threshold_kpa = 2.2 - 0.3 * peak_wilt
    return Genotype(
        threshold_kpa=threshold_kpa,
        slope=peak_wilt / (_USUAL_PEAK_VPD_KPA - threshold_kpa),
        days_of_water=7.5 - peak_wilt,
        recovery=1 - 0.08 * peak_wilt,
        closure_day=5 + peak_wilt,
    )


_Draw = Callable[[int], RGB]  # from the seed of the plants in view


def _view(
    peak: float, seed: int, mishap: Callable[[_Draw, int], RGB | None] | None, at: datetime
) -> RGB | None:
    local = at.astimezone(SANDHILLS.zone)
    from_worst_h = local.hour + local.minute / 60 - _WORST_HOUR
    draw = partial(
        draw_canopy,
        peak * math.exp(-((from_worst_h / _STRESS_WIDTH_H) ** 2)),
        light=min(1, 0.15 + SANDHILLS.sun_elevation_deg(at) / 8),
        moment=int(at.timestamp()),
    )
    return mishap(draw, seed) if mishap and at >= _MISHAPS_FROM else draw(seed)


def _fogged(draw: _Draw, seed: int) -> RGB:
    return np.asarray(cv2.convertScaleAbs(cv2.blur(draw(seed), (7, 7)), alpha=0.35, beta=130))


def _unplugged(_draw: _Draw, _seed: int) -> None:
    return None


def _knocked(draw: _Draw, seed: int) -> RGB:
    return draw(seed + _OTHER_PLANTS)
