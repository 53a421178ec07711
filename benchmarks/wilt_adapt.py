"""What 40 ratings from two days of an unseen plot do for that plot's other days.

    python benchmarks/wilt_adapt.py LABELS RUN_DIR [--pairs 10]

RUN_DIR is that of `plotcam train wilt LABELS --split each-plot`, or of runs with `--test-plot`:
it holds a model that never saw each plot. Every plot with more than two rated days is tried, on
each pair of its days that has 40 ratings. Forgetting is measured on the other plots' frames.

Then each plot's model is adapted to 40 of that plot's ratings twice: as they are, and one class
harsher. What should differ between the two is that one class.
"""

import argparse
import time
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from plotcam.core.images import read_frame
from plotcam.core.metrics import agreement, to_ratings
from plotcam.core.scales import WORST_WILT
from plotcam.train.wilt.adapt import adapt
from plotcam.train.wilt.dataset import load_dataset
from plotcam.train.wilt.labels import load_labels
from plotcam.train.wilt.options import Source
from plotcam.wilt import WiltModel

RATINGS = 40
TARGET_CUT = 0.10
TARGET_S = 120
TARGET_OFFSET_LEFT = 0.15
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
        file = model_without(plot, options.run_dir)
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
    report_offsets(labels, options.run_dir)


def report_offsets(labels, run_dir):
    print(f"\nplot     offset left unlearned (target: within {TARGET_OFFSET_LEFT})")
    for plot in sorted({label.plot for label in labels}):
        own = [label for label in labels if label.plot == plot]
        chosen = spread_evenly(own)
        if not (others := with_frames([label for label in own if label not in chosen][::2])):
            continue
        harsher = [replace(label, rating=min(label.rating + 1, WORST_WILT)) for label in chosen]
        files = (
            adapt(model_without(plot, run_dir), load_dataset(x)).file for x in (chosen, harsher)
        )
        plain, harsh = (scores_of(WiltModel.from_bytes(file), others) for file in files)
        print(f"{plot:<9}{np.mean(np.minimum(plain + 1, WORST_WILT) - harsh):+.2f}", flush=True)


def model_without(plot, run_dir):
    return next(run_dir.rglob(f"without-plot-{plot}/model.onnx")).read_bytes()


def spread_evenly(labels):
    return [labels[int(index)] for index in np.linspace(0, len(labels) - 1, RATINGS)]


def parts(labels, most):
    """Forty ratings spread evenly over two days, and the ratings of the other days."""
    pairs = list(combinations(sorted({label.time.date() for label in labels}), 2))
    np.random.default_rng(0).shuffle(pairs)
    found = []
    for days in pairs:
        rated = [label for label in labels if label.time.date() in days]
        if len(rated) >= RATINGS:
            found.append((spread_evenly(rated), [label for label in labels if label not in rated]))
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
    return agreement([rating for _, rating in rated], to_ratings(scores_of(model, rated))).mae


def scores_of(model, rated):
    return np.array([model.score(frame).wilt for frame, _ in rated])


if __name__ == "__main__":
    main()
