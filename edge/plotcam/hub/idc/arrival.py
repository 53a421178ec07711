"""Looking at a photo that was sent: which one it is, which plot it names, and how it rates."""

import hashlib
from dataclasses import dataclass
from datetime import datetime

import msgspec

from plotcam.core.filenames import parse_name
from plotcam.core.images import exif_time
from plotcam.hub.analysis.photo_ratings import rate_arrival, read_clues
from plotcam.hub.db.idc_photos import Arrival, kept_photo
from plotcam.hub.db.store import Store
from plotcam.hub.idc.route import Route
from plotcam.hub.trial.location import observe_site
from plotcam.idc import Photo


@dataclass(frozen=True)
class Upload:
    content: bytes
    name: str
    device: str  # photos correct one another only if they were sent from the same one
    is_fresh: bool = False  # just taken, so it needs no capture time; some browsers strip that


def capture_time(content: bytes, name: str) -> datetime | None:
    return exif_time(content) or parse_name(name).taken_at


def examine(store: Store, upload: Upload, route: Route) -> tuple[Arrival, bytes | None]:
    """Also gives the pixels that were measured, as a PNG. Nothing is stored."""
    photo = Photo.open(upload.content, parse_name(upload.name).taken_at)
    digest = _digest(upload.content, photo)
    if not photo.clues.taken_at:
        photo = photo.dated(_time_otherwise(store, digest, upload))
    result, verdict = rate_arrival(store, photo, digest, upload.device)
    arrival = Arrival(
        digest=digest,
        name=upload.name,
        device=upload.device,
        received_at=store.now_s(),
        clues=msgspec.json.encode(photo.clues).decode(),
        has_chart=photo.clues.chart is not None,
        named_plot=route.named_by(upload.content, upload.name),
        quality=result.quality.value,
        detail=result.detail,
        verdict=verdict,
    )
    return arrival, photo.as_png()


def _digest(content: bytes, photo: Photo) -> str:
    """Of the pixels and the camera's own clock, which outlast a new name and edited tags."""
    digest = hashlib.sha256(content if photo.rgb is None else photo.rgb.tobytes())
    if taken_at := exif_time(content):
        digest.update(taken_at.replace(tzinfo=None).isoformat().encode())
    return digest.hexdigest()[:32]


def _time_otherwise(store: Store, digest: str, upload: Upload) -> datetime | None:
    """For a photo that gives no time: the one that it was kept with, or now if it is fresh."""
    if (kept := kept_photo(store, digest)) and (taken_at := read_clues(kept.clues).taken_at):
        return taken_at
    return observe_site(store).local(store.now_s()) if upload.is_fresh else None
