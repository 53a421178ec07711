"""The paper's Tables 3 and 4: every classifier on a 75/25 split and by 10x10 cross-validation."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean, pstdev
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold

from plotcam.core.errors import PlotcamError
from plotcam.core.metrics import Agreement, agreement
from plotcam.core.scales import IDC_SCALE
from plotcam.idc.model import FEATURES, FeatureSet
from plotcam.train.idc.classifiers import CLASSIFIERS, FittedClassifier, Points, Ratings
from plotcam.train.idc.dataset import Canopy

Split = tuple[NDArray[np.intp], NDArray[np.intp]]  # the rows to fit on, and those held out

ALL_DATES = "all"

_FOLDS = 10
_QUARTERS = 4
_MIN_PLOTS = 8


class Figures(NamedTuple):
    """MPCA is mean per-class accuracy; an error costs its size. None: too few canopies to fit."""

    classifier: str
    accuracy: float | None  # these three on the held-out quarter
    mpca: float | None
    cost: float | None
    cv_accuracy: float | None
    cv_mpca: float | None
    cv_mpca_sd: float | None  # between repeats
    cv_within_one: float | None
    cv_cost: float | None
    genotype_mpca: float | None  # with whole genotypes held out


def points_of(canopies: Sequence[Canopy], features: FeatureSet) -> Points:
    return np.array([FEATURES[features].cell(canopy.shares) for canopy in canopies], np.float64)


def ratings_of(canopies: Sequence[Canopy]) -> Ratings:
    return np.array([canopy.rating for canopy in canopies], np.int64)


def plots_of(canopies: Sequence[Canopy]) -> list[str]:
    """A canopy of no known plot is a plot of its own."""
    return [canopy.plot or canopy.name or f"row {index}" for index, canopy in enumerate(canopies)]


def _can_compare(canopies: Sequence[Canopy]) -> bool:
    counts = Counter(canopy.rating for canopy in canopies)
    enough_plots = len(set(plots_of(canopies))) >= _MIN_PLOTS
    return enough_plots and len(counts) >= 2 and max(counts.values()) >= _QUARTERS


def compare(canopies: Sequence[Canopy], features: FeatureSet, repeats: int) -> Iterator[Figures]:
    """Every classifier meets the same splits, and no split parts a plot's photos."""
    if not _can_compare(canopies):
        raise PlotcamError(
            f"{len(canopies)} usable canopies are too few: it takes {_MIN_PLOTS} plots, "
            f"two different ratings, and {_QUARTERS} canopies of one rating"
        )
    points, ratings, plots = points_of(canopies, features), ratings_of(canopies), plots_of(canopies)
    quarter = folds(ratings, plots, _QUARTERS, seed=0)[:1]
    rounds = [folds(ratings, plots, _FOLDS, seed) for seed in range(repeats)]
    genotypes = [canopy.genotype or "" for canopy in canopies]
    by_genotype = folds(ratings, genotypes, _FOLDS, seed=0) if len(set(genotypes)) > 1 else []
    for name in CLASSIFIERS:
        once, unseen, *repeated = (
            held_out(name, points, ratings, splits) for splits in (quarter, by_genotype, *rounds)
        )
        mpcas = [result.macro_accuracy for result in repeated if result]
        yield Figures(
            name,
            accuracy=_mean([once], "accuracy"),
            mpca=_mean([once], "macro_accuracy"),
            cost=_mean([once], "mae"),
            cv_accuracy=_mean(repeated, "accuracy"),
            cv_mpca=_mean(repeated, "macro_accuracy"),
            cv_mpca_sd=round(pstdev(mpcas), 3) if all(repeated) else None,
            cv_within_one=_mean(repeated, "within_one"),
            cv_cost=_mean(repeated, "mae"),
            genotype_mpca=_mean([unseen], "macro_accuracy"),
        )


def folds(ratings: Ratings, groups: Sequence[str], count: int, seed: int) -> list[Split]:
    count = min(count, len(set(groups)), int(np.bincount(ratings).max()))
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # a rare rating cannot be in every fold
        return [split for split in splitter.split(ratings, ratings, groups) if len(split[1])]


def held_out(name: str, points: Points, ratings: Ratings, splits: list[Split]) -> Agreement | None:
    """Agreement over the held-out rows of all the splits together."""
    if not splits:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            predicted = [
                FittedClassifier(name, points[fit], ratings[fit]).predict(points[held])
                for fit, held in splits
            ]
    except ValueError:  # a covariance takes several canopies of each rating
        return None
    truth = [ratings[held] for _, held in splits]
    return agreement(np.concatenate(truth), np.concatenate(predicted), IDC_SCALE)


def subsets(canopies: Sequence[Canopy], date: str | None) -> dict[str, Sequence[Canopy]]:
    """All the canopies, and one date's: the given one, or else the richest if it is rich enough."""
    label = date or _richest_date(canopies)
    one_date = [canopy for canopy in canopies if label and canopy.date == label]
    if date and not one_date:
        known = ", ".join(sorted({canopy.date for canopy in canopies if canopy.date})) or "none"
        raise PlotcamError(f"no canopy is dated {date}. The dates are: {known}")
    if label and (date or _can_compare(one_date)):
        return {ALL_DATES: canopies, label: one_date}
    return {ALL_DATES: canopies}


def _richest_date(canopies: Sequence[Canopy]) -> str | None:
    """As in the paper, the date that best covers every rating. None unless there are several."""
    counts = Counter((canopy.date, canopy.rating) for canopy in canopies)
    dates = sorted({canopy.date for canopy in canopies if canopy.date})
    if len(dates) < 2:
        return None
    return max(dates, key=lambda date: sorted(counts[date, rating] for rating in IDC_SCALE))


def _mean(results: Sequence[Agreement | None], figure: str) -> float | None:
    return round(fmean(getattr(result, figure) for result in results), 3) if all(results) else None
