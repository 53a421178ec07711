"""Rater against rater against model: section 4.4 of the paper."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.core.metrics import Agreement, agreement, to_ratings
from plotcam.train.wilt.evaluation import score_labels
from plotcam.train.wilt.labels import Label, load_labels
from plotcam.train.wilt.options import Progress, Source, no_progress
from plotcam.wilt.model import WiltModel

log = logging.getLogger(__name__)

Sheet = dict[str, list[int]]  # one rater's ratings of each frame, in the order given


class Pair(NamedTuple):
    first: str
    second: str
    figures: Agreement


def compare_raters(
    sources: Sequence[tuple[str, Source]], model: WiltModel | None, progress: Progress = no_progress
) -> list[Pair]:
    """Every pair with frames in common. A rater who rated frames twice is also its own pair.

    Each source comes with the name of its rater, which serves for the rows that name none.
    With a model, frames are matched by content, so they may have been renamed for a blind test.
    Without one they need not be at hand, and are matched by name.
    """
    sheets: dict[str, Sheet] = defaultdict(lambda: defaultdict(list))
    frames: dict[str, Label] = {}
    for rater, source in sources:
        for label in load_labels(source, need_files=model is not None):
            key = _content_key(label) if model else _name_key(label, source)
            sheets[label.rater or rater][key].append(label.rating)
            frames[key] = label
    if model:
        verdicts = to_ratings(score_labels(model, list(frames.values()), progress)).tolist()
        sheets[f"model {model.id}"] = {k: [v] for k, v in zip(frames, verdicts, strict=True)}
    if not (pairs := list(_pairs(sheets))):
        raise PlotcamError("no frame was rated twice, so there is nothing to compare")
    return pairs


def _pairs(sheets: dict[str, Sheet]) -> Iterator[Pair]:
    for (first, ours), (second, theirs) in combinations(sheets.items(), 2):
        if both := [(ours[key][0], theirs[key][0]) for key in ours if key in theirs]:
            yield _pair(first, second, both)
        else:
            log.info("%s and %s have no frame in common", first, second)
    for rater, sheet in sheets.items():
        if later := sum(len(ratings[2:]) for ratings in sheet.values()):
            log.info("%d ratings by %s come after a second look, and are left out", later, rater)
        if both := [(ratings[0], ratings[1]) for ratings in sheet.values() if len(ratings) > 1]:
            yield _pair(rater, f"{rater}, again", both)


def _pair(first: str, second: str, both: list[tuple[int, int]]) -> Pair:
    return Pair(first, second, agreement([a for a, _ in both], [b for _, b in both]))


def _content_key(label: Label) -> str:
    return hashlib.sha256(label.path.read_bytes()).hexdigest()


def _name_key(label: Label, source: Source) -> str:
    """A class folder's name is the rating, and so no part of the frame's."""
    root = Path(source.path)
    return Path(
        *label.path.relative_to(root).parts[1:] if root.is_dir() else label.path.parts
    ).as_posix()
