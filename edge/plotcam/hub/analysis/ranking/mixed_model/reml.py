"""One mixed model for every ranking, fitted by REML.

    values = fixed effects + genotype + other random terms + error

Each random term is a matrix whose columns have independent effects of one variance. Variances are
handled as ratios to the error's, and found by Newton steps on the average information (Gilmour,
Thompson and Cullis 1995).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cholesky, lapack, solve_triangular
from scipy.special import stdtrit

from plotcam.hub.analysis.ranking.mixed_model.factors import Codes, Floats, group_sums

CONFIDENCE = 0.95

_LOWEST_RATIO, _HIGHEST_RATIO = 1e-6, 1e7  # beyond them the algebra is singular
_MAX_STEPS = 100
_NEGLIGIBLE_GAIN = 1e-3  # in log likelihood
_LEAST_SQUARES = 1e-12  # stands for a sum of squares of zero


class Model(NamedTuple):
    values: Floats
    weights: Floats  # inverse to each value's error variance
    genotypes: Codes
    fixed: Floats  # of full rank, and spanning the mean
    terms: Sequence[Floats]


class Fit(NamedTuple):
    """`ratios` and `dimensions` are of the genotypes first, and then of each term."""

    error_variance: float
    ratios: Floats
    dimensions: Floats  # effective: how many free parameters each one used
    fixed_part: Floats  # of each value
    term_parts: list[Floats]  # likewise


class Genotypes(NamedTuple):
    """Arrays have a value for each genotype, in the order of their codes."""

    mean: float
    estimates: Floats
    margins: Floats  # half of each interval
    heritability: float


class _Solution(NamedTuple):
    ratios: Floats
    log_likelihood: float
    squares: float  # the penalised sum of squared errors
    root: Floats  # Cholesky's, of the equations with the genotypes absorbed
    diagonal: Floats  # the genotypes' own part of the equations
    effects: Floats  # of the columns
    genotype_effects: Floats


class Equations:
    """Henderson's mixed model equations.

    The genotypes' part of them is diagonal, so it is absorbed, and thousands of lines cost little.
    """

    def __init__(self, model: Model) -> None:
        self._model, self._mean = model, float(model.values.mean())
        self._values = model.values - self._mean
        self._columns = np.hstack([model.fixed, *model.terms])
        self._sizes = np.array([term.shape[1] for term in model.terms], dtype=np.intp)
        edges = model.fixed.shape[1] + np.r_[0, self._sizes.cumsum()]
        self._slices = list(map(slice, edges, edges[1:]))
        self._df = len(model.values) - model.fixed.shape[1]
        scaled = self._columns * np.sqrt(model.weights)[:, None]
        self._products = scaled.T @ scaled
        self._shares = group_sums(model.genotypes, self._columns * model.weights[:, None])
        self._replication = np.bincount(model.genotypes, model.weights)

    def fit(self, start: Floats | None = None) -> Fit:
        start = np.r_[1.0, np.full(len(self._sizes), 0.1)] if start is None else start
        best = self._solve(start)
        for _ in range(_MAX_STEPS):
            dimensions = self._dimensions(best)
            if (better := self._improved(best, dimensions)) is None:
                break
            best = better
        fixed = slice(self._model.fixed.shape[1])
        fixed_part, *parts = (self._columns[:, s] @ best.effects[s] for s in (fixed, *self._slices))
        return Fit(best.squares / self._df, best.ratios, dimensions, fixed_part + self._mean, parts)

    def genotypes(self, fit: Fit) -> Genotypes:
        """BLUPs about the field's mean, with intervals that allow for an uncertain heritability.

        A small trial may put the genetic variance far too low, and the usual interval then shrinks
        with it. So the squared error is averaged over every heritability, by its likelihood.
        With all else absorbed, one eigendecomposition gives the answer for each of them.
        """
        root = cholesky(self._penalised(fit.ratios), lower=True, check_finite=False)
        by_column, by_genotype, total = self._right_sides(self._values[:, None])
        shares = solve_triangular(root, self._shares.T, lower=True)
        data = solve_triangular(root, by_column[:, 0], lower=True)
        average = solve_triangular(root, self._columns.mean(axis=0), lower=True)
        knowledge, axes = np.linalg.eigh(np.diag(self._replication) - shares.T @ shares)
        knowledge = knowledge.clip(0)
        evidence = axes.T @ (by_genotype[:, 0] - shares.T @ data)
        pull_on_mean = axes.T @ (shares.T @ average)
        loadings = axes - pull_on_mean

        # The first is the fitted ratio, and the rest are evenly spread in their logarithm.
        spread = np.geomspace(1e-4, 1e4 * max(fit.ratios[0], 1), 400)
        ratios = np.r_[fit.ratios[0], spread][:, None]
        variances = 1 / (knowledge + 1 / ratios)
        squares = (total[0, 0] - data @ data - variances @ evidence**2).clip(_LEAST_SQUARES)
        mean = self._mean + average @ data
        estimates = mean + (variances * evidence) @ loadings.T
        errors = (squares / self._df)[:, None] * (average @ average + variances @ loadings.T**2)

        heritabilities = 1 / (1 + 1 / (spread * self._replication.mean()))
        log_chances = np.log(heritabilities * (1 - heritabilities))  # all are as likely at first
        log_chances -= (np.log1p(ratios * knowledge).sum(1) + self._df * np.log(squares))[1:] / 2
        chances = np.exp(log_chances - log_chances.max())
        squared_error = np.average((errors + (estimates - estimates[0]) ** 2)[1:], 0, chances)
        # Each other variance that was fitted to these same values adds to the error, and makes it
        # look smaller by about as much again (Prasad and Rao 1990).
        df = max(self._df - fit.dimensions.sum(), 1)
        squared_error *= 1 + 2 * fit.dimensions[1:].clip(max=1).sum() / df
        return Genotypes(
            mean=float(mean - pull_on_mean @ (variances[0] * evidence)),
            estimates=estimates[0],
            margins=stdtrit(df, (1 + CONFIDENCE) / 2) * np.sqrt(squared_error),
            heritability=float(np.clip(fit.dimensions[0] / (len(knowledge) - 1), 0, 1)),
        )

    def _penalised(self, ratios: Floats) -> Floats:
        penalties = np.r_[
            np.zeros(self._model.fixed.shape[1]), (1 / ratios[1:]).repeat(self._sizes)
        ]
        return np.asarray(self._products + np.diag(penalties))

    def _right_sides(self, responses: Floats) -> tuple[Floats, Floats, Floats]:
        """The responses' products with the columns, with the genotypes, and with each other."""
        weighted = responses * self._model.weights[:, None]
        by_genotype = group_sums(self._model.genotypes, weighted)
        return self._columns.T @ weighted, by_genotype, responses.T @ weighted

    def _solve(self, ratios: Floats) -> _Solution:
        diagonal = self._replication + 1 / ratios[0]
        absorbed = self._shares / np.sqrt(diagonal)[:, None]
        matrix = blas.dsyrk(-1, absorbed.T, 1, self._penalised(ratios).T, lower=1, overwrite_c=1)
        root = cholesky(matrix, lower=True, overwrite_a=True, check_finite=False)
        by_column, by_genotype, _ = self._right_sides(self._values[:, None])
        totals = by_genotype[:, 0]
        side = by_column[:, 0] - self._shares.T @ (totals / diagonal)
        effects = lapack.dpotrs(root, side, lower=1)[0]
        genotype_effects = (totals - self._shares @ effects) / diagonal
        errors = self._values - self._columns @ effects - genotype_effects[self._model.genotypes]
        penalty = self._effect_squares(effects, genotype_effects) @ (1 / ratios)
        squares = max(self._model.weights @ errors**2 + penalty, _LEAST_SQUARES)
        log_determinant = 2 * np.log(root.diagonal()).sum() + np.log(diagonal).sum()
        log_determinant += np.r_[len(diagonal), self._sizes] @ np.log(ratios)
        log_likelihood = -(self._df * np.log(squares) + log_determinant) / 2
        return _Solution(ratios, log_likelihood, squares, root, diagonal, effects, genotype_effects)

    def _effect_squares(self, effects: Floats, genotype_effects: Floats) -> Floats:
        return np.array(
            [one @ one for one in (genotype_effects, *(effects[s] for s in self._slices))]
        )

    def _dimensions(self, at: _Solution) -> Floats:
        inverse_root = lapack.dtrtri(at.root, lower=1)[0]
        variances = np.einsum("ij,ij->j", inverse_root, inverse_root)
        carried = blas.dtrmm(1, inverse_root, (self._shares / at.diagonal[:, None]).T, lower=1)
        genotypes = (1 / at.diagonal).sum() + np.square(carried).sum()
        traces = np.array([genotypes, *(variances[s].sum() for s in self._slices)])
        return np.asarray(np.r_[len(at.diagonal), self._sizes] - traces / at.ratios).clip(0)

    def _improved(self, at: _Solution, dimensions: Floats) -> _Solution | None:
        """One Newton step, or None if it gains nothing."""
        variance = at.squares / self._df
        squares = self._effect_squares(at.effects, at.genotype_effects)
        # By each ratio's logarithm, so that small and large ones are on one footing.
        slopes = (squares / at.ratios / variance - dimensions) / 2
        changes = _bounded_step(self._information(at) / (2 * variance), slopes)
        if slopes @ changes < _NEGLIGIBLE_GAIN:
            return None
        for length in 0.5 ** np.arange(10):
            ratios = (at.ratios * (1 + length * changes)).clip(_LOWEST_RATIO, _HIGHEST_RATIO)
            if (step := self._solve(ratios)).log_likelihood > at.log_likelihood + 1e-9:
                return step
        return None

    def _information(self, at: _Solution) -> Floats:
        """What the model leaves unexplained of each random part, with the error profiled out."""
        parts = [self._columns[:, s] @ at.effects[s] for s in self._slices]
        responses = [self._values, at.genotype_effects[self._model.genotypes], *parts]
        by_column, by_genotype, products = self._right_sides(np.stack(responses, axis=1))
        absorbed = by_genotype / at.diagonal[:, None]
        side = by_column - self._shares.T @ absorbed
        explained = solve_triangular(at.root, side, lower=True, check_finite=False)
        left = products - by_genotype.T @ absorbed - explained.T @ explained
        return np.asarray(left[1:, 1:] - np.outer(left[0, 1:], left[0, 1:]) / at.squares)


def _bounded_step(information: Floats, slopes: Floats) -> Floats:
    """Newton's relative change of each ratio. One that would turn negative is cut to a tenth."""
    damped = information + np.diag(1e-3 * np.abs(slopes) + 1e-6 * information.diagonal() + 1e-12)
    changes, is_free = np.full(len(slopes), -0.9), np.ones(len(slopes), dtype=bool)
    while is_free.any():
        pull = slopes - damped[:, ~is_free] @ changes[~is_free]
        changes[is_free] = np.linalg.solve(damped[np.ix_(is_free, is_free)], pull[is_free])
        if changes.min() >= -0.9:
            break
        is_free[worst := changes.argmin()] = False
        changes[worst] = -0.9
    return changes
