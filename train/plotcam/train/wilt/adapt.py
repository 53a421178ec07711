"""Fitting a model to a few ratings of one's own, from its file alone."""

import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor

from plotcam.core.errors import PlotcamError
from plotcam.core.scales import WORST_WILT
from plotcam.train.wilt.dataset import Dataset, picture_id
from plotcam.train.wilt.heads import Head, head_for
from plotcam.train.wilt.intervals import margin_for
from plotcam.train.wilt.labels import describe
from plotcam.train.wilt.last_layer import Restraint, Statistics, refit
from plotcam.train.wilt.model_file import HEAD, RATER, STATISTICS, arrays_of, seal, store_arrays
from plotcam.train.wilt.options import Network, Pooling, Progress, Settings, no_progress
from plotcam.train.wilt.results import Scored
from plotcam.train.wilt.views import embed_views, embedder_of
from plotcam.wilt.model import WiltModel

FEWEST_FRAMES = 10

_VIEWS = 4  # of each frame: itself, and augmented copies
_MOST_PARTS = 5
_SMALLEST_GAIN = 0.03  # of the old error; less is within the noise of a few dozen ratings
# What the old model knows weighs as much as this many new ratings.
_OLD_SCORES_WORTH = 40
_OLD_WEIGHTS_WORTH = 40
_DAYS_ERROR = 0.3  # how far a model may be off, all day on one plot, with no rater to blame
_OFFSET_COST = 0.02  # per squared rating


@dataclass(frozen=True)
class Adaptation:
    file: bytes
    old: Scored
    new: Scored  # each frame by a head that was fitted without it
    held_out: str
    is_better: bool


def adapt(
    file: bytes, data: Dataset, seed: int = 0, progress: Progress = no_progress
) -> Adaptation:
    """Learn how much harsher or milder the rater is, and then refit the head's last layer.

    The layer is held close to its old weights and to its old scores.
    """
    if (count := len(set(data.digests))) < FEWEST_FRAMES:
        raise PlotcamError(f"adapting needs {FEWEST_FRAMES} rated frames or more, not {count}")
    model, graph = WiltModel.from_bytes(file), onnx.load_from_string(file)
    if not (stored := _tensors(graph, STATISTICS)):
        raise PlotcamError(f"the model {model.id} holds no statistics, so it cannot be adapted")
    statistics, rater = Statistics(**stored), _tensors(graph, RATER)
    old_head = _head_of(model, graph, features=len(statistics.mean))
    before = _Fit(old_head, float(rater["offset"]) if rater else None)
    everything = np.arange(len(data.labels))
    views = embed_views(embedder_of(model), data, everything, _VIEWS, seed, progress)

    parts, held_out = _parts(data)
    scores = np.empty(len(parts))
    for part in np.unique(parts):
        fit = before.refitted(views[parts != part], data.ratings[parts != part], statistics)
        scores[parts == part] = fit.scores(views[parts == part, 0])
    old, new = Scored(data.labels, before.scores(views[:, 0])), Scored(data.labels, scores)

    after, is_better = before.refitted(views, data.ratings, statistics), _is_better(new, old)
    store_arrays(graph, HEAD, after.head.state_dict())
    if after.offset is not None:
        store_arrays(graph, RATER, {"offset": np.float32(after.offset)})
    step = describe(data.labels) | {
        "from": model.id,
        "held_out": held_out,
        "old_mae": round(old.agreement().mae, 4),
        "new_mae": round(new.agreement().mae, 4),
        "is_better": is_better,
        "offset": after.offset,
        "pictures": sorted({picture_id(digest) for digest in data.digests}),
    }
    card = model.card | {"adaptations": [*model.card.get("adaptations", []), step]}
    # These plots are no longer unseen, so their errors may widen the interval but not narrow it.
    margin = max(model.manifest.margin, margin_for(new.errors))
    return Adaptation(seal(graph, model.grid, margin, card), old, new, held_out, is_better)


class _Fit(NamedTuple):
    head: Head
    offset: float | None  # added to a score that is already within the scale; format 1 has none

    @torch.no_grad()
    def scores(self, embeddings: Tensor) -> NDArray[np.float64]:
        scores = self.head(embeddings).clamp(0, WORST_WILT) + (self.offset or 0)
        return np.asarray(scores.clamp(0, WORST_WILT), float)

    def refitted(self, views: Tensor, ratings: NDArray[np.int64], statistics: Statistics) -> "_Fit":
        head, count = copy.deepcopy(self.head), len(ratings)
        restraint = Restraint(_OLD_WEIGHTS_WORTH / count, _OLD_SCORES_WORTH / count)
        if self.offset is None:  # the layer's bias is free to move, and stands in for it
            refit(head, views, ratings, statistics, restraint)
            return _Fit(head, None)
        plain = _Fit(head, 0).scores(views[:, 0])
        offset = _offset(plain, ratings)
        targets = (ratings - offset).clip(0, WORST_WILT)
        # A rating at an end of the scale says only "this far, or further".
        targets = np.where(ratings == 0, np.minimum(targets, plain), targets)
        targets = np.where(ratings == WORST_WILT, np.maximum(targets, plain), targets)
        refit(head, views, targets, statistics, replace(restraint, level=restraint.scores))
        return _Fit(head, offset)


def _offset(scores: NDArray[np.float64], ratings: NDArray[np.int64]) -> float:
    """The constant that brings the scores closest to the ratings, if it is worth its cost.

    A small offset may be only the model's error on these days. A large one must not come free
    where the ratings are all at an end of the scale, which any larger one would fit as well.
    """
    offsets = np.arange(-100 * WORST_WILT, 100 * WORST_WILT + 1) / 100
    costs = _DAYS_ERROR * np.minimum(abs(offsets), _DAYS_ERROR) + _OFFSET_COST * offsets**2
    misses = (scores + offsets[:, None]).clip(0, WORST_WILT) - ratings
    return float(offsets[(np.square(misses).mean(1) + costs).argmin()])


def _is_better(new: Scored, old: Scored) -> bool:
    """Clearly closer in scores, and closer in ratings too."""
    closer = bool(abs(new.errors).mean() < abs(old.errors).mean() * (1 - _SMALLEST_GAIN))
    return closer and new.agreement().mae < old.agreement().mae


def _tensors(graph: onnx.ModelProto, prefix: str) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays_of(graph, prefix).items()}


def _head_of(model: WiltModel, graph: onnx.ModelProto, features: int) -> Head:
    method = model.card["method"]
    settings = Settings(Network(method["network"]), Pooling(method["pooling"]), model.grid)
    head = head_for(settings, features)
    stored = _tensors(graph, HEAD)
    head.load_state_dict({name: stored[name] for name in head.state_dict()})
    return head


def _parts(data: Dataset) -> tuple[NDArray[np.intp], str]:
    """The part that each frame is held out with, and that in words.

    Neighbouring frames are near copies, so they must leave together.
    """
    first = [data.labels[data.digests.index(digest)] for digest in data.digests]
    days = [f"{label.plot} {label.time and label.time.date()}" for label in first]
    if len(set(days)) > 1:
        return np.unique(days, return_inverse=True)[1] % _MOST_PARTS, "whole days of a plot"
    places = [f"{label.time} {label.path}" for label in first]
    ranks = np.unique(places, return_inverse=True)[1]
    return ranks * _MOST_PARTS // (ranks.max() + 1), "stretches of one day, which is optimistic"
