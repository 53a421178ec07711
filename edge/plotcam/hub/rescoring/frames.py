"""Scoring the frames that came by folder or card with another model."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

from plotcam.core.parallel import map_in_order
from plotcam.core.plot_views import Edges
from plotcam.core.wording import some_of
from plotcam.hub.db.imported_frames import (
    ImportedFrame,
    add_verdict,
    card_frames_lacking,
    folder_frames_lacking,
)
from plotcam.hub.db.seasons import season_in_view
from plotcam.hub.db.store import Store
from plotcam.wilt.ids import id_of
from plotcam.wilt.region import Region

Progress = Callable[[Iterator[Any]], Iterable[Any]]  # it may show how far they are, or stop early


class Outcome(StrEnum):
    SCORED = "scored"
    REFUSED = "refused by the gate"
    NOT_HELD = "not held"
    NO_REGION = "of an unknown region"


def rescore_frames(
    store: Store,
    path: Path,
    progress: Progress,
    *,
    cards: Sequence[str] | None = None,
    region: Edges | None = None,
    workers: int | None = None,
) -> list[str]:
    """Add that model's verdict on each of the season's frames that lacks it, and report.

    `cards` narrows those from cards to some cameras', and `region` is for any that names none.
    """
    model = id_of(path)
    results: dict[Outcome, list[ImportedFrame]] = defaultdict(list)
    ready = []
    for frame in (
        *folder_frames_lacking(store, model),
        *card_frames_lacking(store, model, cards, region),
    ):
        if not frame.path:
            results[Outcome.NOT_HELD].append(frame)
        elif not frame.region:
            results[Outcome.NO_REGION].append(frame)
        else:
            ready.append(frame)
    if ready:
        for frame, fields in progress(_verdicts(ready, path, workers)):
            results[_record(store, frame, fields)].append(frame)
    return list(_report(store, results, model))


def rescore_command(season: Store) -> str:
    return f"plotcam hub season rescore --season {shlex.quote(str(season_in_view(season).name))}"


def _report(
    season: Store, results: dict[Outcome, list[ImportedFrame]], model: str
) -> Iterator[str]:
    if results:
        outcomes = ", ".join(f"{len(results[one]):,} {one}" for one in Outcome if one in results)
        yield f"Rescored imported frames with model {model}: {outcomes}."
    if plots := {frame.plot for frame in results.get(Outcome.NOT_HELD, ())}:
        yield (
            "A ranking on that model leaves out the frames that the hub does not hold, of plots "
            f"{some_of(sorted(plots))}. Import their files again."
        )
    if cameras := sorted({frame.camera for frame in results.get(Outcome.NO_REGION, ())}):
        yield (
            f"The readings of {some_of(cameras)} do not say which region of the frame to score, "
            "so a ranking on that model leaves them out. Give the capture.region that each "
            f"camera had. If it had none: {rescore_command(season)} --model {model} "
            f"--region 0,0,1,1 {' '.join(f'--camera {camera}' for camera in cameras)}"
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
        assert frame.region
        try:
            assessment = assess(read_frame(frame.path), model, Region(*frame.region))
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
