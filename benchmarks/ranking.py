"""The ranking against SpATS and against simulated truth, and how long it takes.

OPENBLAS_NUM_THREADS=1 python benchmarks/ranking.py DATA [--trials N]
"""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support import field_trials as trials

SITES = "Fremont", "Mead"
DESIGNS = [  # genotypes and reps, and what else the simulation is told
    ((4, 2), {}),
    ((6, 3), {}),
    ((12, 3), {}),
    ((12, 3), {"genetic": 0.15}),
    ((12, 3), {"days": 6, "lost_share": 0.3}),
    ((50, 2), {}),
]


def timed(plots, observations):
    """The ranking, and the least processor time of three fits."""
    times_s = []
    for _ in range(3):
        started_s = time.process_time()
        ranking = trials.ranked(plots, observations)
        times_s.append(time.process_time() - started_s)
    return ranking, min(times_s)


def against_spats(data):
    cases = {
        site: (trials.nebraska_site(data, site), trials.spats_reference(data, "nebraska-idc", site))
        for site in SITES
    }
    cases["Slate Hall"] = (
        trials.agridat_trial(data / "trials/kempton.slatehall.txt"),
        trials.spats_reference(data, "kempton.slatehall"),
    )
    ours, theirs = {}, {}
    for name, (trial, (theirs[name], heritability)) in cases.items():
        ranking, took_s = timed(*trial)
        ours[name] = trials.estimates_of(ranking)
        print(
            f"{name:11} r {trials.correlation(ours[name], theirs[name]):.3f} (target 0.98), "
            f"heritability {ranking.heritability:.2f} (SpATS {heritability}), "
            f"{took_s:.2f} s (target 0.5)"
        )
    between = [trials.correlation(*map(one.get, SITES)) for one in (ours, theirs)]
    print("Between Nebraska's sites: r {:.3f} (target 0.62; SpATS {:.3f})".format(*between))


def against_truth(count):
    print("\nShare of 95 % intervals that hold the truth: with no trend, and with one")
    for design, options in DESIGNS:
        shares = [trials.coverage(count, *design, trend=trend, **options) for trend in (0, 0.6)]
        print("  {:.3f}  {:.3f}  {} x {}".format(*shares, *design), options or "")
    shares = [
        trials.coverage(count // 4, 4, 30, 1, simulate=trials.simulated_sites, trend=trend)
        for trend in (0, 0.6)
    ]
    print("  {:.3f}  {:.3f}  30 x 1 at 4 sites".format(*shares))

    print("\nCorrelation with the truth, 50 x 2: corrected, and with rows and columns hidden")
    for trend in (0, 0.6):
        pairs = []
        for seed in range(count // 4):
            plots, observations, truth = trials.simulated_field(seed, 50, 2, trend=trend)
            rankings = (
                trials.ranked(layout, observations)
                for layout in (plots, [replace(plot, row=None) for plot in plots])
            )
            estimates = list(map(trials.estimates_of, rankings))
            if all(estimates):
                pairs.append([trials.correlation(one, truth) for one in estimates])
        print("  {:.3f}  {:.3f}  trend {}".format(*np.mean(pairs, axis=0), trend))


def at_scale():
    print()
    for name, (plots, observations, _) in {
        "500 plots, 120 days": trials.simulated_field(1, 125, 4, trend=0.6, days=120),
        "4,000 plots": trials.simulated_field(1, 2000, 2, trend=0.6),
        "20 sites of 300 plots": trials.simulated_sites(1, 20, 100, 3, trend=0.6),
    }.items():
        print(f"{name:22} {timed(plots, observations)[1]:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=200, help="For each simulated design.")
    arguments = parser.parse_args()
    against_spats(arguments.data)
    against_truth(arguments.trials)
    at_scale()
