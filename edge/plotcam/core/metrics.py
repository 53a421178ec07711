"""How well one set of ratings agrees with another, for any ordered scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plotcam.core.scales import WILT_SCALE


@dataclass(frozen=True)
class ClassAgreement:
    """Figures for one true rating. None where there is nothing to divide by."""

    rating: int
    count: int
    accuracy: float | None  # recall
    within_one: float | None
    precision: float | None
    f1: float | None


@dataclass(frozen=True)
class Agreement:
    """Macro figures weigh each rating that occurs in the truth equally."""

    count: int
    accuracy: float
    within_one: float
    mae: float  # also the misclassification cost, when an error costs its size
    rmse: float
    bias: float  # predicted less true
    kappa: float | None  # Cohen's, with quadratic weights; None if both sides give one rating
    macro_accuracy: float  # the mean per-class accuracy
    macro_within_one: float
    macro_mae: float
    macro_precision: float
    macro_f1: float
    classes: list[ClassAgreement]
    confusion: list[list[int]]  # a row for each true rating, a column for each predicted one


def to_ratings(scores: ArrayLike, scale: Sequence[int] = WILT_SCALE) -> NDArray[np.int64]:
    """The nearest rating on the scale. Halves round up."""
    nearest = np.floor(np.asarray(scores, dtype=float) + 0.5)
    return np.asarray(np.clip(nearest, scale[0], scale[-1]), dtype=np.int64)


def confusion_matrix(
    truth: ArrayLike, predicted: ArrayLike, scale: Sequence[int] = WILT_SCALE
) -> NDArray[np.int64]:
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    if truth.ndim != 1 or truth.shape != predicted.shape:
        raise ValueError(f"ratings must pair up, but have shapes {truth.shape}, {predicted.shape}")
    if not np.isin([truth, predicted], scale).all():
        raise ValueError(f"ratings must be among {list(scale)}")
    is_true, is_predicted = (np.equal.outer(side, scale) for side in (truth, predicted))
    counts: NDArray[np.int64] = is_true.T.astype(np.int64) @ is_predicted
    return counts


def agreement(
    truth: ArrayLike, predicted: ArrayLike, scale: Sequence[int] = WILT_SCALE
) -> Agreement:
    """Compare whole ratings; pass continuous scores through `to_ratings` first."""
    counts = confusion_matrix(truth, predicted, scale)
    if not (total := int(counts.sum())):
        raise ValueError("there are no ratings to compare")
    error = -np.subtract.outer(scale, scale)
    shares = counts / total
    by_chance = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    squared_error = float((shares * error**2).sum())
    chance_error = float((by_chance * error**2).sum())
    classes = [_class_agreement(counts, index, scale) for index in range(len(scale))]
    present = [figures for figures in classes if figures.count]
    occurs = counts.any(axis=1)
    return Agreement(
        count=total,
        accuracy=int(counts.trace()) / total,
        within_one=int(counts[abs(error) <= 1].sum()) / total,
        mae=int((counts * abs(error)).sum()) / total,
        rmse=squared_error**0.5,
        bias=int((counts * error).sum()) / total,
        kappa=1 - squared_error / chance_error if chance_error else None,
        macro_accuracy=_mean([figures.accuracy for figures in present]),
        macro_within_one=_mean([figures.within_one for figures in present]),
        macro_mae=float(np.mean((counts * abs(error)).sum(1)[occurs] / counts.sum(1)[occurs])),
        macro_precision=_mean([figures.precision for figures in present]),
        macro_f1=_mean([figures.f1 for figures in present]),
        classes=classes,
        confusion=counts.tolist(),
    )


def _class_agreement(counts: NDArray[np.int64], index: int, scale: Sequence[int]) -> ClassAgreement:
    hits, true, predicted = counts[index, index], counts[index].sum(), counts[:, index].sum()
    near = counts[index, abs(np.subtract(scale, scale[index])) <= 1].sum()
    return ClassAgreement(
        rating=scale[index],
        count=int(true),
        accuracy=_ratio(hits, true),
        within_one=_ratio(near, true),
        precision=_ratio(hits, predicted),
        f1=_ratio(2 * hits, true + predicted),
    )


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _mean(figures: list[float | None]) -> float:
    """A rating that occurs but is never predicted counts as 0, not as absent."""
    return sum(figure or 0.0 for figure in figures) / len(figures)
