"""How far colour casts move IDC ratings, in walks and in lone photos: see docs/idc-model.md.

A walk is 28 rendered canopies, each on its own patch of a real ground, saved as a JPEG. It is rated
in true colour, and again with a random cast on every photo: up to 10 % warm or cool, and up to 3 %
green or magenta.
"""

import argparse
import csv
import sys
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from plotcam.core.images import read_rgb
from plotcam.core.metrics import agreement
from plotcam.core.scales import IDC_SCALE
from plotcam.idc import IdcModel, Photo, balance_walks, rate_photo
from plotcam.idc.balance import TRUE_COLOUR
from plotcam.idc.casts import casts_of, warming
from plotcam.idc.hues import Hsv
from plotcam.idc.leaves import Leaves
from plotcam.idc.rating import rate_canopy
from plotcam.idc.segment import plant_tissue
from plotcam.train.idc.compare import folds, plots_of, ratings_of
from plotcam.train.idc.dataset import read_canopies
from plotcam.train.idc.fit import fit_model
from tests.support import scenes

SIZE = (300, 400)
WALKS = 4  # share out the 112 renderings
SOILS = {
    "brown": "049_RGB1_20170222_104502",
    "red-brown": "049_RGB1_20170303_133243",
    "grey": "520_RGB1_20170222_145859",
    "pale": "036_RGB1_20170405_133150",
}


def grounds(data):
    """For each kind of walk, the tiles that its photos' grounds are cut from in turn."""
    tiles = {name: scenes.real_soil(data, file, (700, 800)) for name, file in SOILS.items()}
    tiles["pale"] = np.pad(tiles["pale"][150:330, :130], ((0, 520), (0, 670), (0, 0)), "symmetric")
    between_rows = read_rgb(data / "other-fields/rows-on-straw.jpg")[360:440]
    straw = np.pad(between_rows, ((0, 620), (0, 0), (0, 0)), "symmetric")
    brown, wet = tiles["brown"], scenes.wetted(tiles["brown"])
    return {name: [tile] for name, tile in tiles.items()} | {
        "wet": [wet],
        "straw": [straw],
        "wet and dry": [brown, wet],
        "soil and straw": [brown, brown, straw],
    }


def patch(tile, random):
    top, left = (
        random.integers(whole - part) for whole, part in zip(tile.shape, SIZE, strict=False)
    )
    return tile[top : top + SIZE[0], left : left + SIZE[1]]


def shoot(pictures, casts):
    return {
        index: Photo.open(scenes.file_bytes(scenes.lit(picture, cast), minutes=index))
        for index, (picture, cast) in enumerate(zip(pictures, casts, strict=True))
    }


def by_anchor(photos, healthy, model):
    """Each canopy's result under each anchor. The last photo is the chart's."""
    *plots, _ = photos
    clues = {index: photo.clues for index, photo in photos.items()}
    no_chart = {index: clues[index] for index in plots}
    balances = {
        "as shot": dict.fromkeys(plots, TRUE_COLOUR),
        "chart": balance_walks(clues, model),
        "healthy": balance_walks(no_chart, model, healthy[:1]),
        "3 healthy": balance_walks(no_chart, model, healthy[:3]),
        "middle": balance_walks(no_chart, model),
    }
    return {
        name: [photos[index].rate(model, balance[index]) for index in plots]
        for name, balance in balances.items()
    }


