"""The statistics of a ranking, on plain arrays: day effects, then a mixed model of genotypes.

This module loads statsmodels, which takes seconds: import it only to fit.
"""

import warnings
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from statsmodels.regression.mixed_linear_model import MixedLM, MixedLMParams

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

MIN_RESIDUAL_DF = 2
CONFIDENCE = 0.95

_RATIO_LIMITS = 1e-6, 1e6  # of genetic to residual variance; beyond them the algebra is singular


class GenotypeFit(NamedTuple):
    """Arrays have a value for each genotype, in the order of their codes."""

    mean: float
    estimates: Floats
    margins: Floats  # half of each interval
    heritability: float


def codes(labels: Sequence[Hashable]) -> Codes:
    """Number the labels from 0, in the order in which they first come."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], dtype=np.intp)


def plot_values(plots: Codes, days: Codes, values: Floats) -> Floats:
    """Each plot's least-squares mean over all days, so that missing a hard day is no advantage."""
    day_effects = np.zeros(days.max() + 1)
    for _ in range(500):
        means = _group_means(plots, values - day_effects[days])
        updated = _group_means(days, values - means[plots])
        change = np.abs(updated - day_effects).max()
        day_effects = updated
        if change < 1e-9:
            break
    return means + float(day_effects.mean())


def residual_df(genotypes: Codes, blocks: Codes) -> int:
    """What is left to measure error with; 0 if blocks and genotypes cannot be told apart."""
    within = _within(genotypes, _indicators(blocks))
    parameters = genotypes.max() + 1 + np.linalg.matrix_rank(within, tol=1e-8)
    return int(len(genotypes) - parameters) if parameters > blocks.max() + 1 else 0


def fit_genotypes(values: Floats, genotypes: Codes, blocks: Codes) -> GenotypeFit:
    """REML with blocks fixed and genotypes random; then BLUPs from Henderson's equations."""
    fixed = _indicators(blocks)
    df = residual_df(genotypes, blocks)
    ratio = _variance_ratio(values, genotypes, fixed, df)
    block_count, count = fixed.shape[1], int(genotypes.max()) + 1

    # The genotypes' own block of the equations is diagonal: absorb it, and invert only the blocks'.
    diagonal = np.bincount(genotypes) + 1 / ratio
    shares = np.zeros((count, block_count))
    np.add.at(shares, (genotypes, blocks), 1)
    absorbed = shares / diagonal[:, None]
    inverse = np.linalg.inv(fixed.T @ fixed - shares.T @ absorbed).astype(np.float64)
    totals = np.bincount(genotypes, values)
    block_effects = inverse @ (fixed.T @ values - absorbed.T @ totals)
    effects = totals / diagonal - absorbed @ block_effects

    errors = values - block_effects[blocks] - effects[genotypes]
    variance = (errors @ errors + effects @ effects / ratio) / (len(values) - block_count)
    weights = fixed.mean(axis=0)
    mean = float(weights @ block_effects)
    prediction_variances = variance * (1 / diagonal + _quadratic(weights - absorbed, inverse))
    spread = _quadratic(absorbed - absorbed.mean(axis=0), inverse)
    half_difference_variance = (1 / diagonal).mean() + spread.sum() / (count - 1)
    return GenotypeFit(
        mean=mean,
        estimates=mean + effects,
        margins=stats.t.ppf((1 + CONFIDENCE) / 2, df) * np.sqrt(prediction_variances),
        heritability=float(np.clip(1 - half_difference_variance / ratio, 0, 1)),  # Cullis's
    )


def _variance_ratio(values: Floats, genotypes: Codes, fixed: Floats, df: int) -> float:
    within, deviations = _within(genotypes, fixed), _within(genotypes, values[:, None])[:, 0]
    errors = deviations - within @ np.linalg.lstsq(within, deviations, rcond=1e-8)[0]
    error_variance = errors @ errors / df
    total_variance = _within(fixed.argmax(axis=1), values[:, None]).var()
    lowest, highest = _RATIO_LIMITS
    if total_variance < 1e-12:
        return lowest
    if error_variance * highest < total_variance:  # replicates agree exactly
        return highest
    start = np.array([[max(total_variance / error_variance - 1, 0.1)]])
    with warnings.catch_warnings(action="ignore"):  # about a variance near 0, which is an answer
        fit = MixedLM(values, fixed, genotypes).fit(
            MixedLMParams.from_components(np.zeros(fixed.shape[1]), start),
            reml=True,
            method="nm",  # the gradient methods stop short, or at 0, when the ratio is extreme
            xtol=1e-3,
        )
    return float(np.clip(fit.cov_re_unscaled[0, 0], lowest, highest))


def _indicators(groups: Codes) -> Floats:
    return np.eye(groups.max() + 1)[groups]


def _group_means(groups: Codes, values: Floats) -> Floats:
    return np.bincount(groups, values) / np.bincount(groups)


def _within(groups: Codes, columns: Floats) -> Floats:
    """Each column less its group's mean."""
    means = np.stack([_group_means(groups, column) for column in columns.T], axis=1)
    return columns - means[groups]


def _quadratic(rows: Floats, matrix: Floats) -> Floats:
    return np.asarray((rows @ matrix * rows).sum(axis=1))
