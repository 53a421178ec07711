"""The model against the raters, and the raters against themselves and each other."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from plotcam.core.metrics import Agreement, agreement, to_ratings
from plotcam.hub.analysis.model_choice import ranked_scores
from plotcam.hub.db.ratings import Rating
from plotcam.hub.db.store import Store
from plotcam.hub.rating.given import first_looks, ratings


@dataclass(frozen=True)
class PlotReview:
    plot: str
    count: int
    rated_mean: float
    bias: float  # the model's rating less the rater's


@dataclass(frozen=True)
class RaterReview:
    rater: str
    with_model: Agreement | None
    with_self: Agreement | None  # on repeats


@dataclass(frozen=True)
class Review:
    model: str | None
    unscored: int  # ratings of frames that this model has not scored
    overall: Agreement | None
    between_raters: Agreement | None
    plots: list[PlotReview]  # the most surely biased first
    raters: list[RaterReview]


def review(store: Store, model: str | None = None) -> Review:
    if model is None and (scores := ranked_scores(store)):
        model = scores.model  # never a mixture
    given = ratings(store, model=model)
    looks, firsts = _grouped(given, lambda one: (one.rater, *one.frame)), first_looks(given)
    scored = [rating for rating in firsts if rating.wilt is not None]
    by_frame = _grouped(firsts, lambda rating: rating.frame)
    by_plot = _grouped(scored, lambda rating: (rating.plot or rating.camera,))
    plots = [_plot_review(plot, group) for (plot,), group in by_plot.items()]
    repeats = [(first, again[0]) for first, *again in looks.values() if again]
    return Review(
        model=model,
        unscored=len(firsts) - len(scored),
        overall=_with_model(scored),
        between_raters=_between(
            [pair for group in by_frame.values() for pair in combinations(group, 2)]
        ),
        plots=sorted(plots, key=lambda plot: -abs(plot.bias) * plot.count**0.5),
        raters=[
            RaterReview(
                rater,
                _with_model([rating for rating in scored if rating.rater == rater]),
                _between([pair for pair in repeats if pair[0].rater == rater]),
            )
            for rater in sorted({rating.rater for rating in firsts})
        ],
    )


def _plot_review(plot: str, scored: Sequence[Rating]) -> PlotReview:
    rated_mean = fmean(rating.rating for rating in scored)
    return PlotReview(plot, len(scored), rated_mean, fmean(_predicted(scored)) - rated_mean)


def _with_model(scored: Sequence[Rating]) -> Agreement | None:
    return agreement([rating.grade for rating in scored], _predicted(scored)) if scored else None


def _predicted(scored: Sequence[Rating]) -> list[int]:
    return list(map(int, to_ratings([rating.wilt or 0 for rating in scored])))


def _between(pairs: Sequence[tuple[Rating, Rating]]) -> Agreement | None:
    if not pairs:
        return None
    return agreement([first.grade for first, _ in pairs], [second.grade for _, second in pairs])


def _grouped(
    given: Iterable[Rating], key: Callable[[Rating], tuple[str, ...]]
) -> dict[tuple[str, ...], list[Rating]]:
    groups = defaultdict(list)
    for rating in given:
        groups[key(rating)].append(rating)
    return groups
