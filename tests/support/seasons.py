"""A simulated trial whose genotypes differ in each season trait, for tests and benchmarks."""

import random
from datetime import date
from statistics import fmean

from plotcam.core.tables.read import Upload
from plotcam.demo.scene import SANDHILLS, Genotype
from plotcam.demo.season import SimulatedSeason
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.imports.plots import import_layout
from plotcam.hub.trial.location import Place, set_place, set_timezone
from tests.support.trial import FIELD

LAST_DAY = date(2026, 8, 10)


def grow_trial(store, genotypes=8, blocks=3, days=20, *, with_weather=True, seed=0, **options):
    """Return the genotypes by name, and the season. Each trait is drawn by itself."""
    draw = random.Random(seed)
    lowest, highest = Genotype(0.8, 0.9, 3, 0.5, 5), Genotype(1.8, 1.5, 9, 0.95, 14)
    known = {f"G{n + 1}": Genotype(*map(draw.uniform, lowest, highest)) for n in range(genotypes)}
    lines, plots = ["plot,genotype,block,row,column"], {}
    for block in range(1, blocks + 1):
        for column, name in enumerate(draw.sample(list(known), genotypes), 1):
            plot = str(len(plots) + 1)
            plots[plot] = Genotype(*(value * draw.gauss(1, 0.04) for value in known[name]))
            lines.append(f"{plot},{name},{block},{block},{column}")
    import_layout(store, Upload("layout.csv", "\n".join(lines).encode()))
    set_timezone(store, SANDHILLS.timezone)
    options = {"field_name": FIELD, "simulated": False, "seed": seed, **options}
    season = SimulatedSeason(plots, LAST_DAY, days, "m1", **options)
    season.write(store, with_weather=with_weather)
    set_place(store, Place(SANDHILLS.latitude, SANDHILLS.longitude))
    refresh_days(store)
    return known, season


def true_traits(season, genotype):
    """From the simulation's own curve, with no noise, and with none of the hub's code."""
    hours, days = [minute / 60 for minute in range(6 * 60, 20 * 60, 5)], range(season.days)
    curves = [{hour: season.wilt(genotype, day, hour) for hour in hours} for day in days]
    middays = [fmean(wilt for h, wilt in curve.items() if abs(h - 13.3) <= 2) for curve in curves]
    spells = [[hour for hour, wilt in curve.items() if wilt >= 2] for curve in curves]
    onsets = {
        day: spell[0] for day, spell in enumerate(spells) if spell and spell[-1] - spell[0] >= 0.5
    }
    return {
        "wilt_area": sum(middays) - (middays[0] + middays[-1]) / 2,
        "days_to_wilt": min(onsets, default=season.days),
        "recovery_pct": 100 * genotype.recovery,
        "mean_onset_h": fmean(onsets.get(day, 20) for day in days[season.days // 2 :]),
        "vpd_threshold_kpa": genotype.threshold_kpa,
        "vpd_slope": genotype.slope,
        "days_to_closure": genotype.closure_day,
    }
