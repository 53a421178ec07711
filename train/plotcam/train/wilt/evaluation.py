"""A model file against rated frames."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from plotcam.core.images import UnreadablePictureError, read_frame
from plotcam.core.parallel import map_in_order
from plotcam.train.wilt.dataset import digest_of, picture_id
from plotcam.train.wilt.labels import Label, refuse
from plotcam.train.wilt.options import Progress, no_progress
from plotcam.train.wilt.results import Results, Scored
from plotcam.wilt.model import WiltModel


def evaluate(
    model: WiltModel, labels: Sequence[Label], progress: Progress = no_progress
) -> Results:
    scores, pictures = zip(*_scored(model, labels, progress), strict=True)
    notes = [f"Model {model.id} on {len(labels):,} rated frames, on scores rounded to ratings."]
    notes += _warnings(model, labels, pictures)
    return Results([Scored(labels, np.array(scores), margin=model.manifest.margin)], notes)


def score_labels(
    model: WiltModel, labels: Sequence[Label], progress: Progress = no_progress
) -> NDArray[np.float64]:
    return np.array([score for score, _ in _scored(model, labels, progress)])


def _scored(
    model: WiltModel, labels: Sequence[Label], progress: Progress
) -> list[tuple[float, str]]:
    """Each frame's score, and its picture's id."""

    def score(label: Label) -> tuple[float, str] | str:
        try:
            frame = read_frame(label.path)
        except UnreadablePictureError as error:
            return f"{label.where}: {error}"
        return model.score(frame).wilt, picture_id(digest_of(frame))

    found = list(progress(map_in_order(score, labels), "Scoring", len(labels)))
    refuse([problem for problem in found if isinstance(problem, str)])
    return [result for result in found if not isinstance(result, str)]


def _warnings(model: WiltModel, labels: Sequence[Label], pictures: Sequence[str]) -> Iterator[str]:
    """Whatever the model has already learned of these frames, which flatters it."""
    plots, adaptations = {label.plot for label in labels}, model.card.get("adaptations", [])
    if trained := plots.intersection(model.card["data"]["plots"]):
        yield f"OPTIMISTIC: it was trained on plots of these names: {_listed(trained)}."
    known = {picture for step in adaptations for picture in step.get("pictures", [])}
    if count := sum(picture in known for picture in pictures):
        yield (
            f"OPTIMISTIC: it was adapted to {count:,} of these very frames, and has learned their "
            "ratings. Judge it on days that it has not seen."
        )
    elif adapted := plots.intersection(plot for step in adaptations for plot in step["plots"]):
        yield f"OPTIMISTIC: it was adapted to plots of these names: {_listed(adapted)}."


def _listed(plots: Iterable[str | None]) -> str:
    return ", ".join(sorted(map(str, plots)))
