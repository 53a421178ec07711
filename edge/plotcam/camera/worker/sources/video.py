"""USB and RTSP cameras, through OpenCV."""

import time

import cv2
import numpy as np

from plotcam.core.errors import PlotcamError
from plotcam.core.images import RGB

# The first frames are old ones from the driver's buffer, or still wrongly exposed.
WARM_UP_FRAMES = 30
_WARM_UP_LIMIT_S = 5
_STREAM_TIMEOUT_MS = 15_000
_USB_WIDTH, _USB_HEIGHT = 1280, 960  # at 640x480 some sensors crop; a driver picks its nearest
_USB_LARGEST_PX = 10_000


def grab_usb(device: int | str, *, whole_still: bool) -> RGB:
    camera = cv2.VideoCapture(device)
    camera.set(cv2.CAP_PROP_FRAME_WIDTH, _USB_LARGEST_PX if whole_still else _USB_WIDTH)
    camera.set(cv2.CAP_PROP_FRAME_HEIGHT, _USB_LARGEST_PX if whole_still else _USB_HEIGHT)
    return _settled_frame(camera, f"USB camera {device}")


def grab_stream(url: str) -> RGB:
    timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _STREAM_TIMEOUT_MS]
    timeouts += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, _STREAM_TIMEOUT_MS]
    camera = cv2.VideoCapture(url, cv2.CAP_FFMPEG, timeouts)
    # No part of the URL is named: after a "/" or "#" in a password, its host is the password.
    return _settled_frame(camera, "the RTSP stream")


def _settled_frame(camera: cv2.VideoCapture, name: str) -> RGB:
    try:
        if not camera.isOpened():
            raise PlotcamError(f"cannot open {name}")
        warm_until = time.monotonic() + _WARM_UP_LIMIT_S
        for _ in range(WARM_UP_FRAMES):
            if not camera.grab() or time.monotonic() > warm_until:
                break
        has_frame, bgr = camera.read()
        if not has_frame:
            raise PlotcamError(f"{name} sent no frame")
        return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    finally:
        camera.release()
