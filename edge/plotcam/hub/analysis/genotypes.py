"""Ranking genotypes within treatment, from any trait that is measured by plot and day."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from plotcam.hub.analysis.traits import percentile
from plotcam.hub.db.plots import Plot
from plotcam.hub.trial.layout import natural_key

MIN_SHARE_OF_PLOTS = 1 / 2  # that must have a value, for a day to count
MIN_SHARE_OF_DAYS = 1 / 3  # on which it must have a value, for a plot to count
MIN_HERITABILITY = 0.01

# From the finest to none: the first that leaves something to measure error with is used.
_BLOCKINGS = (("site", "rep", "block"), ("site", "rep"), ("site",))


class Observation(NamedTuple):
    plot: str
    day: str
    value: float
    stress: float  # what is held against `min_stress`, to decide whether its day counts


@dataclass(frozen=True)
class GenotypeRank:
    rank: int | None  # 1 is the least affected
    genotype: str
    estimate: float | None
    low: float | None
    high: float | None
    plots: int
    raw_mean: float


@dataclass(frozen=True)
class TreatmentRanking:
    treatment: str | None
    refusal: str | None  # why its genotypes have only raw means
    days: int
    plots: int
    heritability: float | None
    mean: float | None
    genotypes: list[GenotypeRank]
    caveat: str | None = None  # what of the layout its ranks do not account for


def rank_treatments(
    observations: Iterable[Observation], layout: Sequence[Plot], min_stress: float
) -> list[TreatmentRanking]:
    """A day counts if the worst tenth of a treatment's plots reach `min_stress`."""
    plots = {plot.id: plot for plot in layout if plot.genotype}
    by_treatment: dict[str | None, list[Observation]] = defaultdict(list)
    for observation in observations:
        if plot := plots.get(observation.plot):
            by_treatment[plot.treatment].append(observation)
    return [
        _rank(treatment, by_treatment[treatment], plots, min_stress)
        for treatment in sorted(by_treatment, key=lambda name: natural_key(name or ""))
    ]


def _rank(
    treatment: str | None, observed: list[Observation], plots: dict[str, Plot], min_stress: float
) -> TreatmentRanking:
    shared = _shared_days(observed, plots)
    if not shared:
        return _unranked(treatment, observed, plots, "no day has values from half of the plots")
    stressed = [day for day in shared if percentile([o.stress for o in day], 0.9) >= min_stress]
    if not stressed:
        reason = f"too little stress: on no day did a tenth of the plots reach {min_stress:g}"
        return _unranked(treatment, _of_regular_plots(shared, plots), plots, reason)
    used = _of_regular_plots(stressed, plots)
    return _fitted(_unranked(treatment, used, plots, None), used, plots)


def _shared_days(observed: list[Observation], plots: dict[str, Plot]) -> list[list[Observation]]:
    days: dict[tuple[str | None, str], list[Observation]] = defaultdict(list)
    for observation in observed:
        days[plots[observation.plot].site, observation.day].append(observation)
    sizes = Counter(plots[id].site for id in {observation.plot for observation in observed})
    return [day for (site, _), day in days.items() if len(day) >= MIN_SHARE_OF_PLOTS * sizes[site]]


def _of_regular_plots(days: list[list[Observation]], plots: dict[str, Plot]) -> list[Observation]:
    days_at = Counter(plots[day[0].plot].site for day in days)
    counts = Counter(observation.plot for day in days for observation in day)
    regular = {id for id, n in counts.items() if n >= MIN_SHARE_OF_DAYS * days_at[plots[id].site]}
    return [observation for day in days for observation in day if observation.plot in regular]


def _unranked(
    treatment: str | None, used: list[Observation], plots: dict[str, Plot], refusal: str | None
) -> TreatmentRanking:
    values: dict[str, list[float]] = defaultdict(list)
    for observation in used:
        values[observation.plot].append(observation.value)
    means: dict[str, list[float]] = defaultdict(list)
    for id, plot_values in values.items():
        means[str(plots[id].genotype)].append(fmean(plot_values))
    genotypes = [
        GenotypeRank(None, name, None, None, None, len(means[name]), round(fmean(means[name]), 3))
        for name in sorted(means, key=natural_key)
    ]
    days = len({observation.day for observation in used})
    return TreatmentRanking(treatment, refusal, days, len(values), None, None, genotypes)


def _fitted(
    ranking: TreatmentRanking, used: list[Observation], plots: dict[str, Plot]
) -> TreatmentRanking:
    unreplicated = "too little replication: several genotypes need values from two plots or more"
    if len(ranking.genotypes) < 2:
        return replace(ranking, refusal="fewer than two genotypes have values")
    if ranking.plots == len(ranking.genotypes):
        return replace(ranking, refusal=unreplicated)

    import numpy as np

    from plotcam.hub.analysis import mixed

    units = [plots[id] for id in dict.fromkeys(observation.plot for observation in used)]
    genotypes = mixed.codes([unit.genotype for unit in units])
    for blocking in _BLOCKINGS:
        blocks = mixed.codes(list(map(attrgetter(*blocking), units)))
        if mixed.residual_df(genotypes, blocks) >= mixed.MIN_RESIDUAL_DF:
            break
    else:
        return replace(ranking, refusal=unreplicated)
    values = mixed.plot_values(
        mixed.codes([observation.plot for observation in used]),
        mixed.codes([(plots[observation.plot].site, observation.day) for observation in used]),
        np.array([observation.value for observation in used]),
    )
    fit = mixed.fit_genotypes(values, genotypes, blocks)
    ranking = replace(ranking, heritability=round(fit.heritability, 3), mean=round(fit.mean, 3))
    if fit.heritability < MIN_HERITABILITY:
        return replace(ranking, refusal="genotypes differ no more than their own replicates do")
    names = dict.fromkeys(str(unit.genotype) for unit in units)
    results = zip(fit.estimates.tolist(), fit.margins.tolist(), names, strict=True)
    ranked = _in_order(ranking.genotypes, results)
    return replace(ranking, genotypes=ranked, caveat=_ignored_blocking(units, blocking))


def _ignored_blocking(units: list[Plot], blocking: tuple[str, ...]) -> str | None:
    def groups(*factors: str) -> int:
        return len(set(map(attrgetter(*factors), units)))

    ignored = [f"{f}s" for f in _BLOCKINGS[0] if groups(*blocking, f) > groups(*blocking)]
    if not ignored:
        return None
    result = "only reps are" if groups(*blocking) > groups("site") else "they are not"
    return f"{' and '.join(ignored)} share too few genotypes, so {result} accounted for"


def _in_order(
    unranked: list[GenotypeRank], results: Iterable[tuple[float, float, str]]
) -> list[GenotypeRank]:
    by_name = {entry.genotype: entry for entry in unranked}
    return [
        replace(
            by_name[name],
            rank=rank,
            estimate=round(estimate, 3),
            low=round(estimate - margin, 3),
            high=round(estimate + margin, 3),
        )
        for rank, (estimate, margin, name) in enumerate(sorted(results), 1)
    ]
