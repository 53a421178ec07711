"""The mixed model against textbooks, simulations with a known truth, and SpATS."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs
from scipy.optimize import minimize

from plotcam.hub.analysis.ranking.genotypes import rank_treatments
from plotcam.hub.analysis.ranking.mixed_model.factors import indicators
from plotcam.hub.analysis.ranking.mixed_model.reml import Equations, Model
from plotcam.hub.analysis.ranking.results import Measure, Observation
from tests.support.field_trials import (
    agridat_trial,
    correlation,
    coverage,
    estimates_of,
    nebraska_site,
    ranked,
    simulated_field,
    simulated_sites,
    spats_reference,
)


def unplaced(plots):
    return [replace(plot, row=None, column=None) for plot in plots]


def test_a_balanced_fit_is_the_textbook_one():
    plots, observed, _ = simulated_field(1, genotypes=20, reps=3)
    grid = np.zeros((20, 3))
    for plot, one in zip(plots, observed, strict=True):
        grid[int(plot.genotype[1:]), int(plot.rep)] = one.value
    errors = grid - grid.mean(0) - grid.mean(1)[:, None] + grid.mean()
    heritability = 1 - (errors**2).sum() / (19 * 2) / (3 * grid.mean(1).var(ddof=1))
    shrunk = grid.mean() + heritability * (grid.mean(1) - grid.mean())
    ranking = ranked(unplaced(plots), observed)
    assert ranking.heritability == pytest.approx(heritability, abs=0.005)
    expected = {f"G{n}": value for n, value in enumerate(shrunk)}
    assert estimates_of(ranking) == pytest.approx(expected, abs=0.005)


def test_an_unbalanced_weighted_fit_maximises_the_likelihood_as_written_out():
    draw = np.random.default_rng(2)
    genotypes, blocks = np.r_[:12, draw.integers(0, 12, 38)], indicators(np.arange(50) // 5)
    fixed, weights = indicators(np.arange(50) // 25), draw.uniform(0.5, 2, 50)
    values = draw.normal(size=12)[genotypes] + blocks @ draw.normal(size=10) + draw.normal(size=50)
    lines = indicators(genotypes)
    kernels = np.array([lines @ lines.T, blocks @ blocks.T, np.diag(1 / weights)])

    def deviance(logs):
        inverse = np.linalg.inv(np.tensordot(np.exp(logs), kernels, 1))
        information = fixed.T @ inverse @ fixed
        errors = values - fixed @ np.linalg.solve(information, fixed.T @ inverse @ values)
        determinants = np.linalg.slogdet(information)[1] - np.linalg.slogdet(inverse)[1]
        return determinants + errors @ inverse @ errors

    fit = Equations(Model(values, weights, genotypes, fixed, [blocks])).fit()
    variances = np.r_[fit.ratios, 1] * fit.error_variance
    assert variances == pytest.approx(np.exp(minimize(deviance, np.zeros(3)).x), rel=0.05)


@pytest.mark.parametrize(("genotypes", "reps", "trend"), [(4, 3, 0), (12, 3, 0), (12, 3, 0.6)])
def test_intervals_hold_the_truth_95_times_in_100(genotypes, reps, trend):
    assert 0.91 <= coverage(360 // genotypes, genotypes, reps, trend=trend) <= 0.99


def test_a_trend_is_found_and_taken_out():
    plots, observed, truth = simulated_field(3, genotypes=50, reps=2, trend=1)
    corrected, plain = ranked(plots, observed), ranked(unplaced(plots), observed)
    assert (corrected.is_spatial, plain.is_spatial) == (True, False)
    assert correlation(estimates_of(corrected), truth) > 0.8
    assert correlation(estimates_of(plain), truth) < 0.7
    true = [truth[plot.genotype] for plot in plots]
    raw, adjusted = np.array([(one.value, one.adjusted) for one in corrected.plot_values]).T
    assert np.std(adjusted - true) < np.std(raw - true) / 2


@pytest.mark.parametrize("sites", [2, 4])
def test_each_site_has_a_trend_of_its_own_even_with_one_rep(sites):
    plots, observed, truth = simulated_sites(1, sites, genotypes=48, reps=1, trend=1)
    corrected, plain = ranked(plots, observed), ranked(unplaced(plots), observed)
    assert correlation(estimates_of(corrected), truth) > 0.8
    assert correlation(estimates_of(plain), truth) < 0.75
    assert {one.site for one in corrected.variances} == {None, *map(str, range(sites))}


def test_lines_that_are_sown_in_strips_keep_their_differences():
    plots, observed, _ = simulated_field(1, genotypes=8, reps=4)
    plots = [replace(plot, row=int(plot.rep), column=int(plot.genotype[1:])) for plot in plots]
    ranking = ranked(plots, observed)
    assert "keep to the same rows or columns" in ranking.caveat
    plain = estimates_of(ranked(unplaced(plots), observed))
    assert estimates_of(ranking) == pytest.approx(plain, abs=0.15)


def test_a_plot_with_one_day_counts_for_less_than_one_with_many():
    plots, observed, _ = simulated_field(1, genotypes=8, reps=2, days=8)
    ranking = ranked(plots, [one for one in observed if one.plot != "0" or one.day == "0"])
    thin, full = ranking.plot_values[:2]
    assert (thin.days, full.days) == (1, 8)
    assert thin.weight < 0.7 * full.weight


@pytest.mark.parametrize("spelling", [("1", "2,0", "3"), ("I", "II", "III")])
def test_a_covariate_is_taken_out(spelling):
    plots, observed, truth = simulated_field(1, genotypes=30, reps=3)
    groups = {plot.id: int(plot.genotype[1:]) % 3 for plot in plots}
    plots = [replace(plot, extras={"MG": spelling[groups[plot.id]]}) for plot in unplaced(plots)]
    observed = [structs.replace(one, value=one.value + groups[one.plot]) for one in observed]
    assert correlation(estimates_of(ranked(plots, observed)), truth) < 0.7
    assert correlation(estimates_of(ranked(plots, observed, "MG")), truth) > 0.8


@pytest.mark.parametrize("watered_wilts", [True, False])
def test_two_treatments_give_each_genotypes_contrast(watered_wilts):
    plots, _, _ = simulated_field(1, genotypes=4, reps=3)
    layout, observed, draw = [], [], np.random.default_rng(1)
    for plot in plots:
        n = int(plot.genotype[1:])
        watered = watered_wilts * (1 - n / 4 + draw.normal(0, 0.02))
        for treatment, value in {"dry": watered + 1 + n / 2, "watered": watered}.items():
            layout.append(replace(plot, id=treatment + plot.id, treatment=treatment))
            observed.append(Observation(layout[-1].id, "", value))
    contrasts = rank_treatments(observed, layout, Measure()).contrasts
    assert [(one.genotype, one.treatment, one.less) for one in contrasts] == [
        (f"G{n}", "dry", "watered") for n in range(4)
    ]
    assert [one.contrast for one in contrasts] == pytest.approx([1, 1.5, 2, 2.5], abs=0.02)


def test_slate_hall_agrees_with_spats(data):
    ranking = ranked(*agridat_trial(data / "trials/kempton.slatehall.txt"))
    blups, heritability = spats_reference(data, "kempton.slatehall")
    assert correlation(estimates_of(ranking), blups) > 0.98
    assert ranking.heritability == pytest.approx(heritability, abs=0.02)


def test_nebraskas_sites_agree_with_spats_and_each_other(data):
    estimates = []
    for site in ("Fremont", "Mead"):
        ranking = ranked(*nebraska_site(data, site))
        blups, heritability = spats_reference(data, "nebraska-idc", site)
        estimates.append(estimates_of(ranking))
        assert correlation(estimates[-1], blups) > 0.98
        assert ranking.heritability == pytest.approx(heritability, abs=0.02)
    assert correlation(*estimates) >= 0.62
