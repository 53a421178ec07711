"""Ranking genotypes within treatment, on any trait that is measured by plot, or by plot and day."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import hypot
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from plotcam.core.tables.values import is_blank
from plotcam.hub.analysis.ranking.links import linked_groups
from plotcam.hub.analysis.ranking.results import (
    Contrast,
    GenotypeRank,
    Measure,
    Observation,
    Omission,
    PlotValue,
    TreatmentRanking,
)
from plotcam.hub.analysis.traits import percentile
from plotcam.hub.db.plots import Plot
from plotcam.hub.trial.layout import natural_key

if TYPE_CHECKING:
    from plotcam.hub.analysis.ranking.mixed_model.fit import TrialFit

MIN_HERITABILITY = 0.01
# With less, a heritability of 0.9 is often chance.
MIN_ERROR_DF_FOR_HERITABILITY = 8
MIN_GENOTYPES_FOR_HERITABILITY = 5
MIN_DAY_WEIGHT = 0.01

_ByPlot = dict[str, list[float]]


class Ranked(NamedTuple):
    treatments: list[TreatmentRanking]
    contrasts: list[Contrast]
    omissions: list[Omission]  # of the observations


class _Estimate(NamedTuple):
    value: float
    margin: float


def rank_treatments(
    observations: Iterable[Observation],
    layout: Sequence[Plot],
    measure: Measure,
    covariates: Sequence[str] = (),
) -> Ranked:
    """Every observation is either used, or among the omissions. `covariates` name `Plot.extras`."""
    plots = {plot.id: plot for plot in layout}
    lacks = {plot.id: _lack(plot, covariates) for plot in layout}
    omissions = []
    by_treatment: dict[str | None, list[Observation]] = defaultdict(list)
    for one in observations:
        if reason := lacks.get(one.plot, "the plot is not in the layout"):
            omissions.append(Omission(one.plot, one.day, reason))
        else:
            by_treatment[plots[one.plot].treatment].append(one)
    treatments = [
        _Treatment(name, by_treatment[name], plots, measure, covariates)
        for name in sorted(by_treatment, key=lambda name: natural_key(name or ""))
    ]
    rankings = [treatment.ranking() for treatment in treatments]
    omissions += [omission for treatment in treatments for omission in treatment.omissions]
    return Ranked(rankings, _contrasts(treatments, measure), omissions)


def _lack(plot: Plot, covariates: Sequence[str]) -> str | None:
    lacking = [name for name in covariates if is_blank(plot.extras.get(name, ""))]
    if lacking or not plot.genotype:
        return f"the layout gives no {lacking[0] if plot.genotype else 'genotype'}"
    return None


@dataclass
class _Treatment:
    name: str | None
    observed: list[Observation]
    plots: dict[str, Plot]
    measure: Measure
    covariates: Sequence[str]
    omissions: list[Omission] = field(default_factory=list)
    estimates: dict[str, _Estimate] = field(default_factory=dict)  # even if they are not ranked

    def ranking(self) -> TreatmentRanking:
        groups, omissions = linked_groups(self.observed, self.plots)
        used, unused = _parted(self.observed, omissions)
        values = _values_by_plot(used)
        fit = self._fit(groups, values.keys())
        if refusal := self._refusal(used, fit):
            return self._raw(self.observed, _values_by_plot(self.observed), refusal)
        assert fit
        self.omissions = omissions
        ranking = self._raw(used, values, None)
        has_heritability = (
            fit.error_df >= MIN_ERROR_DF_FOR_HERITABILITY
            and len(self.estimates) >= MIN_GENOTYPES_FOR_HERITABILITY
        )
        return replace(
            ranking,
            genotypes=[*self._in_order(ranking.genotypes), *self._unlinked(unused)],
            heritability=round(fit.genotypes.heritability, 3) if has_heritability else None,
            mean=round(fit.genotypes.mean, 3),
            is_spatial=fit.trend is not None,
            caveat="; ".join(fit.caveats) or None,
            variances=fit.variances,
            plot_values=_plot_values(fit, values),
        )

    def _unlinked(self, unused: list[Observation]) -> list[GenotypeRank]:
        """The genotypes that have values, but none that the fit could use."""
        own = [one for one in unused if self.plots[one.plot].genotype not in self.estimates]
        return self._raw_means(_values_by_plot(own))

    def _fit(self, groups: list[list[Observation]], ids: Collection[str]) -> "TrialFit | None":
        if not 1 < len({self.plots[id].genotype for id in ids}) < len(ids):
            return None
        from plotcam.hub.analysis.ranking.mixed_model.fit import fit_trial

        fit = fit_trial([self._weighted(group) for group in groups], self.plots, self.covariates)
        if fit:
            names = dict.fromkeys(str(plot.genotype) for plot in fit.plots)
            values, margins = fit.genotypes.estimates.tolist(), fit.genotypes.margins.tolist()
            self.estimates = dict(zip(names, map(_Estimate, values, margins), strict=True))
        return fit

    def _weighted(self, group: list[Observation]) -> list[Observation]:
        """A calm day shows little of how lines differ, so it counts for little."""
        no_stress = self.measure.no_stress
        enough = self.measure.min_stress - no_stress
        stresses: dict[str, list[float]] = defaultdict(list)
        for one in group:
            stresses[one.day].append(one.stress - no_stress)
        calm = {
            day: max((max(stress, 0) / enough) ** 2, MIN_DAY_WEIGHT)
            for day, values in stresses.items()
            if enough and (stress := percentile(values, 0.9)) < enough
        }
        return [
            structs.replace(o, weight=o.weight * calm[o.day]) if o.day in calm else o for o in group
        ]

    def _refusal(self, used: list[Observation], fit: "TrialFit | None") -> str | None:
        if not self._shows_stress(self.observed):
            return f"too little stress: no plot reached {self.measure.min_stress:g}"
        first = self.plots[self.observed[0].plot].genotype
        if all(self.plots[one.plot].genotype == first for one in self.observed):
            return "fewer than two genotypes have values"
        if not used:
            return "no two plots have values on the same day"
        if fit is None:
            purpose = f" to correct for {' and '.join(self.covariates)}" if self.covariates else ""
            return (
                f"too little replication{purpose}: several genotypes need two plots or more, "
                "with values on days that other plots share"
            )
        if not self._shows_stress(used):
            return "the plots that were stressed share no day with the rest of the trial"
        if fit.genotypes.heritability < MIN_HERITABILITY:
            return "genotypes differ no more than their own replicates do"
        return None

    def _shows_stress(self, observations: list[Observation]) -> bool:
        return any(one.stress >= self.measure.min_stress for one in observations)

    def _raw(
        self, used: list[Observation], values: _ByPlot, refusal: str | None
    ) -> TreatmentRanking:
        days, genotypes = len({one.day for one in used}), self._raw_means(values)
        return TreatmentRanking(self.name, refusal, days, len(values), len(used), genotypes)

    def _raw_means(self, values: _ByPlot) -> list[GenotypeRank]:
        """The best first."""
        by_genotype: dict[str, list[str]] = defaultdict(list)
        for id in values:
            by_genotype[str(self.plots[id].genotype)].append(id)
        genotypes = [
            GenotypeRank(
                genotype=name,
                plots=len(ids),
                raw_mean=round(fmean([fmean(values[id]) for id in ids]), 3),
                check=any(self.plots[id].is_check for id in ids),
                plot_days=sum(len(values[id]) for id in ids),
            )
            for name, ids in by_genotype.items()
        ]
        genotypes.sort(key=lambda one: (self._badness(one.raw_mean), natural_key(one.genotype)))
        return genotypes

    def _in_order(self, genotypes: list[GenotypeRank]) -> list[GenotypeRank]:
        def on_scale(value: float) -> float:
            return round(float(min(max(value, self.measure.lowest), self.measure.highest)), 3)

        entries = []
        for one in genotypes:
            value, margin = self.estimates[one.genotype]
            low, high = on_scale(value - margin), on_scale(value + margin)
            entries.append(replace(one, estimate=on_scale(value), low=low, high=high))
        entries.sort(key=lambda one: (self._badness(one.estimate), natural_key(one.genotype)))
        order = [self._badness(one.estimate) for one in entries]
        return [
            replace(one, rank=bisect_left(order, badness) + 1)
            for one, badness in zip(entries, order, strict=True)
        ]

    def _badness(self, value: float | None) -> float:
        return (value or 0) * (1 if self.measure.is_lower_better else -1)


def _parted(
    observed: list[Observation], omissions: list[Omission]
) -> tuple[list[Observation], list[Observation]]:
    """Those that are used, and those that are omitted."""
    if not (omitted := {(one.plot, one.day) for one in omissions}):
        return observed, []
    used = [one for one in observed if (one.plot, one.day) not in omitted]
    return used, [one for one in observed if (one.plot, one.day) in omitted]


def _values_by_plot(observations: list[Observation]) -> _ByPlot:
    values: _ByPlot = defaultdict(list)
    for one in observations:
        values[one.plot].append(one.value)
    return values


def _plot_values(fit: "TrialFit", values: _ByPlot) -> list[PlotValue]:
    return [
        PlotValue(
            plot=plot.id,
            value=round(float(fit.values[n]), 3),
            trend=None if fit.trend is None else round(float(fit.trend[n]), 3),
            adjusted=round(float(fit.adjusted[n]), 3),
            weight=round(float(fit.weights[n]), 3),
            days=len(values[plot.id]),
        )
        for n, plot in enumerate(fit.plots)
    ]


def _contrasts(treatments: list[_Treatment], measure: Measure) -> list[Contrast]:
    """Of exactly two treatments, the best genotype first."""
    named = [one for one in treatments if one.name]
    if len(named) != 2 or not all(one.estimates for one in named):
        return []
    sign = 1 if measure.is_lower_better else -1
    mild, harsh = sorted(
        named, key=lambda one: sign * fmean(e.value for e in one.estimates.values())
    )
    contrasts = []
    for genotype in sorted(harsh.estimates.keys() & mild.estimates.keys(), key=natural_key):
        one, other = harsh.estimates[genotype], mild.estimates[genotype]
        difference, margin = one.value - other.value, hypot(one.margin, other.margin)
        ends = (round(difference + side * margin, 3) for side in (0, -1, 1))
        contrasts.append(Contrast(genotype, str(harsh.name), str(mild.name), *ends))
    return sorted(contrasts, key=lambda one: sign * one.contrast)
