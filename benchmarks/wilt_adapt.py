"""What adapting to 40 ratings does for the plots of a field that nobody rated.

    plotcam train wilt LABELS --split folds --folds 2 --run-dir RUN_DIR
    python benchmarks/wilt_adapt.py LABELS RUN_DIR [--draws 10]

Each model in RUN_DIR was fitted on half of the plots, and the other half is its field. It is
adapted to ratings of some plots of that field, and judged on the rest. A model that is called no
better counts as the old one, since `hub deploy` refuses it.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import numpy as np

from plotcam.train.wilt.adapt import adapt
from plotcam.train.wilt.dataset import load_dataset
from plotcam.train.wilt.evaluation import score_labels
from plotcam.train.wilt.labels import load_labels
from plotcam.train.wilt.options import Source
from plotcam.train.wilt.results import Scored
from plotcam.wilt import WiltModel

RATINGS = 40
RATED_PLOTS = (1, 3)
RATERS = {"the experts": (0, 1, 2, 3, 4), "one class harsher": (1, 2, 3, 4, 4)}  # of 0 to 4
EVERY_NTH_UNRATED_FRAME = 2
CLEARLY_WORSE = 0.02  # as a share of the pairs of plot-days


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("labels")
    parser.add_argument("run_dir", type=Path)
    parser.add_argument("--draws", type=int, default=10, help="of rated plots, for each model")
    options = parser.parse_args()
    experts = load_labels(Source(options.labels))
    files = [path.read_bytes() for path in sorted(options.run_dir.rglob("without-*/model.onnx"))]

    print("rater              plots  trials  accepted  plot-day error  pairs out of order  worse")
    for (rater, grades), count in product(RATERS.items(), RATED_PLOTS):
        labels = [replace(label, rating=grades[label.rating]) for label in experts]
        rng = np.random.default_rng(count)
        trials = [trial(file, labels, count, rng) for file in files * options.draws]
        accepted, old_error, old_pairs, new_error, new_pairs = np.array(trials).T
        print(
            f"{rater:<19}{count:>5}{len(trials):>8}{accepted.sum():>10.0f}"
            f"{old_error.mean():>8.2f} -> {new_error.mean():.2f}"
            f"{old_pairs.mean():>11.1%} -> {new_pairs.mean():.1%}"
            f"{(new_pairs > old_pairs + CLEARLY_WORSE).sum():>7}",
            flush=True,
        )


def trial(file, labels, plot_count, rng):
    old = WiltModel.from_bytes(file)
    field = [label for label in labels if label.plot not in old.card["data"]["plots"]]
    plots = rng.choice(sorted({label.plot for label in field}), plot_count, replace=False)
    rated = [label for label in field if label.plot in plots]
    unrated = [label for label in field if label.plot not in plots][::EVERY_NTH_UNRATED_FRAME]
    chosen = [rated[index] for index in rng.choice(len(rated), RATINGS, replace=False)]
    result, before = adapt(file, load_dataset(chosen)), errors(old, unrated)
    after = errors(WiltModel.from_bytes(result.file), unrated) if result.is_better else before
    return result.is_better, *before, *after


def errors(model, labels):
    """The plot-day error, and the share of pairs of plot-days in the wrong order. A tie is half."""
    scored, days = Scored(labels, score_labels(model, labels)), defaultdict(list)
    for label, score in zip(labels, scored.scores, strict=True):
        days[label.plot, label.time.date()].append((label.rating, score))
    means = [np.mean(pairs, axis=0) for pairs in days.values()]
    orders = [np.sign(a - b).prod() for a, b in combinations(means, 2) if a[0] != b[0]]
    return scored.plot_day_error(), (1 - np.mean(orders)) / 2


if __name__ == "__main__":
    main()
