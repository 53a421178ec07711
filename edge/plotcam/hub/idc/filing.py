"""Keeping a photo under its plot. One photo is one rating, however often it is sent."""

from dataclasses import dataclass
from pathlib import PurePath

from plotcam.core.errors import PlotcamError
from plotcam.hub.analysis.photo_ratings import instant, read_clues
from plotcam.hub.db.idc_photos import (
    Arrival,
    add_photo_rating,
    keep_clues,
    kept_photo,
    kept_photos,
    move_rating,
    photo_of_rating,
    save_verdict,
    set_healthy,
)
from plotcam.hub.db.idc_ratings import IdcRating, idc_ratings, remove_idc_rating
from plotcam.hub.db.pictures import keep_picture
from plotcam.hub.db.store import Store
from plotcam.hub.idc.arrival import Upload, examine
from plotcam.hub.idc.route import Route
from plotcam.hub.times import HOUR_S, epoch
from plotcam.hub.trial.location import observe_site
from plotcam.idc import Anchor, Quality

_MAX_ZONE_OFFSET_S = 14 * HOUR_S
_ZONE_STEP_S = HOUR_S // 2


@dataclass(frozen=True)
class Outcome:
    quality: str
    detail: str | None  # why it was refused or not kept, or what to know about its rating or plot
    plot: str | None
    named_plot: str | None  # by its file name or EXIF
    id: int | None  # of the rating, if it was kept
    next_plot: str | None  # in walking order
    rating: int | None = None
    score: float | None = None
    rating_low: int | None = None
    rating_high: int | None = None
    anchor: str | None = None
    calibrated: bool = False
    yellow_pct: float | None = None
    brown_pct: float | None = None


def rate_and_keep(store: Store, upload: Upload, chosen_plot: str | None) -> Outcome:
    """The chosen plot wins, then the one that the photo is under, then the one that it names."""
    route = Route(store)
    chosen_plot = chosen_plot and route.resolve(chosen_plot)
    arrival, png = examine(store, upload, route)
    verdict, kept = arrival.verdict, kept_photo(store, arrival.digest)
    earlier_plot = kept.plot if kept else None
    plot = chosen_plot or earlier_plot or arrival.named_plot
    with store.writing():
        picture = keep_picture(store, png, ".png") if png and verdict and plot else None
        id, copies = file_photo(store, arrival, picture, plot)
    remove_copies(store, copies)
    notes = plot_notes(plot, arrival.named_plot, earlier_plot) if id else []
    if verdict and not plot:
        notes.append("Not kept: no plot was chosen, and the photo names none of this trial's.")
    detail = " ".join(filter(None, (*notes, arrival.detail))) or None
    filed = arrival.quality, detail, plot, arrival.named_plot, id, route.after(plot)
    if not verdict:
        return Outcome(*filed, calibrated=arrival.quality == Quality.CHART)
    return Outcome(
        *filed,
        verdict.rating,
        verdict.score,
        verdict.rating_low,
        verdict.rating_high,
        verdict.anchor,
        verdict.anchor == Anchor.CHART,
        verdict.yellow_pct,
        verdict.brown_pct,
    )


def plot_notes(plot: str | None, named_plot: str | None, earlier_plot: str | None) -> list[str]:
    """Where the plot that a photo goes to disagrees with what else is known."""
    notes = []
    if plot and earlier_plot not in (None, plot):
        notes.append(f"This photo moves here from plot {earlier_plot}, and counts once.")
    if plot and named_plot not in (None, plot):
        notes.append(f"The photo itself names plot {named_plot}.")
    return notes


def file_photo(
    store: Store, arrival: Arrival, picture: str | None, plot: str | None
) -> tuple[int | None, list[int]]:
    """Keep its rating if it has a plot, and any chart in it regardless.

    Returns the rating's id, and those of the ratings that it replaces, for `remove_copies`.
    """
    verdict = arrival.verdict
    with store.writing():
        if arrival.has_chart or (verdict and plot):
            keep_clues(store, arrival)
        if not (verdict and plot and picture):
            return None, []
        if (kept := kept_photo(store, arrival.digest)) and kept.rating_id:
            move_rating(store, kept.rating_id, plot)
            save_verdict(store, kept.rating_id, verdict)
            return kept.rating_id, []
        at = instant(read_clues(arrival.clues).taken_at, observe_site(store).zone)
        copies = [one.id for one in idc_ratings(store, plot) if _is_copy(store, one, arrival, at)]
        return add_photo_rating(store, arrival, verdict, plot, picture, at), copies


def remove_copies(store: Store, rating_ids: list[int]) -> None:
    """Apart from filing, since it deletes pictures, which a failed commit would not bring back."""
    for id in rating_ids:
        remove_idc_rating(store, id)


def name_healthy(store: Store, plot: str) -> int:
    """Anchor the walk of the plot's latest photo on that photo, and return its rating's id."""
    plot = Route(store).resolve(plot)
    photos = [photo for photo in kept_photos(store) if photo.plot == plot]
    latest = max(photos, key=lambda photo: photo.taken_at or photo.received_at, default=None)
    if not (latest and latest.rating_id):
        raise PlotcamError(f"plot {plot} has no photo: take one, then name it as healthy")
    set_healthy(store, latest.rating_id, True)
    return latest.rating_id


def _is_copy(store: Store, earlier: IdcRating, arrival: Arrival, at: int | None) -> bool:
    """Whether a rating on the same plot is of this shot, though its pixels cannot show that.

    They differ in a RAW and its JPEG, or after an edit. Release 0.1.0 kept no pixels.
    """
    if not earlier.photo or PurePath(earlier.file or "").stem != PurePath(arrival.name).stem:
        return False
    if photo := photo_of_rating(store, earlier.id):
        then, now = (read_clues(one.clues).taken_at for one in (photo, arrival))
        return then is not None and then == now
    if at is None or earlier.taken_at is None:  # phones call every photo image.jpg
        hue_deg = arrival.verdict and arrival.verdict.hue_deg
        return at is None and earlier.taken_at is None and earlier.hue_deg == hue_deg
    shift_s = abs(epoch(earlier.taken_at) - at)  # its time was read in the zone of the day
    return shift_s <= _MAX_ZONE_OFFSET_S and shift_s % _ZONE_STEP_S == 0
