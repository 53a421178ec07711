"""Simulated chlorosis trials, photographed in stretches that each have a colour cast."""

from statistics import NormalDist

import numpy as np

from plotcam.core.scales import OUR_IDC
from plotcam.hub.analysis.ranking.genotypes import rank_treatments
from plotcam.hub.analysis.ranking.idc_casts import levelled
from plotcam.hub.analysis.ranking.results import Measure, Observation
from plotcam.hub.db.idc_ratings import IdcValue
from plotcam.idc.casts import warming
from tests.support.field_trials import estimates_of, simulated_field


def photographed(canopies, model, seed, genotypes, reps, stretch_of, warmths, trend=0.2):
    """The plots, their ratings, and the genotypes' true values.

    `canopies` are `Leaves`, the greenest first, and a sicker plot gets a later one. `stretch_of`
    gives a plot's place in `warmths` from its position and the number of plots.
    """
    plots, observations, truth = simulated_field(seed, genotypes, reps, trend=trend)
    severity = NormalDist.from_samples(one.value for one in observations)
    ratings = []
    for position, one in enumerate(observations):
        stretch = stretch_of(position, len(plots))
        leaves = canopies[int(severity.cdf(one.value) * len(canopies))]
        shares = leaves.shares_under(warming(warmths[stretch]))
        score = round(model.score(shares), 2)
        ratings.append(
            IdcValue(one.plot, 0, score, shares.hue_deg, "walk", stretch + 1, None, None)
        )
    return plots, ratings, truth


def estimates(plots, ratings, *, is_levelled):
    if is_levelled:
        ratings = levelled(ratings, {plot.id: plot for plot in plots})
    observations = [Observation(one.plot, "visit", one.value) for one in ratings]
    [ranking] = rank_treatments(observations, plots, Measure(*OUR_IDC)).treatments
    return estimates_of(ranking)


def halves(position, count):
    """Morning and evening. With three reps, the second is cut in two."""
    return int(position >= count / 2)


def in_turns(position, _count):
    """Two people with two phones, who take every other plot."""
    return position % 2


def at_random(position, _count):
    return int(np.random.default_rng(position).integers(2))


def sixths(position, count):
    return 6 * position // count
