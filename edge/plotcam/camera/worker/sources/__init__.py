"""Where frames come from. Each shot opens its source afresh, and closes it."""

from pathlib import Path

import numpy as np

from plotcam.camera.worker.jobs import Shoot
from plotcam.camera.worker.sources import pi, replay, video
from plotcam.core.images import RGB, encode_jpeg, fit_frame, read_rgb


def grab(job: Shoot) -> RGB | Path:
    """A picture of any size from the configured source."""
    kind, _, which = job.source.partition(":")
    match kind:
        case "picamera2":
            return pi.grab(int(which or 0), job.focus_m)
        case "usb":
            return video.grab_usb(int(which) if which.isdigit() else which)
        case "replay":
            return replay.picture_number(Path(which), job.number)
    return video.grab_stream(job.source)


def to_jpeg(picture: RGB | Path, job: Shoot) -> bytes:
    """The frame as it is kept: turned upright, 480x640, with its time in EXIF."""
    quarter_turns = job.rotate_deg // 90
    if isinstance(picture, Path):
        rgb = read_rgb(picture)
        if not quarter_turns and (jpeg := replay.restamped(picture, rgb.shape, job.taken_at)):
            return jpeg
        picture = rgb
    upright = np.ascontiguousarray(np.rot90(picture, -quarter_turns))
    return encode_jpeg(fit_frame(upright), job.taken_at)
