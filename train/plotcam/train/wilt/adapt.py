"""Fitting a model to a few ratings of one's own, from its file alone, and judging the result.

The model will rank plots that nobody rated, and most of its error is a bias for each plot. A layer
that is refitted to a few plots learns their biases, and then puts other plots out of order. So it
is kept only if it proves itself on plots that were held out. An offset leaves the order alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx
from numpy.typing import NDArray

from plotcam.core.errors import PlotcamError
from plotcam.core.parallel import map_in_order
from plotcam.core.quality import OK
from plotcam.train.wilt.corrections import Corrector, Fit
from plotcam.train.wilt.dataset import Dataset, picture_id
from plotcam.train.wilt.evaluation import describe_refusals
from plotcam.train.wilt.gains import gains_across_plots, gains_much, is_closer
from plotcam.train.wilt.intervals import margin_for
from plotcam.train.wilt.labels import Label, describe, refuse_respelled_plots
from plotcam.train.wilt.last_layer import (
    Array,
    HeadFunction,
    LinearHead,
    Statistics,
    head_arrays_of,
    layer_of,
)
from plotcam.train.wilt.model_file import HEAD, RATER, STATISTICS, arrays_of, seal, store_arrays
from plotcam.train.wilt.options import Network, Pooling, Progress, Settings, no_progress
from plotcam.train.wilt.results import Scored
from plotcam.train.wilt.splits import Indices
from plotcam.train.wilt.views import embed_views, embedder_of
from plotcam.wilt.assess import assess
from plotcam.wilt.model import WiltModel

FEWEST_FRAMES = 10

_VIEWS = 4  # of each frame: itself, and augmented copies
_MOST_PARTS = 5


@dataclass(frozen=True)
class Adaptation:
    file: bytes
    old: Scored
    new: Scored  # each frame by a fit that was made without it
    notes: Sequence[str]  # what was left out, changed and held out
    is_better: bool


def adapt(
    file: bytes, data: Dataset, seed: int = 0, progress: Progress = no_progress
) -> Adaptation:
    """Learn how much harsher or milder the rater is, and refit the last layer if that helps."""
    refuse_respelled_plots(data.labels)
    model, graph = WiltModel.from_bytes(file), onnx.load_from_string(file)
    corrector = _corrector(model, graph)
    sound, notes = _sound_frames(data, model, progress)
    labels, ratings = _as_first_listed(data, sound), data.ratings[sound]
    views = embed_views(embedder_of(model, corrector.head), data, sound, _VIEWS, seed, progress)
    parts, held_out = _parts(labels)

    def tried(correct: Callable[[Array, Array], Fit]) -> Scored:
        scores = np.empty(len(parts))
        for part in np.unique(parts):
            fit = correct(views[parts != part], ratings[parts != part])
            scores[parts == part] = corrector.scores(fit, views[parts == part])
        return Scored(labels, scores)

    old, new = Scored(labels, corrector.scores(corrector.old, views)), tried(corrector.shifted)
    refitted = tried(corrector.refitted)
    if is_refitted := is_closer(refitted, new) and gains_across_plots(refitted, new):
        new = refitted
    fit = (corrector.refitted if is_refitted else corrector.shifted)(views, ratings)
    store_arrays(graph, HEAD, head_arrays_of(fit.layer))
    if fit.offset is not None:
        store_arrays(graph, RATER, {"offset": np.float32(fit.offset)})

    is_better = is_closer(new, old) and (gains_across_plots(new, old) or gains_much(new, old))
    step = describe(labels) | {
        "from": model.id,
        "held_out": held_out,
        "old_mae": round(old.agreement().mae, 4),
        "new_mae": round(new.agreement().mae, 4),
        "is_better": is_better,
        "offset": fit.offset,
        "is_refitted": is_refitted,
        "pictures": sorted({picture_id(data.digests[index]) for index in sound}),
    }
    card = model.card | {"adaptations": [*model.card.get("adaptations", []), step]}
    # These plots are no longer unseen, so their errors may widen the interval but not narrow it.
    margin = max(model.manifest.margin, margin_for(new.errors))
    notes += [
        _change_note(fit, is_refitted),
        f"Old against new on ratings that the new one had not seen, by {held_out}:",
    ]
    return Adaptation(seal(graph, model.grid, margin, card), old, new, notes, is_better)


def _sound_frames(data: Dataset, model: WiltModel, progress: Progress) -> tuple[Indices, list[str]]:
    """Those that a camera would score, and a note of the others, whose scores mean little."""
    count = len(data.labels)
    found = map_in_order(lambda index: assess(data.frames[index], model).quality, range(count))
    qualities = list(progress(found, "Checking", count))
    sound = [index for index, quality in enumerate(qualities) if quality == OK]
    refusals = describe_refusals(qualities)
    notes = [f"{refusals}. They are left out."] if refusals else []
    if (pictures := len({data.digests[index] for index in sound})) < FEWEST_FRAMES:
        need = f"adapting needs {FEWEST_FRAMES} rated frames or more, not {pictures}"
        raise PlotcamError(". ".join([need, *notes]))
    return np.array(sound), notes


def _as_first_listed(data: Dataset, indices: Indices) -> list[Label]:
    """A picture that is listed twice keeps its first plot and time, and so is held out as one."""
    firsts = dict(zip(reversed(data.digests), reversed(data.labels), strict=True))
    return [replace(firsts[data.digests[n]], rating=data.labels[n].rating) for n in indices]


def _corrector(model: WiltModel, graph: onnx.ModelProto) -> Corrector:
    if not (statistics := arrays_of(graph, STATISTICS)):
        raise PlotcamError(f"the model {model.id} holds no statistics, so it cannot be adapted")
    arrays, rater, method = arrays_of(graph, HEAD), arrays_of(graph, RATER), model.card["method"]
    settings = Settings(Network(method["network"]), Pooling(method["pooling"]), model.grid)
    head: HeadFunction = LinearHead()
    if not settings.has_linear_head:
        from plotcam.train.wilt.heads import TorchHead  # the only step here that needs torch

        head = TorchHead.stored(settings, arrays)
    old = Fit(layer_of(arrays), float(rater["offset"]) if rater else None)
    return Corrector(head, old, Statistics(**statistics))


def _parts(labels: Sequence[Label]) -> tuple[NDArray[np.intp], str]:
    """The part that each frame is held out with, and that in words. The larger, the fairer."""
    plots = [str(label.plot) for label in labels]
    days = [str(label.time and label.time.date()) for label in labels]
    for groups, words in ((plots, "whole plots"), (days, "whole days")):
        if len(set(groups)) > 1:
            return np.unique(groups, return_inverse=True)[1] % _MOST_PARTS, words
    ranks = np.unique([f"{label.time} {label.path}" for label in labels], return_inverse=True)[1]
    return ranks * _MOST_PARTS // (ranks.max() + 1), "stretches of one day, which is optimistic"


def _change_note(fit: Fit, is_refitted: bool) -> str:
    offset = "" if fit.offset is None else f"The offset to your ratings is {fit.offset:+.2f}. "
    if is_refitted:
        return f"{offset}The last layer is refitted, since that helps across your plots."
    return f"{offset}Frames keep their order, since a refit is not shown to help across plots."
