"""Ways to divide rated frames into those to learn from and those to be judged on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plotcam.core.errors import PlotcamError
from plotcam.train.wilt.labels import Label, refuse, refuse_respelled_plots
from plotcam.train.wilt.options import SplitKind, SplitPlan

Indices = NDArray[np.intp]

_RANDOM_TEST_SHARE = 0.15
_HELD_OUT_PLOT_SHARE = 0.2
_DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class Split:
    name: str
    train: Indices
    test: Indices


def make_splits(labels: Sequence[Label], plan: SplitPlan, seed: int) -> list[Split]:
    if plan.kind is SplitKind.RANDOM:
        return [_split("a random 15 %", _random_frames(labels, seed))]
    plots = _plots_of(labels)
    if plan.kind is SplitKind.PLOTS:
        held_out = plan.test_plots or _most_varied_plots(labels, plots)
        if unknown := set(held_out) - set(plots):
            known = ", ".join(np.unique(plots))
            raise PlotcamError(f"no frame is of plot {min(unknown)}: the plots are {known}")
        return [_split(f"plot {', '.join(held_out)}", np.isin(plots, held_out))]
    if plan.kind is SplitKind.EACH_PLOT:
        return [_split(f"plot {plot}", plots == plot) for plot in np.unique(plots)]
    folds = _folds_of(labels, plots, plan.folds)
    return [_split(f"fold {fold}", folds == fold) for fold in np.unique(folds)]


def refuse_leaks(labels: Sequence[Label], digests: Sequence[bytes], splits: list[Split]) -> None:
    """A picture on both sides of a split would be recognised, not rated."""
    problems = {}
    for split in splits:
        learned = {digests[index]: labels[index] for index in split.train}
        for index in split.test:
            if twin := learned.get(digests[index]):
                pair = frozenset([labels[index].where, twin.where])
                problems[pair] = (
                    f"{labels[index].where}: the same picture is on the other side of the split "
                    f"({twin.where})"
                )
    refuse(list(problems.values()))


def _split(name: str, is_test: NDArray[np.bool_]) -> Split:
    if is_test.all() or not is_test.any():
        raise PlotcamError(f"holding out {name} leaves no frames to train on, or none to test on")
    return Split(name, np.flatnonzero(~is_test), np.flatnonzero(is_test))


def _random_frames(labels: Sequence[Label], seed: int) -> NDArray[np.bool_]:
    rng, ratings = np.random.default_rng(seed), np.array([label.rating for label in labels])
    is_test = np.zeros(len(labels), dtype=bool)
    for rating in np.unique(ratings):
        members = rng.permutation(np.flatnonzero(ratings == rating))
        is_test[members[: round(_RANDOM_TEST_SHARE * len(members))]] = True
    return is_test


def _plots_of(labels: Sequence[Label]) -> NDArray[np.str_]:
    if len({label.plot for label in labels}) < 2:
        raise PlotcamError(
            "holding plots out needs frames of two plots or more, named in a plot column or in "
            "the file names. `--split random` needs none, but its figures are optimistic"
        )
    refuse([f"{label.where}: the frame has no plot" for label in labels if not label.plot])
    refuse_respelled_plots(labels)
    return np.array([label.plot for label in labels])


def _most_varied_plots(labels: Sequence[Label], plots: NDArray[np.str_]) -> list[str]:
    """As in the paper, test where the ratings are most evenly spread."""

    def entropy(plot: str) -> float:
        counts = Counter(label.rating for label in labels if label.plot == plot)
        shares = np.array(list(counts.values())) / counts.total()
        return float(-shares @ np.log(shares))

    ranked = sorted(map(str, np.unique(plots)), key=entropy, reverse=True)
    return ranked[: max(1, int(_HELD_OUT_PLOT_SHARE * len(ranked)))]


def _folds_of(
    labels: Sequence[Label], plots: NDArray[np.str_], count: int | None
) -> NDArray[np.str_]:
    if count is None and any(label.fold for label in labels):
        return _given_folds(labels)
    sizes = Counter(plots)
    count = count or min(_DEFAULT_FOLDS, len(sizes))
    if count > len(sizes):
        raise PlotcamError(f"{count} folds need {count} plots, and there are {len(sizes)}")
    folds, filled = np.zeros(len(plots), dtype=int), np.zeros(count)
    for plot, size in sizes.most_common():
        emptiest = filled.argmin()
        folds[plots == plot] = emptiest + 1
        filled[emptiest] += size
    return folds.astype(str)


def _given_folds(labels: Sequence[Label]) -> NDArray[np.str_]:
    refuse([f"{label.where}: the frame has no fold" for label in labels if not label.fold])
    first: dict[str | None, Label] = {}
    refuse(
        [
            f"{label.where}: plot {label.plot} is in fold {label.fold}, and also in {other.fold}"
            for label in labels
            if (other := first.setdefault(label.plot, label)).fold != label.fold
        ]
    )
    return np.array([label.fold for label in labels])
