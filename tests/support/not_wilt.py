"""Changes to a frame that must not move its score: real ground, bars, distance and a soft lens.

The ground is cut from photos that no model learned from, and is laid in other shapes.
"""

from functools import partial

import cv2
import numpy as np

from plotcam.core.images import read_frame, read_rgb
from tests.support.spoilings import HEIGHT, WIDTH, X, Y, defocus, shake

UNSEEN_WHEAT_PLOT = "FPWW0180367"  # `make model` leaves its photos out


def unseen_grounds(data):
    """A frame's worth of each kind of ground."""
    straw, soil = (
        read_rgb(data / f"other-fields/rows-on-{kind}.jpg") for kind in ("straw", "soil")
    )
    [stony] = (data / "soil/img").glob(f"{UNSEEN_WHEAT_PLOT}_*_20170308_*")
    return {
        "straw": _filling_a_frame(straw[365:440, :WIDTH]),  # from between two rows
        "soil": _filling_a_frame(cv2.resize(soil[1500:2460, 500:1140], None, fx=0.5, fy=0.5)),
        "stony soil": read_frame(stony),
    }


def _filling_a_frame(piece, mode="symmetric"):
    height, width = piece.shape[:2]
    return np.pad(piece, ((0, HEIGHT - height), (0, WIDTH - width), (0, 0)), mode=mode)


def open_rows(ground, frame, share, random):
    """Ground in two or three wavy strips, at any angle."""
    heading, spacing_px = random.uniform(0, np.pi), random.uniform(220, 340)
    across = X * np.cos(heading) + Y * np.sin(heading)
    along = Y * np.cos(heading) - X * np.sin(heading)
    phase = ((across + 12 * np.sin(along / 25)) / spacing_px + random.random()) % 1
    return np.where((phase < np.quantile(phase[::8, ::8], share))[..., None], ground, frame)


def bars(frame, height_px, _):
    frame[:height_px] = frame[-height_px:] = 0
    return frame


def distance(frame, factor, _):
    """From farther off, the frame's own mirror image fills the wider view."""
    rows, columns = (round(side * abs(factor - 1) / 2) for side in (HEIGHT, WIDTH))
    if factor < 1:
        return cv2.resize(frame[rows:-rows, columns:-columns], (WIDTH, HEIGHT))
    wider = cv2.copyMakeBorder(frame, rows, rows, columns, columns, cv2.BORDER_REFLECT)
    return cv2.resize(wider, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


def smaller_leaves(frame, factor, _):
    """The frame shrunk and repeated. Unlike `distance`, it turns no leaf upside down."""
    small = cv2.resize(frame, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA)
    return _filling_a_frame(small, mode="wrap")


def changes(data):
    """By name: a change as in `spoilings`, and its strength."""
    grounds = unseen_grounds(data)
    return {name: (partial(open_rows, ground), 1 / 3) for name, ground in grounds.items()} | {
        "bars": (bars, 20),
        "1.4x as far": (distance, 1.4),
        "0.7x as far": (distance, 0.7),
        "shake": (shake, 7),
        "blur": (defocus, 1.5),
    }
