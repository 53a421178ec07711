"""The bundled model on plots whose ratings it never saw, and how far what is not wilt moves it.

    python benchmarks/wilt_accuracy.py DATA RUN_DIR [--every 6]

RUN_DIR is that of `make model`. For each plot, it holds a model that was fitted on the other nine.
A changed frame that the gate refuses gets no score, so it is counted apart.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from plotcam.core.images import read_frame
from plotcam.train.wilt.evaluation import score_labels
from plotcam.train.wilt.labels import load_labels
from plotcam.train.wilt.options import Source
from plotcam.train.wilt.results import Scored
from plotcam.wilt import WiltModel
from plotcam.wilt.assess import assess
from tests.support.not_wilt import changes, smaller_leaves
from tests.support.spoilings import apply, defocus, shake

TARGETS = (0.70, 0.99, 0.30, 0.20)
TARGET_MEAN_MOVE, TARGET_WORST_MOVE = 0.2, 0.35
# The gate passes only some frames that are this soft.
AT_THE_GATES_LIMIT = {"hard shake": (shake, 11), "hard blur": (defocus, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("run_dir", type=Path)
    parser.add_argument("--every", type=int, default=6, help="change every nth frame")
    options = parser.parse_args()
    by_plot = defaultdict(list)
    for label in load_labels(Source(str(options.data / "wilt/labels-ten-plots.csv"))):
        by_plot[label.plot].append(label)

    held_out = [
        (WiltModel.load(next(options.run_dir.rglob(f"without-plot-{plot}/model.onnx"))), labels)
        for plot, labels in by_plot.items()
    ]
    print(f"{'':<22}{'exact':>8}{'within 1':>10}{'MAE':>8}{'plot-day':>10}")
    report_accuracy(held_out)
    print_figures("target", TARGETS)
    samples = [(model, labels[:: options.every]) for model, labels in held_out]
    sound = sound_frames(samples)
    report_moves(sound, changes(options.data) | AT_THE_GATES_LIMIT)
    report_small_leaves(sound)


def report_accuracy(held_out):
    labels = [label for _, some in held_out for label in some]
    scores = np.concatenate([score_labels(model, some) for model, some in held_out])
    unseen = np.isin([label.plot for label in labels], held_out[0][0].card["trunk"]["left_out"])
    for title, chosen in (("all plots", np.ones_like(unseen)), ("new to the trunk too", unseen)):
        scored = Scored([labels[index] for index in np.flatnonzero(chosen)], scores[chosen])
        found = scored.agreement()
        print_figures(title, (found.accuracy, found.within_one, found.mae, scored.plot_day_error()))


def print_figures(title, figures):
    print("  {:<20}{:>8.3f}{:>10.3f}{:>8.3f}{:>10.3f}".format(title, *figures))


def sound_frames(held_out):
    """Each with its model and its wilt."""
    frames = [(model, read_frame(label.path)) for model, labels in held_out for label in labels]
    scored = [(model, frame, assess(frame, model).score) for model, frame in frames]
    return [(model, frame, score.wilt) for model, frame, score in scored if score]


def report_small_leaves(sound):
    """Without the gate, which would refuse the seams between the frame's copies."""
    for factor in (2, 3, 4):
        moves = [
            model.score(apply(smaller_leaves, frame, factor)).wilt - wilt
            for model, frame, wilt in sound
        ]
        kind = f"leaves at 1/{factor} size"
        print(f"  {kind:<20}{np.abs(moves).mean():>8.2f}{np.mean(moves):>+10.2f}")


def report_moves(sound, kinds):
    print(f"  {f'change to {len(sound)} frames':<22}{'moves':>6}{'bias':>10}{'refused':>10}")
    means = []
    for kind, (change, strength) in kinds.items():
        moves = [
            score.wilt - wilt
            for seed, (model, frame, wilt) in enumerate(sound)
            if (score := assess(apply(change, frame, strength, seed), model).score)
        ]
        means.append(np.abs(moves).mean())
        refused = 1 - len(moves) / len(sound)
        print(f"  {kind:<20}{means[-1]:>8.2f}{np.mean(moves):>+10.2f}{refused:>10.0%}", flush=True)
    print(
        f"  mean {np.mean(means):.2f} (target {TARGET_MEAN_MOVE}), "
        f"worst {max(means):.2f} (target {TARGET_WORST_MOVE})"
    )


if __name__ == "__main__":
    main()
