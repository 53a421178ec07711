"""Whether a visit's ranking survives walks with different colour casts: see docs/idc-model.md.

Each simulated trial has 40 genotypes in 3 reps, whose canopies are the 112 renderings. It is ranked
in true colour, and again with a cast on each stretch, with and without the hub's levelling.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

sys.path.insert(0, str(Path(__file__).parents[1]))

from plotcam.idc import IdcModel
from plotcam.train.idc.dataset import read_canopies
from tests.support import idc_trials as trials

GENOTYPES, REPS, SELECTED = 40, 3, 10
CASES = {
    "halves, no cast": (trials.halves, (0, 0)),
    "halves, 5 % warm and cool": (trials.halves, (0.05, -0.05)),
    "halves, 10 % warm and cool": (trials.halves, (0.1, -0.1)),
    "every other plot, 10 % warm and cool": (trials.in_turns, (0.1, -0.1)),
    "plots at random, 10 % warm and cool": (trials.at_random, (0.1, -0.1)),
    "six walks, up to 10 %": (trials.sixths, (0.1, -0.06, 0.02, -0.1, 0.06, -0.02)),
    "one walk, 10 % warm": (lambda *_: 0, (0.1,)),
}


def order_against(estimates, other):
    """Spearman's correlation, and how many of the best lines the two have in common."""
    if not estimates:  # the trial could not be ranked
        return 0, 0
    ours, theirs = (sorted(one, key=one.get)[:SELECTED] for one in (estimates, other))
    pairs = [(estimates[name], other[name]) for name in other]
    return spearmanr(pairs).statistic, len({*ours} & {*theirs})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds idc/")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--trend", type=float, default=0.2, help="its SD; the genotypes' is 0.4")
    options = parser.parse_args()
    model = IdcModel.load()
    rated = read_canopies(options.data / "idc", lambda _: None)
    canopies = [one.leaves for one in sorted(rated, key=lambda one: model.score(one.shares))]

    def trial(seed, stretch_of, warmths):
        design = seed, GENOTYPES, REPS, stretch_of, warmths, options.trend
        return trials.photographed(canopies, model, *design)

    seeds = range(options.trials)
    true_colour = [trial(seed, lambda *_: 0, (0,)) for seed in seeds]
    references = [trials.estimates(*one[:2], is_levelled=False) for one in true_colour]
    truths = [truth for *_, truth in true_colour]
    right = np.mean(list(map(order_against, references, truths)), axis=0)[0]
    print(f"In true colour, the ranking correlates with the truth at {right:.3f}")
    for name, case in CASES.items():
        shot = [trial(seed, *case)[:2] for seed in seeds]
        print(name)
        for label, is_levelled in (("as measured", False), ("levelled", True)):
            found = [trials.estimates(*one, is_levelled=is_levelled) for one in shot]
            same, kept = np.mean(list(map(order_against, found, references)), axis=0)
            right = np.mean(list(map(order_against, found, truths)), axis=0)[0]
            print(
                f"  {label:12} with true colour's {same:.3f}, keeping {kept:.1f} of its best"
                f" {SELECTED}; with the truth {right:.3f}"
            )


if __name__ == "__main__":
    main()
