"""Scoring the frames that came by folder or card with another model."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

from plotcam.core.parallel import map_in_order
from plotcam.core.wording import some_of
from plotcam.hub.db.imported_frames import (
    ImportedFrame,
    add_verdict,
    card_frames_lacking,
    folder_frames_lacking,
)
from plotcam.hub.db.store import Store
from plotcam.wilt.ids import id_of
from plotcam.wilt.region import Region

Progress = Callable[[Iterator[Any]], Iterable[Any]]  # it may show how far they are, or stop early


class Outcome(StrEnum):
    SCORED = "scored"
    REFUSED = "refused by the gate"
    NOT_HELD = "not held"


def rescore_frames(
    store: Store,
    path: Path,
    progress: Progress,
    *,
    cards: Sequence[str] | None = None,
    workers: int | None = None,
) -> list[str]:
    """Add that model's verdict on each of the season's frames that lacks it, and report.

    `cards` narrows those from cards to some cameras'.
    """
    model = id_of(path)
    frames = folder_frames_lacking(store, model) + card_frames_lacking(store, model, cards)
    results = [(Outcome.NOT_HELD, frame.plot) for frame in frames if not frame.path]
    if held := [frame for frame in frames if frame.path]:
        for frame, fields in progress(_verdicts(held, path, workers)):
            results.append((_record(store, frame, fields), frame.plot))
    return list(_report(results, model))


def _report(results: list[tuple[Outcome, str]], model: str) -> Iterator[str]:
    if counts := Counter(outcome for outcome, _ in results):
        outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.most_common())
        yield f"Rescored imported frames with model {model}: {outcomes}."
    if plots := {plot for outcome, plot in results if outcome == Outcome.NOT_HELD}:
        yield (
            "A ranking on that model leaves out the frames that the hub does not hold, of plots "
            f"{some_of(sorted(plots))}. Import their files again."
        )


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
            assessment = assess(
                read_frame(frame.path), model, frame.region and Region(*frame.region)
            )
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
