"""The rated frames and their labels, as `plotcam train wilt` takes them."""

import shutil
from collections import defaultdict
from pathlib import Path
from statistics import median_low

from plotcam.core.errors import PlotcamError
from plotcam.core.files import write_atomically
from plotcam.core.tables.write import Row, csv_chunks
from plotcam.hub.db.frames import frame_state
from plotcam.hub.db.ratings import Rating
from plotcam.hub.db.store import Store
from plotcam.hub.rating.given import first_looks, ratings
from plotcam.hub.trial.location import observe_site

LABELS_NAME = "labels.csv"

_COLUMNS = ("file", "rating", "plot", "time", "camera", "capture", "raters")


def write_dataset(store: Store, folder: Path) -> int:
    """Write each rated frame that the hub holds, once. Return how many.

    Its label is the lower median of its raters' first looks.
    """
    labels = folder / LABELS_NAME
    if labels.exists() and not labels.read_bytes().startswith(",".join(_COLUMNS).encode()):
        raise PlotcamError(f"{labels} is not from a hub, and would be lost: name another folder")
    by_picture: dict[Path, list[Rating]] = defaultdict(list)
    for rating in first_looks(ratings(store)):
        if path := frame_state(store, rating.camera, rating.capture).path:
            by_picture[path].append(rating)
    if not by_picture:
        raise PlotcamError("the hub holds no rated frame yet: rate some, or import ratings")
    (folder / "frames").mkdir(parents=True, exist_ok=True)
    zone = observe_site(store).zone
    rows: list[Row] = []
    for path, given in sorted(by_picture.items(), key=lambda item: item[1][0].at):
        first, file = given[0], f"frames/{path.name}"
        shutil.copyfile(path, folder / file)
        # One picture may have come in under two cameras' names.
        grades = {rating.rater: rating.grade for rating in reversed(given)}
        label = median_low(grades.values())
        at = first.at.astimezone(zone)
        rows.append((file, label, first.plot, at, first.camera, first.capture, len(grades)))
    write_atomically(labels, "".join(csv_chunks(_COLUMNS, rows)).encode())
    return len(rows)


def rated_frames_not_held(store: Store) -> int:
    frames = {rating.frame for rating in ratings(store)}
    return sum(frame_state(store, *frame).state != "held" for frame in frames)
