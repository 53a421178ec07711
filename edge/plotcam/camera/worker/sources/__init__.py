"""Where frames come from. Each shot opens its source afresh, and closes it."""

from pathlib import Path

import cv2
import msgspec
import numpy as np

from plotcam.camera.worker.jobs import Shoot, Still
from plotcam.camera.worker.sources import pi, replay, video
from plotcam.core.images import RGB, cut_frame, encode_jpeg, fit_frame, read_rgb

_OVERVIEW_SIDE_PX = 1024


def grab(job: Shoot) -> RGB | Path:
    """A picture of any size from the configured source."""
    kind, _, which = job.source.partition(":")
    match kind:
        case "picamera2":
            return pi.grab(int(which or 0), job.focus_m, whole_still=job.needs_whole_still)
        case "usb":
            device = int(which) if which.isdigit() else which
            return video.grab_usb(device, whole_still=job.needs_whole_still)
        case "replay":
            return replay.picture_number(Path(which), job.number)
    return video.grab_stream(job.source)


def develop(picture: RGB | Path, job: Shoot) -> tuple[Still, dict[Path, bytes]]:
    """The JPEGs that the job asks for, by path: upright, and with their time in EXIF."""
    still = read_rgb(picture) if isinstance(picture, Path) else picture
    still = np.rot90(still, -job.rotate_deg // 90)
    jpegs = {}
    for cut in job.cuts:
        if cut.view:  # its comment says which, in case its row is ever lost
            comment = msgspec.json.encode(cut.view)
            jpeg = encode_jpeg(cut_frame(still, cut.view), job.taken_at, comment=comment)
        else:
            jpeg = _whole_frame(picture, still, job)
        jpegs[Path(cut.path)] = jpeg
    if job.overview_path:
        jpegs[Path(job.overview_path)] = encode_jpeg(_shrunk(still), job.taken_at, quality=80)
    return Still(*still.shape[:2]), jpegs


def _whole_frame(picture: RGB | Path, still: RGB, job: Shoot) -> bytes:
    original = None
    if isinstance(picture, Path) and not job.rotate_deg:
        original = replay.restamped(picture, still.shape, job.taken_at)
    return original or encode_jpeg(fit_frame(still), job.taken_at)


def _shrunk(still: RGB) -> RGB:
    scale = min(_OVERVIEW_SIDE_PX / max(still.shape[:2]), 1)
    return np.asarray(cv2.resize(still, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
