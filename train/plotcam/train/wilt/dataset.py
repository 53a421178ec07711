"""Rated frames, decoded once and kept on disk so that a set of any size fits."""

import hashlib
import math
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from plotcam.core.errors import PlotcamError
from plotcam.core.images import FRAME_HEIGHT, FRAME_WIDTH, RGB, UnreadablePictureError, read_frame
from plotcam.core.parallel import map_in_order
from plotcam.train.wilt.labels import Label, refuse
from plotcam.train.wilt.options import Binary, Item, Progress, no_progress

_FRAME_SHAPE = FRAME_HEIGHT, FRAME_WIDTH, 3
_FRAME_BYTES = math.prod(_FRAME_SHAPE)


class FramesOnDisk:
    """Frames by number, for any thread. A memory map would keep each one resident once read."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __setitem__(self, index: int, frame: RGB) -> None:
        with self._lock:
            self._file.seek(index * _FRAME_BYTES)
            self._file.write(frame.data)

    def __getitem__(self, index: SupportsIndex) -> RGB:
        frame = np.empty(_FRAME_SHAPE, np.uint8)
        with self._lock:
            self._file.seek(int(index) * _FRAME_BYTES)
            if self._file.readinto(frame.data) != _FRAME_BYTES:
                raise IndexError(index)
        return frame


@dataclass(frozen=True)
class Dataset:
    labels: Sequence[Label]
    frames: FramesOnDisk  # one for each label
    digests: Sequence[bytes]  # of each frame's pixels

    @cached_property
    def ratings(self) -> NDArray[np.int64]:
        return np.array([label.rating for label in self.labels])

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any picture, rating, plot or fold, but not with where the files lie."""
        facts = [(label.rating, label.plot, label.fold) for label in self.labels]
        return hashlib.sha256(b"".join(self.digests) + repr(facts).encode()).hexdigest()


def load_dataset(labels: Sequence[Label], progress: Progress = no_progress) -> Dataset:
    frames = FramesOnDisk()

    def keep(index: int, frame: RGB) -> bytes:
        frames[index] = frame
        return digest_of(frame)

    return Dataset(labels, frames, map_frames(keep, labels, "Reading", progress))


def map_frames(
    function: Callable[[int, RGB], Item], labels: Sequence[Label], doing: str, progress: Progress
) -> list[Item]:
    """`function` of each label's number and frame. All unreadable files are refused at once."""

    def apply(index: int) -> Item | UnreadablePictureError:
        try:
            return function(index, np.ascontiguousarray(read_frame(labels[index].path)))
        except UnreadablePictureError as error:
            return error

    results, problems = [], []
    found = progress(map_in_order(apply, range(len(labels))), doing, len(labels))
    for result, label in zip(found, labels, strict=True):
        if isinstance(result, UnreadablePictureError):
            problems.append(f"{label.where}: {result}")
        else:
            results.append(result)
    refuse(problems)
    return results


def digest_of(frame: RGB) -> bytes:
    return hashlib.sha256(frame.data).digest()


def picture_id(digest: bytes) -> str:
    """A digest cut short for a model's card."""
    return digest[:5].hex()


def as_binary(labels: Sequence[Label], binary: Binary) -> list[Label]:
    """The frames of the two sets of ratings, now rated 1 if positive and 0 if negative."""
    for side in (binary.positive, binary.negative):
        if not any(label.rating in side for label in labels):
            raise PlotcamError(f"no frame is rated {' or '.join(map(str, side))}")
    return [
        replace(label, rating=int(label.rating in binary.positive))
        for label in labels
        if label.rating in binary.positive + binary.negative
    ]


def balancing_weights(ratings: NDArray[np.int64]) -> NDArray[np.float64]:
    """Shares that add up to 1, a quarter of the way from equal frames to equal classes."""
    weights = np.bincount(ratings)[ratings] ** -0.25
    return np.asarray(weights / weights.sum())
