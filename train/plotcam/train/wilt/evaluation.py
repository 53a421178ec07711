"""A model file against rated frames."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from plotcam.core.images import UnreadablePictureError, read_frame
from plotcam.core.parallel import map_in_order
from plotcam.train.wilt.labels import Label, refuse
from plotcam.train.wilt.options import Progress, no_progress
from plotcam.train.wilt.results import Results, Scored
from plotcam.wilt.model import WiltModel


def evaluate(
    model: WiltModel, labels: Sequence[Label], progress: Progress = no_progress
) -> Results:
    scores = score_labels(model, labels, progress)
    notes = [f"Model {model.id} on {len(labels):,} rated frames, on scores rounded to ratings."]
    if seen := sorted({label.plot or "" for label in labels} & set(model.card["data"]["plots"])):
        notes.append(f"OPTIMISTIC: it was trained on plots of these names: {', '.join(seen)}.")
    return Results([Scored(labels, scores, margin=model.manifest.margin)], notes)


def score_labels(
    model: WiltModel, labels: Sequence[Label], progress: Progress = no_progress
) -> NDArray[np.float64]:
    def score(label: Label) -> float | str:
        try:
            return model.score(read_frame(label.path)).wilt
        except UnreadablePictureError as error:
            return f"{label.where}: {error}"

    found = list(progress(map_in_order(score, labels), "Scoring", len(labels)))
    refuse([problem for problem in found if isinstance(problem, str)])
    return np.array(found)
