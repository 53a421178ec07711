"""How well each season trait is found again in simulated trials: see docs/season.md.

Each trial has 12 genotypes in 3 blocks, for 24 days, with a storm and a twentieth of its days and
frames lost. The truth is the same season with no noise, storm or loss, or for the threshold, the
slope, the recovery and the closure, the genotype's own figure.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import correlation, fmean

sys.path.insert(0, str(Path(__file__).parents[1]))

from plotcam.hub.analysis.ranking import ranking_of
from plotcam.hub.analysis.season import SEASON_TRAITS
from plotcam.hub.db.store import Store
from tests.support.seasons import grow_trial, true_traits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5)
    found = defaultdict(list)
    for seed in range(parser.parse_args().trials):
        with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
            known, season = grow_trial(store, 12, 3, 24, storm_days=[9], lost_share=0.05, seed=seed)
            for trait in SEASON_TRAITS:
                [treatment] = ranking_of(store, trait).treatments
                pairs = [
                    (true_traits(season, known[one.genotype])[trait], one.estimate)
                    for one in treatment.genotypes
                    if one.rank
                ]
                bias = fmean(estimate - truth for truth, estimate in pairs)
                found[trait].append((correlation(*zip(*pairs, strict=True)), bias, len(pairs)))
    for trait, trials in found.items():
        rs, biases, counts = zip(*trials, strict=True)
        print(
            f"{trait:18} r {fmean(rs):.2f}, at worst {min(rs):.2f}; bias {fmean(biases):+.2f};"
            f" {sum(counts)} genotypes ranked"
        )


if __name__ == "__main__":
    main()
