"""Each plot's mean over days that differ, and that not every plot has."""

from typing import NamedTuple

import numpy as np

from plotcam.hub.analysis.ranking.mixed_model.factors import Codes, Floats


class PlotMeans(NamedTuple):
    values: Floats
    variances: Floats  # from the plot's scatter between days; zero if that cannot be measured


def plot_means(plots: Codes, days: Codes, values: Floats, weights: Floats) -> PlotMeans:
    """Weighted least squares of plots and days, so that missing a hard day is no advantage.

    Every plot must be linked to every other through the days that they share.
    """
    table = np.zeros((plots.max() + 1, days.max() + 1))
    np.add.at(table, (plots, days), weights)
    plot_weights, day_weights = table.sum(axis=1), table.sum(axis=0)
    shares = table / plot_weights[:, None]
    raw_means = np.bincount(plots, weights * values) / plot_weights
    inverse = np.linalg.pinv(np.diag(day_weights) - table.T @ shares, rcond=1e-10, hermitian=True)
    if len(day_weights) == 1:
        inverse[:] = 0  # all that `pinv` saw was rounding
    day_effects = inverse @ (np.bincount(days, weights * values) - table.T @ raw_means)
    day_effects -= np.average(day_effects, weights=day_weights / np.bincount(days))
    means = raw_means - shares @ day_effects

    df = len(values) - len(plot_weights) - len(day_weights) + 1
    errors = values - means[plots] - day_effects[days]
    variance = weights @ errors**2 / df if df else 0
    unusual_days = shares - shares.mean(axis=0)
    from_days = (unusual_days @ inverse * unusual_days).sum(axis=1)
    return PlotMeans(means, variance * (1 / plot_weights + from_days))
