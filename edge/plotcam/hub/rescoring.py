"""Keeping imported frames scored by the model that the field runs, so that one ranking holds both.

Earlier seasons are left alone, since their rankings may have been published.
Cameras rescore their own frames, those that came by card included: only they know their `region`.
"""

import hashlib
import logging
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from plotcam.core.parallel import map_in_order
from plotcam.core.wording import some_of
from plotcam.hub.db.cameras import model_in_use
from plotcam.hub.db.imported_frames import (
    ImportedFrame,
    add_verdict,
    frames_lacking,
    imported_row_count,
)
from plotcam.hub.db.store import Store
from plotcam.hub.rollout import Deployments
from plotcam.hub.roster import EVERY_CAMERA
from plotcam.wilt.bundled import BUNDLED

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 10


class Outcome(StrEnum):
    SCORED = "scored"
    REFUSED = "refused by the gate"
    NOT_HELD = "not held"


class Rescored(NamedTuple):
    outcome: Outcome
    plot: str


def field_model(store: Store) -> Path | None:
    """The one deployed to every camera, or else the one that most run, if the hub has its file."""
    deployments = Deployments(store.data_dir)
    roster = deployments.roster()
    if planned := roster.plan_of(EVERY_CAMERA).model:
        return deployments.folder / planned.name
    if not (in_use := model_in_use(store)):
        return None
    deployed = (deployments.folder / file.name for file in roster.files if file.id == in_use)
    return next(deployed, None) or (BUNDLED if in_use == _bundled_id() else None)


def id_of(model: Path) -> str:
    """Without the time and memory that it takes to load it."""
    with model.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def rescore_imports(store: Store, path: Path, workers: int | None = None) -> Iterator[Rescored]:
    """Add that model's verdict on each frame that lacks it, as the iterator is consumed."""
    frames = frames_lacking(store, id_of(path))
    yield from (Rescored(Outcome.NOT_HELD, frame.plot) for frame in frames if not frame.path)
    if held := [frame for frame in frames if frame.path]:
        for frame, fields in _verdicts(held, path, workers):
            yield Rescored(_record(store, frame, fields), frame.plot)


def report(results: Sequence[Rescored], model: Path) -> Iterator[str]:
    if counts := Counter(result.outcome for result in results):
        outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.most_common())
        yield f"Rescored imported frames with model {id_of(model)}: {outcomes}."
    if plots := {result.plot for result in results if result.outcome == Outcome.NOT_HELD}:
        yield (
            "A ranking on that model leaves out the frames that the hub does not hold, of plots "
            f"{some_of(sorted(plots))}. Import their files again."
        )


class Rescorer:
    """A running hub's share: an upgrade of the cameras changes the model with no command given."""

    def __init__(self, store: Store, stop: threading.Event) -> None:
        self._store, self._stop = store, stop
        self._done: tuple[Path, int] | None = None

    def step(self) -> None:
        rows = imported_row_count(self._store)
        if rows and (model := field_model(self._store)) and self._done != (model, rows):
            results = rescore_imports(self._store, model, workers=1)
            for line in report(list(takewhile(lambda _: not self._stop.is_set(), results)), model):
                log.info("%s", line)
            self._done = model, rows
        self._stop.wait(_LOOK_EVERY_S)


@cache
def _bundled_id() -> str:
    return id_of(BUNDLED)


def _verdicts(
    frames: list[ImportedFrame], path: Path, workers: int | None
) -> Iterator[tuple[ImportedFrame, dict[str, Any] | None]]:
    """The fields of each frame's reading; None if its picture cannot be read."""
    # These are large, and most hubs never need them.
    from plotcam.core.images import UnreadablePictureError, read_frame
    from plotcam.wilt import WiltModel
    from plotcam.wilt.assess import assess, reading_fields

    model = WiltModel.load(path)

    def judge(frame: ImportedFrame) -> tuple[ImportedFrame, dict[str, Any] | None]:
        assert frame.path
        try:
            assessment = assess(read_frame(frame.path), model)
        except UnreadablePictureError:
            return frame, None
        # A refusal names the model too, so that the frame is not judged again.
        return frame, reading_fields(assessment, model) | {"model": model.id}

    return map_in_order(judge, frames, workers)


def _record(store: Store, frame: ImportedFrame, fields: dict[str, Any] | None) -> Outcome:
    if not fields:
        return Outcome.NOT_HELD
    add_verdict(store, frame, fields)
    return Outcome.REFUSED if fields["wilt"] is None else Outcome.SCORED
