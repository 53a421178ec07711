"""Field trials for the mixed model: simulated ones with a known truth, and published ones."""

import csv
from dataclasses import replace

import numpy as np

from plotcam.core.tables.read import read_table
from plotcam.hub.analysis.ranking.genotypes import rank_treatments
from plotcam.hub.analysis.ranking.results import Measure, Observation
from plotcam.hub.db.plots import Plot

_NEBRASKA_COLUMNS = {
    name: [name.lower()] for name in ("ENV", "STRAIN", "REP", "BLOCK", "ROW", "RANGE", "SCORE")
}


def simulated_field(seed, genotypes, reps, *, trend=0.0, genetic=0.4, days=1, lost_share=0.0):
    """Plots, observations, and each genotype's true mean over this field and these days.

    Reps are randomised, and lie one behind another. `trend` is the SD of a smooth random surface.
    """
    draw = np.random.default_rng(seed)
    width = max(
        w for w in range(1, genotypes + 1) if genotypes % w == 0 and w * w <= genotypes * reps * 2
    )
    rows, columns = np.divmod(np.arange(genotypes * reps), width)
    which = np.concatenate([draw.permutation(genotypes) for _ in range(reps)])
    rep = np.arange(reps).repeat(genotypes)
    waves = draw.normal(0, 3 / max(rows.max(), columns.max()), (2, 20))
    surface = np.cos(np.c_[rows, columns] @ waves + draw.uniform(0, 2 * np.pi, 20)).sum(axis=1)
    field = trend * surface / surface.std() + draw.normal(0, 0.2, reps)[rep]
    effects, weather = draw.normal(0, genetic, genotypes), draw.normal(0, 0.3, days)
    levels = effects[which] + field + draw.normal(0, 0.3, len(which))
    plots = [
        Plot(str(n), f"G{which[n]}", rep=str(rep[n]), row=int(rows[n]), column=int(columns[n]))
        for n in range(len(which))
    ]
    shares_lost = draw.uniform(0, 2 * lost_share, len(plots))
    observations = [
        Observation(plot.id, str(day), level + effect + draw.normal(0, 0.4 * (days > 1)))
        for plot, level, lost in zip(plots, levels, shares_lost, strict=True)
        for day, effect in enumerate(weather)
        if draw.random() >= lost
    ]
    truth = effects + field.mean() + weather.mean()
    return plots, observations, {f"G{n}": value for n, value in enumerate(truth)}


def simulated_sites(seed, sites, genotypes, reps, **options):
    """The same, for the same genotypes in several fields."""
    effects = np.random.default_rng([seed, sites]).normal(0, 0.4, genotypes)
    plots, observations, means = [], [], []
    for site in range(sites):
        own, observed, truth = simulated_field([seed, site], genotypes, reps, genetic=0, **options)
        means.append(truth["G0"])
        for plot, one in zip(own, observed, strict=True):
            plots.append(replace(plot, id=f"{site}-{plot.id}", site=str(site)))
            value = one.value + effects[int(plot.genotype[1:])]
            observations.append(Observation(plots[-1].id, one.day, value))
    return plots, observations, {f"G{n}": one + np.mean(means) for n, one in enumerate(effects)}


def ranked(plots, observations, *covariates):
    [ranking] = rank_treatments(observations, plots, Measure(), covariates).treatments
    return ranking


def estimates_of(ranking):
    return {one.genotype: one.estimate for one in ranking.genotypes if one.rank}


def correlation(one, other):
    """Of two dictionaries, over the keys that they share."""
    return np.corrcoef([(one[key], other[key]) for key in one.keys() & other.keys()], rowvar=False)[
        0, 1
    ]


def coverage(trials, *design, simulate=simulated_field, **options):
    """The share of intervals that hold the truth, among the trials that were ranked."""
    hits = []
    for seed in range(trials):
        *trial, truth = simulate(seed, *design, **options)
        hits += [g.low <= truth[g.genotype] <= g.high for g in ranked(*trial).genotypes if g.rank]
    return np.mean(hits)


def agridat_trial(path):
    rows = list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))
    plots = [
        Plot(
            str(n),
            r["gen"],
            rep=r.get("rep"),
            block=r.get("block"),
            row=int(r["row"]),
            column=int(r["col"]),
        )
        for n, r in enumerate(rows)
    ]
    return plots, [Observation(str(n), "", float(row["yield"])) for n, row in enumerate(rows)]


def nebraska_site(data, site):
    table = read_table(data / "trials/nebraska-idc.xlsx", _NEBRASKA_COLUMNS, ["ENV"])
    rows = [{name: record.text(name) for name in _NEBRASKA_COLUMNS} for record in table]
    rows = [row for row in rows if row["ENV"] == site and row["SCORE"]]
    plots = [
        Plot(
            str(n),
            r["STRAIN"],
            None,
            site,
            r["REP"],
            r["BLOCK"],
            int(r["ROW"]),
            int(r["RANGE"]),
        )
        for n, r in enumerate(rows)
    ]
    return plots, [Observation(str(n), "", float(row["SCORE"])) for n, row in enumerate(rows)]


def spats_reference(data, trial, site=None):
    """Its BLUPs by genotype, and its heritability."""
    rows = csv.DictReader((data / "trials/spats-reference.csv").read_text().splitlines())
    rows = [row for row in rows if row["trial"] == trial and site in (None, row["site"])]
    return {row["genotype"]: float(row["blup"]) for row in rows}, float(rows[0]["heritability"])
