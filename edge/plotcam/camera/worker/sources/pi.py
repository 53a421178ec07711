"""A Raspberry Pi camera module, through picamera2."""

import math
import time
from contextlib import suppress
from typing import Any

import numpy as np

from plotcam.core.errors import PlotcamError
from plotcam.core.images import FRAME_HEIGHT, FRAME_WIDTH, RGB

SETTLE_LIMIT_S = 8.0
_FRAME_WAIT_S = 10.0
_OPEN_RETRIES = 10
_OPEN_RETRY_S = 1.5
_STEADY_FRAMES = 3
_STEADY_TOLERANCE = 0.02
_AE_SEARCHING = 1
_AF_MANUAL = 0


def grab(number: int, focus_m: float | None, *, whole_still: bool) -> RGB:
    try:
        from picamera2 import Picamera2
    except ImportError as error:
        advice = "install python3-picamera2 with apt, as the 'pi' extra lacks libcamera"
        raise PlotcamError(f"{advice} ({error})") from error

    camera = _open(Picamera2, number)
    try:
        camera.configure(_configuration(camera, whole_still))
        camera.start()
        _focus(camera, focus_m)
        _settle(camera)
        return np.asarray(camera.capture_array("main", wait=_FRAME_WAIT_S))
    except TimeoutError:
        camera.cancel_all_and_flush()  # or closing waits for the dead job
        raise
    finally:
        camera.close()


def _open(camera_class: Any, number: int) -> Any:
    """Just after boot, its driver may not have listed it yet."""
    for _ in range(_OPEN_RETRIES):
        with suppress(RuntimeError, IndexError):
            return camera_class(number)
        time.sleep(_OPEN_RETRY_S)
    try:
        return camera_class(number)
    except (RuntimeError, IndexError) as error:
        raise PlotcamError(f"cannot open Pi camera {number}; check its cable: {error}") from error


def _configuration(camera: Any, whole_still: bool) -> Any:
    """Asked for a small frame, libcamera would pick a mode that sees only the sensor's middle."""
    modes = [mode for mode in camera.sensor_modes if "crop_limits" in mode]
    widest = max(math.prod(mode["crop_limits"][2:]) for mode in modes)
    whole = [mode for mode in modes if math.prod(mode["crop_limits"][2:]) >= 0.95 * widest]
    if whole_still:
        mode = max(whole, key=lambda mode: mode["size"])
        size = mode["size"]
    else:  # the smallest that leaves pixels to average, so that leaves do not alias
        mode = min(whole, key=lambda mode: (mode["size"][1] < 2 * FRAME_HEIGHT, mode["size"]))
        size = 2 * FRAME_WIDTH, 2 * FRAME_HEIGHT
    return camera.create_still_configuration(
        main={"size": size, "format": "BGR888"},  # R, G, B in memory
        sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
        buffer_count=1 if whole_still else 2,  # a whole still's takes 36 MB
    )


def _focus(camera: Any, focus_m: float | None) -> None:
    if "LensPosition" not in camera.camera_controls:
        return
    if focus_m:
        camera.set_controls({"AfMode": _AF_MANUAL, "LensPosition": 1 / focus_m})
        return
    try:  # if it fails or is slow, as in dim light, the gate judges the frame
        camera.autofocus_cycle(wait=_FRAME_WAIT_S)
    except TimeoutError:
        camera.cancel_all_and_flush()  # or the capture would queue behind it


def _settle(camera: Any) -> None:
    """Wait until exposure, white balance and the lens stand still, or time is up."""
    deadline = time.monotonic() + SETTLE_LIMIT_S
    previous, steady_frames = None, 0
    while steady_frames < _STEADY_FRAMES and time.monotonic() < deadline:
        metadata = camera.capture_metadata(wait=_FRAME_WAIT_S)
        settings = [
            metadata.get("ExposureTime", 0) * metadata.get("AnalogueGain", 1),
            metadata.get("LensPosition", 0),
            *metadata.get("ColourGains", (0, 0)),
        ]
        is_steady = previous is not None and np.allclose(settings, previous, rtol=_STEADY_TOLERANCE)
        is_searching = metadata.get("AeState") == _AE_SEARCHING or metadata.get("AeLocked") is False
        steady_frames = steady_frames + 1 if is_steady and not is_searching else 0
        previous = settings
