"""A model file against rated frames."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from plotcam.core.images import RGB
from plotcam.core.quality import OK
from plotcam.train.wilt.dataset import digest_of, map_frames, picture_id
from plotcam.train.wilt.labels import Label
from plotcam.train.wilt.options import Progress, no_progress
from plotcam.train.wilt.results import Results, Scored
from plotcam.wilt.assess import assess
from plotcam.wilt.model import WiltModel


def evaluate(
    model: WiltModel, labels: Sequence[Label], progress: Progress = no_progress
) -> Results:
    def examine(_index: int, frame: RGB) -> tuple[float, str, str]:
        quality, score, *_ = assess(frame, model)
        return (score or model.score(frame)).wilt, picture_id(digest_of(frame)), quality

    scores, pictures, qualities = zip(
        *map_frames(examine, labels, "Scoring", progress), strict=True
    )
    notes = [f"Model {model.id} on {len(labels):,} rated frames, on scores rounded to ratings."]
    if refusals := describe_refusals(qualities):
        notes.append(f"{refusals}. They count here, though a camera would give them no score.")
    notes += _warnings(model, labels, pictures)
    return Results([Scored(labels, np.array(scores), margin=model.manifest.margin)], notes)


def score_labels(
    model: WiltModel, labels: Sequence[Label], progress: Progress = no_progress
) -> NDArray[np.float64]:
    scores = map_frames(lambda _, frame: model.score(frame).wilt, labels, "Scoring", progress)
    return np.array(scores)


def describe_refusals(qualities: Sequence[str]) -> str | None:
    if not (counts := Counter(quality for quality in qualities if quality != OK)):
        return None
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts.most_common())
    return f"The quality gate refuses {counts.total():,} of {len(qualities):,} frames ({reasons})"


def trunk_warnings(model: WiltModel, plots: set[str | None]) -> Iterator[str]:
    saw = model.card.get("trunk", {}).get("saw_without_ratings", {})
    if seen := plots.intersection(saw.get("plots", [])):
        yield (
            "OPTIMISTIC: its trunk learned from the frames, though not the ratings, of plots of "
            f"these names: {_listed(seen)}."
        )


def _warnings(model: WiltModel, labels: Sequence[Label], pictures: Sequence[str]) -> Iterator[str]:
    """Whatever the model has already learned of these frames, which flatters it."""
    plots, adaptations = {label.plot for label in labels}, model.card.get("adaptations", [])
    if trained := plots.intersection(model.card["data"]["plots"]):
        yield f"OPTIMISTIC: it was trained on plots of these names: {_listed(trained)}."
    yield from trunk_warnings(model, plots - trained)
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
