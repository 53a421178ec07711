"""Scores of held-out frames, and the figures that follow from them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plotcam.core.metrics import Agreement, agreement, to_ratings
from plotcam.core.scales import WILT_SCALE
from plotcam.train.wilt.intervals import covered_by_other_plots
from plotcam.train.wilt.labels import Label

FIGURES = (
    "accuracy", "within_one", "mae", "rmse", "bias", "kappa",
    "macro_accuracy", "macro_within_one", "macro_mae", "macro_precision", "macro_f1",
)  # fmt: skip


@dataclass(frozen=True)
class Scored:
    """One seed's scores, each from a network that was not trained on the frame."""

    labels: Sequence[Label]
    scores: NDArray[np.float64]
    seed: int = 0
    scale: Sequence[int] = WILT_SCALE
    float_scores: NDArray[np.float64] | None = None  # if `scores` are an int8 file's
    has_interval: bool = False  # the model that these stand for will give one
    margin: float | None = None  # of the interval, if it was set without these frames

    @cached_property
    def ratings(self) -> NDArray[np.int64]:
        return np.array([label.rating for label in self.labels])

    @cached_property
    def errors(self) -> NDArray[np.float64]:
        return self.scores - self.ratings

    @cached_property
    def covered(self) -> NDArray[np.bool_] | None:
        """Whether each rating lies in its score's interval, where that can be told fairly."""
        if self.margin is not None:
            return abs(self.errors) <= self.margin
        if not self.has_interval:
            return None
        return covered_by_other_plots(self.errors, [label.plot for label in self.labels])

    def agreement(self, plot: str | None = None) -> Agreement:
        chosen = self._in(plot)
        return self._agreement(self.ratings[chosen], self.scores[chosen])

    def coverage(self, plot: str | None = None) -> float | None:
        return None if self.covered is None else float(self.covered[self._in(plot)].mean())

    def plot_day_error(self, plot: str | None = None) -> float | None:
        """How far a plot's mean score for a day is from its mean rating, which is what ranks it."""
        days = defaultdict(list)
        for label, error in zip(self.labels, self.errors, strict=True):
            if label.plot and label.time and plot in (None, label.plot):
                days[label.plot, label.time.date()].append(error)
        return float(np.mean([abs(np.mean(errors)) for errors in days.values()])) if days else None

    def float_mae(self) -> float | None:
        if self.float_scores is None:
            return None
        return self._agreement(self.ratings, self.float_scores).mae

    def _agreement(self, ratings: NDArray[np.int64], scores: NDArray[np.float64]) -> Agreement:
        return agreement(ratings, to_ratings(scores, self.scale), self.scale)

    def _in(self, plot: str | None) -> NDArray[np.bool_]:
        return np.array([plot in (None, label.plot) for label in self.labels])


class Figure(NamedTuple):
    mean: float
    sd: float | None  # over seeds; None if there was one

    def __str__(self) -> str:
        return f"{self.mean:.3f}" + ("" if self.sd is None else f" ± {self.sd:.3f}")


@dataclass(frozen=True)
class Results:
    seeds: Sequence[Scored]
    notes: Sequence[str] = ()  # what was done, and how far to trust it
    losses: dict[str, list[float]] = field(default_factory=dict)  # by epoch, for each network

    def over_seeds(self, measure: Callable[[Scored], float | None]) -> Figure | None:
        values = [value for scored in self.seeds if (value := measure(scored)) is not None]
        if not values:
            return None
        sd = round(float(np.std(values, ddof=1)), 4) if len(values) > 1 else None
        return Figure(round(float(np.mean(values)), 4), sd)

    def figure(self, name: str, plot: str | None = None) -> Figure | None:
        return self.over_seeds(lambda scored: getattr(scored.agreement(plot), name))

    def summary(self) -> dict[str, Figure]:
        figures = {name: self.figure(name) for name in FIGURES}
        figures["plot_day_error"] = self.over_seeds(Scored.plot_day_error)
        figures["mae_before_quantizing"] = self.over_seeds(Scored.float_mae)
        figures["interval_coverage"] = self.over_seeds(Scored.coverage)
        return {name: figure for name, figure in figures.items() if figure}
