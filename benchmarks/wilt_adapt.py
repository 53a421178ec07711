"""What 40 ratings from two days of an unseen plot do for that plot's other days.

    python benchmarks/wilt_adapt.py LABELS RUN_DIR [--pairs 10]

RUN_DIR is that of `plotcam train wilt LABELS --split each-plot`, or of runs with `--test-plot`:
it holds a model that never saw each plot. Every plot with more than two rated days is tried, on
each pair of its days that has 40 ratings. Forgetting is measured on the other plots' frames.
"""

import argparse
import time
from itertools import combinations
from pathlib import Path

import numpy as np

from plotcam.core.images import read_frame
from plotcam.core.metrics import agreement, to_ratings
from plotcam.train.wilt.adapt import adapt
from plotcam.train.wilt.dataset import load_dataset
from plotcam.train.wilt.labels import load_labels
from plotcam.train.wilt.options import Source
from plotcam.wilt import WiltModel

RATINGS = 40
TARGET_CUT = 0.10
TARGET_S = 120
EVERY_NTH_OTHER_FRAME = 5


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("labels")
    parser.add_argument("run_dir", type=Path)
    parser.add_argument("--pairs", type=int, default=10, help="the most pairs of days for a plot")
    options = parser.parse_args()
    labels = load_labels(Source(options.labels))

    print("plot     pairs  MAE on other days    better  on other plots   seconds")
    means = []
    for plot in sorted({label.plot for label in labels}):
        own = [label for label in labels if label.plot == plot]
        if len({label.time.date() for label in own}) <= 2:
            continue
        file = next(options.run_dir.rglob(f"without-plot-{plot}/model.onnx")).read_bytes()
        others = with_frames([x for x in labels if x.plot != plot][::EVERY_NTH_OTHER_FRAME])
        trials = np.array([trial(file, *part, others) for part in parts(own, options.pairs)])
        old, new, old_elsewhere, new_elsewhere, seconds = trials.mean(0)
        better = (trials[:, 1] < trials[:, 0]).sum()
        print(
            f"{plot:<9}{len(trials):>5}  {old:.3f} -> {new:.3f} {new / old - 1:>+5.0%}{better:>7}"
            f"  {old_elsewhere:.3f} -> {new_elsewhere:.3f}{seconds:>10.1f}"
        )
        means.append((old, new))
    old, new = np.mean(means, axis=0)
    print(f"mean of plots: {old:.3f} -> {new:.3f}, a cut of {1 - new / old:.0%}", end=" ")
    print(f"(targets: {TARGET_CUT:.0%} or more, and under {TARGET_S} s)")


def parts(labels, most):
    """Forty ratings spread evenly over two days, and the ratings of the other days."""
    pairs = list(combinations(sorted({label.time.date() for label in labels}), 2))
    np.random.default_rng(0).shuffle(pairs)
    found = []
    for days in pairs:
        rated = [label for label in labels if label.time.date() in days]
        if len(rated) >= RATINGS:
            chosen = [rated[int(index)] for index in np.linspace(0, len(rated) - 1, RATINGS)]
            found.append((chosen, [label for label in labels if label not in rated]))
    return found[:most]


def trial(file, chosen, other_days, other_plots):
    started = time.perf_counter()
    adapted = adapt(file, load_dataset(chosen)).file
    seconds = time.perf_counter() - started
    models = [WiltModel.from_bytes(data) for data in (file, adapted)]
    tests = (with_frames(other_days), other_plots)
    return [*(mae(model, test) for test in tests for model in models), seconds]


def with_frames(labels):
    return [(read_frame(label.path), label.rating) for label in labels]


def mae(model, rated):
    scores = [model.score(frame).wilt for frame, _ in rated]
    return agreement([rating for _, rating in rated], to_ratings(scores)).mae


if __name__ == "__main__":
    main()
