"""Fitting a model to a few ratings of one's own, from its file alone."""

import copy
from dataclasses import dataclass

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor

from plotcam.core.errors import PlotcamError
from plotcam.core.parallel import map_in_order
from plotcam.train.wilt.augment import ACROSS_CAMERAS
from plotcam.train.wilt.dataset import Dataset
from plotcam.train.wilt.heads import Head, head_for
from plotcam.train.wilt.intervals import margin_for
from plotcam.train.wilt.labels import describe
from plotcam.train.wilt.model_file import HEAD, STATISTICS, arrays_of, seal, store_arrays
from plotcam.train.wilt.options import Network, Pooling, Progress, Settings, no_progress
from plotcam.train.wilt.refit import Restraint, Statistics, refit
from plotcam.train.wilt.results import Scored
from plotcam.wilt.model import WiltModel

FEWEST_FRAMES = 10

_VIEWS = 4  # of each frame: itself, and augmented copies
_MOST_PARTS = 5
_SMALLEST_GAIN = 0.03  # of the old error; less is within the noise of a few dozen ratings
# What the old model knows weighs as much as this many new ratings.
_OLD_SCORES_WORTH = 40
_OLD_WEIGHTS_WORTH = 40


@dataclass(frozen=True)
class Adaptation:
    file: bytes
    old: Scored
    new: Scored  # each frame by a head that was fitted without it
    held_out: str

    @property
    def is_better(self) -> bool:
        """Clearly closer in scores, and closer in ratings too."""
        old_error, new_error = (abs(scored.errors).mean() for scored in (self.old, self.new))
        closer = bool(new_error < old_error * (1 - _SMALLEST_GAIN))
        return closer and self.new.agreement().mae < self.old.agreement().mae


def adapt(
    file: bytes, data: Dataset, seed: int = 0, progress: Progress = no_progress
) -> Adaptation:
    """Refit the head's last layer, held close to its old weights and to its old scores."""
    if (count := len(set(data.digests))) < FEWEST_FRAMES:
        raise PlotcamError(f"adapting needs {FEWEST_FRAMES} rated frames or more, not {count}")
    model, graph = WiltModel.from_bytes(file), onnx.load_from_string(file)
    if not (stored := _tensors(graph, STATISTICS)):
        raise PlotcamError(f"the model {model.id} holds no statistics, so it cannot be adapted")
    statistics = Statistics(**stored)
    old_head = _head_of(model, graph, features=len(statistics.mean))
    views = _embedded_views(model, data, seed, progress)

    def refitted(chosen: NDArray[np.bool_]) -> Head:
        head, count = copy.deepcopy(old_head), int(chosen.sum())
        restraint = Restraint(_OLD_WEIGHTS_WORTH / count, _OLD_SCORES_WORTH / count)
        refit(head, views[torch.from_numpy(chosen)], data.ratings[chosen], statistics, restraint)
        return head

    parts, held_out = _parts(data)
    scores = np.empty(len(parts))
    for part in np.unique(parts):
        scores[parts == part] = _scores(refitted(parts != part), views[parts == part, 0])
    old, new = Scored(data.labels, _scores(old_head, views[:, 0])), Scored(data.labels, scores)

    store_arrays(graph, HEAD, refitted(np.ones(len(parts), dtype=bool)).state_dict())
    step = describe(data.labels) | {"from": model.id, "held_out": held_out}
    step |= {"old_mae": round(old.agreement().mae, 4), "new_mae": round(new.agreement().mae, 4)}
    card = model.card | {"adaptations": [*model.card.get("adaptations", []), step]}
    # These plots are no longer unseen, so their errors may widen the interval but not narrow it.
    margin = max(model.manifest.margin, margin_for(new.errors))
    return Adaptation(seal(graph, model.grid, margin, card), old, new, held_out)


def _tensors(graph: onnx.ModelProto, prefix: str) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays_of(graph, prefix).items()}


def _head_of(model: WiltModel, graph: onnx.ModelProto, features: int) -> Head:
    method = model.card["method"]
    settings = Settings(Network(method["network"]), Pooling(method["pooling"]), model.grid)
    head = head_for(settings, features)
    stored = _tensors(graph, HEAD)
    head.load_state_dict({name: stored[name] for name in head.state_dict()})
    return head


def _embedded_views(model: WiltModel, data: Dataset, seed: int, progress: Progress) -> Tensor:
    """Frames x views x patches x features."""

    def embed(index: int) -> NDArray[np.float32]:
        views = ACROSS_CAMERAS.views(data.frames[index], _VIEWS, (seed, index))
        return np.stack([model.embed(view) for view in views])

    count = len(data.labels)
    return torch.from_numpy(
        np.stack(list(progress(map_in_order(embed, range(count)), "Embedding", count)))
    )


@torch.no_grad()
def _scores(head: Head, embeddings: Tensor) -> NDArray[np.float64]:
    return head.explain(embeddings)[0].double().numpy()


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
