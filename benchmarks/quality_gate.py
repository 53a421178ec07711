"""Measure the quality gate and the moved-view tracker on real frames, sound and spoilt.

python benchmarks/quality_gate.py LABELS_CSV [--sample 40] [--plot 7-130 ...]
"""

import argparse
import csv
import random
import sys
from collections import Counter
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from plotcam.core.images import read_frame
from plotcam.wilt.assess import assess
from plotcam.wilt.model import bundled_model
from plotcam.wilt.view import follow_view
from tests.support.not_wilt import distance
from tests.support.spoilings import SPOILINGS, VARIATIONS, apply

OTHER_POSES = {
    "quarter turns": (lambda frame, quarters, _: np.rot90(frame, quarters).copy(), (1, 2, 3)),
    "times as far": (distance, (2, 2.5, 3, 4)),
    "times as far, near": (distance, (0.5, 0.4, 0.33, 0.25)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("labels", type=Path, help="with columns file, plot, time and rating")
    parser.add_argument("--sample", type=int, default=40, help="frames to spoil in each way")
    parser.add_argument("--plot", action="append", help="only these plots; it may be repeated")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with options.labels.open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: (row["plot"], row["time"]))
    rows = [row for row in rows if not options.plot or row["plot"] in options.plot]
    for row in rows:
        row["path"] = options.labels.parent / row["file"]
        row["quality"] = assess(read_frame(row["path"]), bundled_model()).quality
    sound = [row for row in rows if row["quality"] == "ok"]

    report_refusals(rows)
    report_moves(sound)
    frames = [read_frame(row["path"]) for row in random.Random(0).sample(sound, options.sample)]
    print("\nStrength: share refused (mean change in the score of those that passed)")
    report_changes("Spoilt, from slight to gross", SPOILINGS, frames)
    report_changes("Sound, from another camera", VARIATIONS, frames)
    report_changes("Turned, or from another distance", OTHER_POSES, frames)


def report_refusals(rows) -> None:
    print("Real frames refused (target: at most 2 % of each rating)")
    for rating, total in sorted(Counter(row["rating"] for row in rows).items()):
        reasons = Counter(row["quality"] for row in rows if row["rating"] == rating)
        refused = total - reasons.pop("ok", 0)
        print(
            f"  {rating or 'unrated':<8}{refused} of {total}, {refused / total:.1%}", dict(reasons)
        )


def report_moves(rows) -> None:
    print("\nMoved views")
    for plot, frames in groupby(rows, key=lambda row: row["plot"]):
        state, times = None, []
        for row in frames:
            state, moved = follow_view(state, read_frame(row["path"]))
            times += [row["time"][:16]] * moved
        print(f"  {plot:<8}{'  '.join(times)}")


def report_changes(title, changes, frames) -> None:
    model = bundled_model()
    wilts = [model.score(frame).wilt for frame in frames]
    print(f"\n{title}")
    for kind, (change, strengths) in changes.items():
        cells = []
        for strength in strengths:
            changed = (apply(change, frame, strength, seed) for seed, frame in enumerate(frames))
            scores = [assess(frame, model).score for frame in changed]
            errors = [abs(s.wilt - wilt) for s, wilt in zip(scores, wilts, strict=True) if s]
            error = f" ({np.mean(errors):.2f})" if errors else ""
            cells.append(f"{strength}: {1 - len(errors) / len(frames):.0%}{error}".ljust(22))
        print(f"  {kind:<20}{' '.join(cells).rstrip()}", flush=True)


if __name__ == "__main__":
    main()
