"""From a treatment's plot-days to its genotypes: first each plot's mean, then the mixed model."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from plotcam.hub.analysis.ranking.mixed_model.design import MIN_ERROR_DF, Design, Term
from plotcam.hub.analysis.ranking.mixed_model.factors import Floats, basis_of, codes, per_plot
from plotcam.hub.analysis.ranking.mixed_model.plot_means import plot_means
from plotcam.hub.analysis.ranking.mixed_model.reml import Equations, Fit, Genotypes, Model
from plotcam.hub.analysis.ranking.results import Observation, Variance
from plotcam.hub.db.plots import Plot

_MIN_LASTING_SHARE = 0.05  # of the error: what is the plot's own, and not its days'
_MOST_SITES_IN_FULL = 2
_COLUMNS_FOR_MANY_SITES = 800


class TrialFit(NamedTuple):
    """Arrays follow `plots`, and `genotypes` follows the order in which those name them."""

    plots: list[Plot]
    values: Floats
    weights: Floats
    trend: Floats | None  # None with no spatial correction
    adjusted: Floats  # less the trend, reps, blocks and covariates
    genotypes: Genotypes
    variances: list[Variance]
    error_df: int
    caveats: list[str]


def fit_trial(
    groups: Sequence[Sequence[Observation]], layout: Mapping[str, Plot], covariates: Sequence[str]
) -> TrialFit | None:
    """Each group's plots are linked by shared days. None if nothing is left to measure error by."""
    members = [[layout[id] for id in dict.fromkeys(o.plot for o in group)] for group in groups]
    plots = [plot for group in members for plot in group]
    design = Design(plots, [n for n, group in enumerate(members) for _ in group], covariates)
    if design.error_df < MIN_ERROR_DF:
        return None
    values, day_variances = map(np.concatenate, zip(*map(_plot_means, groups), strict=True))
    blocks, trend = design.block_terms(), design.trend_terms()
    weights = np.ones(len(plots))
    model = Model(values, weights, design.genotypes, design.fixed, [])
    if len(sites := dict.fromkeys(term.site for term in trend)) > _MOST_SITES_IN_FULL:
        most = math.ceil(_COLUMNS_FOR_MANY_SITES / len(sites))
        trend = [_as_one([t for t in trend if t.site == site], model, most) for site in sites]
    terms = [*blocks, *trend]
    model = model._replace(terms=[term.over(len(plots)) for term in terms])
    fit = (equations := Equations(model)).fit()

    # A plot with few days says less. By how much depends on the error, which is known only now.
    lasting = fit.error_variance - day_variances.mean()
    variances = max(lasting, _MIN_LASTING_SHARE * fit.error_variance) + day_variances
    if variances.max() > 1.01 * variances.min():
        weights = variances.mean() / variances
        fit = (equations := Equations(model._replace(weights=weights))).fit(fit.ratios)

    field = sum(fit.term_parts, fit.fixed_part)
    surface = sum(fit.term_parts[len(blocks) :], np.zeros(len(plots)))
    return TrialFit(
        plots=plots,
        values=values,
        weights=weights,
        trend=surface - surface.mean() if trend else None,
        adjusted=values - (field - field.mean()),
        genotypes=equations.genotypes(fit),
        variances=list(_variances(fit, terms, len(plots) - design.fixed.shape[1])),
        error_df=design.error_df,
        caveats=design.caveats,
    )


def _as_one(terms: Sequence[Term], model: Model, most_columns: int) -> Term:
    """A site's trend: its terms are weighed by a fit of that site alone, and the chief shapes kept.

    With every term of every site, the time of a fit would grow as the cube of their number.
    """
    rows = terms[0].rows
    genotypes, fixed = codes(model.genotypes[rows].tolist()), basis_of(model.fixed[rows])
    columns = [term.columns for term in terms]
    fit = Equations(Model(model.values[rows], model.weights[rows], genotypes, fixed, columns)).fit()
    weighed = np.hstack([own * np.sqrt(r) for own, r in zip(columns, fit.ratios[1:], strict=True)])
    shapes, sizes, _ = np.linalg.svd(weighed, full_matrices=False)
    return Term("trend", terms[0].site, rows, per_plot((shapes * sizes)[:, :most_columns]))


def _plot_means(group: Sequence[Observation]) -> tuple[Floats, Floats]:
    return plot_means(
        plots=codes([one.plot for one in group]),
        days=codes([one.day for one in group]),
        values=np.array([one.value for one in group]),
        weights=np.array([one.weight for one in group]),
    )


def _variances(fit: Fit, terms: Sequence[Term], df: int) -> Iterator[Variance]:
    names = [("genotype", None), *((term.name, term.site) for term in terms)]
    for name, ratio, dimension in zip(names, fit.ratios, fit.dimensions, strict=True):
        yield Variance(
            *name, round(float(ratio * fit.error_variance), 5), round(float(dimension), 1)
        )
    error_dimension = float(df - fit.dimensions.sum())
    yield Variance("error", None, round(float(fit.error_variance), 5), round(error_dimension, 1))
