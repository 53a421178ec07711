"""How well IDC photos are segmented and rated. It prints the figures in docs/idc-model.md."""

import argparse
import sys
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from plotcam.core.images import read_rgb
from plotcam.core.metrics import agreement
from plotcam.core.scales import IDC_SCALE
from plotcam.idc import IdcModel, rate_photo
from plotcam.idc.hues import YELLOW_FROM_DEG, Hsv
from plotcam.idc.segment import plant_tissue, threshold
from plotcam.train.idc.classifiers import CLASSIFIERS, FittedClassifier
from plotcam.train.idc.compare import folds, held_out, plots_of, points_of, ratings_of
from plotcam.train.idc.dataset import read_canopies
from tests.support import scenes

BARE_SHARE = 0.06  # of wheat, in a photo that serves as a background


def masked_photos(paths):
    return [
        (Hsv.of(read_rgb(path)), read_rgb(path.parents[1] / "mask" / path.name)[..., 0] > 0)
        for path in paths
    ]


def mask_figures(segment, photos):
    """Each photo's intersection over union, and the share of its canopy that is brown soil."""
    figures = []
    for hsv, truth in photos:
        found = segment(hsv)
        soil = found & ~truth & (hsv.hue_deg < YELLOW_FROM_DEG)
        figures.append(
            ((found & truth).sum() / (found | truth).sum(), soil.sum() / max(1, found.sum()))
        )
    return np.transpose(figures)


def segmentation(tuning_paths, test_paths):
    tuning, test = masked_photos(tuning_paths), masked_photos(test_paths)
    # The paper does not give its saturation threshold, so it gets the best one.
    best = max(
        np.arange(0.05, 0.6, 0.05),
        key=lambda least: mask_figures(lambda hsv: threshold(hsv, least), tuning)[0].mean(),
    )
    print(f"Segmentation of {len(test)} held-out photos of wheat on soil (target: beat the paper)")
    print("  'soil' is the share of the canopy that is soil counted as brown")
    for name, segment in {
        f"paper, saturation {best:.2f}": lambda hsv: threshold(hsv, best),
        "plotcam": lambda hsv: plant_tissue(hsv).mask,
    }.items():
        overlap, soil = mask_figures(segment, test)
        print(
            f"  {name:24} IoU {overlap.mean():.2f}, soil {soil.mean():.1%}, worst {soil.max():.1%}"
        )


def on_soil(data, test_paths):
    print("The two real photos (target: 2 and 5), then pasted on each bare soil among those")
    bare = [
        path.stem.removeprefix("FPWW0180").removesuffix("_6")
        for path, (_, wheat) in zip(test_paths, masked_photos(test_paths), strict=True)
        if wheat.mean() < BARE_SHARE
    ]
    model = IdcModel.load()
    for path in sorted((data / "idc/photos").iterdir()):
        pasted = (scenes.with_cut_out(scenes.real_soil(data, name), path) for name in bare)
        files = [path, *(scenes.file_bytes(picture, minutes=0) for picture in pasted)]
        results = [rate_photo(file, model) for file in files]
        print(f"  {path.name}:", ", ".join(f"{r.rating} ({r.brown_pct} % brown)" for r in results))


def show(name, results):
    means = (
        fmean(getattr(r, f) for r in results) for f in ("macro_accuracy", "accuracy", "within_one")
    )
    print("  {:32} MPCA {:.2f}, exact {:.2f}, within one {:.2f}".format(name, *means))


def cross_validate(canopies, candidates, repeats):
    ratings, plots = ratings_of(canopies), plots_of(canopies)
    rounds = [folds(ratings, plots, 10, seed) for seed in range(repeats)]
    for name, features in candidates:
        points = points_of(canopies, features)
        show(f"{name} on {features}", [held_out(name, points, ratings, r) for r in rounds])


def nested(canopies, seed):
    """Features and classifier are chosen afresh inside each fold, so the choice is tested too."""
    ratings, plots = ratings_of(canopies), np.array(plots_of(canopies))
    points = {features: points_of(canopies, features) for features in ("hue", "shares")}
    predicted = np.zeros_like(ratings)
    for fit, held in folds(ratings, plots, 10, seed):
        inner = folds(ratings[fit], plots[fit], 5, seed)
        scores = {
            (name, features): held_out(
                name, points[features][fit], ratings[fit], inner
            ).macro_accuracy
            for name, features in product(CLASSIFIERS, points)
        }
        name, features = max(scores, key=scores.get)
        fitted = FittedClassifier(name, points[features][fit], ratings[fit])
        predicted[held] = fitted.predict(points[features][held])
    return agreement(ratings, predicted, IDC_SCALE)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds idc/ and soil/")
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--nested-repeats", type=int, default=3)
    options = parser.parse_args()
    soil = sorted((options.data / "soil/img").iterdir())
    segmentation(soil[::2], soil[1::2])
    on_soil(options.data, soil[1::2])

    print("112 renderings, 10 folds by plot (targets: MPCA 0.88, exact 0.75, within one 0.96)")
    renderings = read_canopies(options.data / "idc", print)
    names = "ordinal-svm", "hierarchy-svm", "svm"
    cross_validate(renderings, product(names, ("hue", "shares")), options.repeats)
    if options.nested_repeats:
        show("best of all, nested", [nested(renderings, s) for s in range(options.nested_repeats)])

    print("722 canopies' scanner shares, 10 folds by plot")
    table = options.data / "idc/scanner-colour-shares.csv"
    scanned = read_canopies(table, print, name_pattern=r"plot_(?P<plot>\d+)", share_scale=3)
    cross_validate(scanned, product(names, ["shares"]), options.repeats)


if __name__ == "__main__":
    main()