def walks(data, model, seed, shared, only):
    with (data / "idc/labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    random, everything = np.random.default_rng(seed), defaultdict(list)
    for ground, tiles in grounds(data).items():
        if only and ground not in only:
            continue
        found = defaultdict(list)
        for walk in (random.permutation(rows[start::WALKS]) for start in range(WALKS)):
            truth = [int(row["rating"]) for row in walk]
            pictures = [
                scenes.with_rendering(
                    patch(tiles[index % len(tiles)], random), data / "idc" / row["file"]
                )
                for index, row in enumerate(walk)
            ]
            pictures.append(scenes.pasted(patch(tiles[0], random), scenes.chart(30)))
            errors = random.uniform(-1, 1, (len(pictures), 2)) * (0.1, 0.03)
            casts = [warming(shared + warmth) * (1, 1 + tint, 1) for warmth, tint in errors]
            true, cast = (
                by_anchor(
                    shoot(pictures, lights), np.flatnonzero(np.equal(truth, 1)).tolist(), model
                )
                for lights in ([1] * len(casts), casts)
            )
            for anchor in true:
                found[anchor] += zip(truth, true[anchor], cast[anchor], strict=True)
        for anchor, triples in found.items():
            show_walk(f"{ground}, {anchor}", triples)
            everything[anchor] += triples
    for anchor, triples in everything.items():
        show_walk(f"ALL, {anchor}", triples)


def show_walk(name, triples):
    rated = [(truth, true, cast) for truth, true, cast in triples if true.rating and cast.rating]
    truth, true, cast, low, high = np.array(
        [(t, a.rating, b.rating, b.rating_low, b.rating_high) for t, a, b in rated]
    ).T
    shift = np.mean([abs(a.score - b.score) for _, a, b in rated])
    mpcas = (agreement(truth, ratings, IDC_SCALE).macro_accuracy for ratings in (true, cast))
    print(
        f"  {name:26} {len(rated):3} of {len(triples)} rated; changed {np.mean(true != cast):5.1%},"
        f" by two {np.sum(abs(true - cast) > 1):2}; score by {shift:.2f};",
        "MPCA {:.2f} true, {:.2f} cast;".format(*mpcas),
        f"truth in range {np.mean((low <= truth) & (truth <= high)):.0%}",
    )


def lone_ratings(model, leaves, *, is_lone):
    """As it is, then warm, cool, green and magenta."""
    copies = [leaves.lit(cast) for cast in (np.ones(3), *casts_of(0.1))]
    return [
        rate_canopy(model, copy.shares_under(np.ones(3)), copy, doubt=0.1, is_lone=is_lone)
        for copy in copies
    ]


def lone(data, repeats):
    canopies = read_canopies(data / "idc", lambda _: None)
    truth, found = ratings_of(canopies), defaultdict(list)
    for seed in range(repeats):
        for fit, held in folds(truth, plots_of(canopies), 10, seed):
            model = IdcModel.decode(fit_model([canopies[i] for i in fit], "hue", "ordinal-svm", {}))
            for name, is_lone in (("as true colour", False), ("as a lone photo", True)):
                found[name] += [
                    (truth[i], lone_ratings(model, canopies[i].leaves, is_lone=is_lone))
                    for i in held
                ]
    for name, pairs in found.items():
        given = np.array([rating for rating, _ in pairs])[:, None]
        values, _, low, high = np.array([copies for _, copies in pairs]).transpose(2, 0, 1)
        mpca = agreement(given[:, 0], values[:, 0].astype(int), IDC_SCALE).macro_accuracy
        print(
            f"  {name:16} MPCA {mpca:.2f}; casts that move a rating by two"
            f" {np.mean(abs(values - values[:, :1])[:, 1:] > 1):.1%};"
            f" truth in range {np.mean((low <= given) & (given <= high)):.0%},"
            f" which spans {np.mean(high - low + 1):.1f} ratings"
        )


def real_photos(data, model):
    for path in sorted((data / "idc/photos").iterdir()):
        copies = (scenes.lit(read_rgb(path), cast) for cast in (1, *casts_of(0.1)))
        results = [rate_photo(scenes.file_bytes(copy), model) for copy in copies]
        ratings = (f"{r.rating} ({r.rating_low}-{r.rating_high})" for r in results)
        print(f"  {path.name}, as it is, warm, cool, green, magenta:", ", ".join(ratings))

    with (data / "wilt/labels.csv").open() as file:
        unwilted = [row["file"] for row in csv.DictReader(file) if row["rating"] == "0"]
    ratings = []
    for rgb in (read_rgb(data / "wilt" / name) for name in unwilted):
        leaves = Leaves.of(rgb, plant_tissue(Hsv.of(rgb)).mask)
        shares = leaves.shares_under(np.ones(3))
        ratings.append(rate_canopy(model, shares, leaves, doubt=0.1, is_lone=True))
    counts = dict(sorted(Counter(rating.value for rating in ratings).items()))
    print(f"  {len(ratings)} pole frames of green plots: ratings {counts};", end=" ")
    print(f"1 is in the range of {sum(rating.low == 1 for rating in ratings)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds idc/ and soil/")
    parser.add_argument("--only", choices=["walks", "lone"])
    parser.add_argument("--ground", action="append", help="such as brown; by default, all")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--shared", type=float, default=0, help="warmth that a whole walk shares")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    model = IdcModel.load()
    if options.only != "lone":
        print("Walks (targets: at most 5 % changed, none by two, no loss of MPCA in true colour)")
        walks(options.data, model, options.seed, options.shared, options.ground)
    if options.only != "walks":
        print("Lone cut-outs, 10 folds by plot (targets: no move by two, MPCA 0.88)")
        lone(options.data, options.repeats)
        real_photos(options.data, model)


if __name__ == "__main__":
    main()
