"""Many photos at once: they wait in a list, with a plot for each, until the user keeps it."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from plotcam.core.errors import PlotcamError
from plotcam.hub.analysis.photo_ratings import read_clues
from plotcam.hub.db.idc_photos import Arrival, kept_photos
from plotcam.hub.db.idc_waiting import (
    WaitingPhoto,
    add_waiting,
    clear_waiting,
    drop_pictures,
    waiting_photos,
)
from plotcam.hub.db.pictures import keep_picture
from plotcam.hub.db.store import Store
from plotcam.hub.idc.arrival import Upload, examine
from plotcam.hub.idc.filing import file_photo, plot_notes, remove_copies
from plotcam.hub.idc.route import Route
from plotcam.hub.trial.layout import natural_key
from plotcam.idc import Quality
from plotcam.idc.calibration import wall_clock


@dataclass(frozen=True)
class Line:
    photo: WaitingPhoto
    taken_at: datetime | None  # by the camera's clock
    plot: str | None
    notes: list[str]  # what the user should check

    @property
    def is_kept(self) -> bool:
        return bool(self.plot and self.photo.arrival.verdict)


def hold(store: Store, upload: Upload, walk_from: str | None) -> None:
    """With `walk_from`, photos that name no plot follow the walking order from that one."""
    route = Route(store)
    walk_from = walk_from and route.resolve(walk_from)
    arrival, png = examine(store, upload, route)
    with store.writing():
        add_waiting(store, arrival, keep_picture(store, png, ".png") if png else None, walk_from)


def batch_list(store: Store, device: str) -> list[Line]:
    """In capture order. The walk goes on from each plot that the user typed or a photo names."""
    route, photos = Route(store), sorted(waiting_photos(store, device), key=_capture_order)
    earlier_plots = {photo.digest: photo.plot for photo in kept_photos(store)}
    plants = [photo.arrival for photo in photos if photo.arrival.verdict]
    is_chart_in_most = 2 * sum(plant.has_chart for plant in plants) > len(plants)
    lines: list[Line] = []
    walk_from = due = None
    for photo in photos:
        arrival, earlier_plot = photo.arrival, earlier_plots.get(photo.arrival.digest)
        if photo.walk_from != walk_from:
            walk_from = due = photo.walk_from
        if photo.typed_plot is not None:
            plot = photo.typed_plot or None
        elif arrival.quality == Quality.CHART:
            plot = None
        elif arrival.named_plot or not walk_from:
            plot = earlier_plot or arrival.named_plot  # the user may have moved it since
        elif lines and _is_same_shot(lines[-1].photo, photo):
            plot = lines[-1].plot
        elif _is_for_chart(arrival) and not is_chart_in_most:
            plot = earlier_plot
        else:
            plot = due
        if plot:
            due = route.after(plot)
        lines.append(Line(photo, _taken_at(photo), plot, _notes(photo, plot, earlier_plot)))
    shared = Counter(line.plot for line in lines if line.is_kept)
    for line in lines:
        if line.is_kept and shared[line.plot] > 1:
            line.notes.append(f"{shared[line.plot]} photos here are of this plot.")
    return lines


def fingerprint(lines: Sequence[Line]) -> str:
    return hashlib.sha256(repr([(one.photo.id, one.plot) for one in lines]).encode()).hexdigest()


def keep_batch(store: Store, device: str, seen: str) -> int | None:
    """File the list if it is the one whose `fingerprint` was seen. Returns the last rating's id."""
    last_id, copies = None, []
    with store.writing():
        if not (lines := batch_list(store, device)):
            raise PlotcamError("no photos wait: the batch has been kept or discarded already")
        if fingerprint(lines) != seen:
            raise PlotcamError("nothing was kept, as the list has changed: look at it again")
        for line in lines:
            id, replaced = file_photo(store, line.photo.arrival, line.photo.picture, line.plot)
            last_id = id or last_id
            copies += replaced
        pictures = clear_waiting(store, device)
    remove_copies(store, list(dict.fromkeys(copies)))
    drop_pictures(store, pictures)
    return last_id


def discard_batch(store: Store, device: str) -> None:
    drop_pictures(store, clear_waiting(store, device))


def _taken_at(photo: WaitingPhoto) -> datetime | None:
    taken_at = read_clues(photo.arrival.clues).taken_at
    return taken_at and wall_clock(taken_at)


def _capture_order(photo: WaitingPhoto) -> tuple[bool, datetime | None, list[str], int]:
    """Undated photos come last."""
    taken_at = _taken_at(photo)
    return taken_at is None, taken_at, natural_key(photo.arrival.name), photo.id


def _is_same_shot(one: WaitingPhoto, other: WaitingPhoto) -> bool:
    """A camera may save each shot both as RAW and as JPEG."""
    stems = {photo.arrival.name.rpartition(".")[0] for photo in (one, other)}
    return len(stems) == 1 and _taken_at(one) is not None and _taken_at(one) == _taken_at(other)


def _is_for_chart(arrival: Arrival) -> bool:
    return arrival.has_chart or arrival.quality == Quality.BAD_CHART


def _notes(photo: WaitingPhoto, plot: str | None, earlier_plot: str | None) -> list[str]:
    arrival = photo.arrival
    if not arrival.verdict:
        is_chart = arrival.quality == Quality.CHART
        return [f"{'' if is_chart else 'Not rated. '}{arrival.detail}"]
    if plot:
        return plot_notes(plot, arrival.named_plot, earlier_plot)
    if earlier_plot:
        return [f"It stays under plot {earlier_plot}, where it was kept before."]
    if arrival.has_chart:
        return ["A chart beside a plant. The chart is used; type a plot to rate the plant too."]
    if photo.walk_from and photo.typed_plot is None:
        return ["Not kept: the walk has no more plots."]
    return ["Not kept: it has no plot."]
