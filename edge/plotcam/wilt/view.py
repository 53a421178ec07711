"""Noticing that a camera was re-aimed, while leaves move and light changes all day.

Single frames of a canopy hardly match, but their running mean keeps the gaps and clumps. Frames
that do not match it are averaged apart. Wind bends plants unevenly and they spring back, so a
new view is one that is the old view shifted as a whole, one that comes in still air, or one that
outlasts a storm. A camera that is put back to the view it had before has not moved again.
"""

from typing import Annotated, Literal, NamedTuple

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from plotcam.core.images import RGB

Pattern = NDArray[np.float32]

_HEIGHT, _WIDTH = 60, 80
_SHAPE = (_HEIGHT, _WIDTH, 2)
_LIGHTNESS_AND_GREENNESS = np.array([[1 / 3, 1 / 3, 1 / 3], [-0.5, 1, -0.5]], np.float32)
_STORED_STEPS = 32  # per standard deviation, in one signed byte

_SETTLING_FRAMES = 3
_MEMORY_FRAMES = 16
_FRAMES_TO_CONFIRM = 3
_FRAMES_TO_OUTLAST_WIND = 16

# Correlations. By chance alone they scatter by about 0.03, and the best of all shifts is 0.11.
_SAME_VIEW = 0.1
_SHIFT_GAIN = 0.17
_LASTING_GAIN = 0.12
_SAME_VIEW_SHIFTED = 0.2

_MIN_SHIFT = 0.05 * _WIDTH
_STILL = 0.55  # the share of a pattern's power that survives averaging

_Stored = Annotated[
    bytes, msgspec.Meta(min_length=_HEIGHT * _WIDTH * 2, max_length=_HEIGHT * _WIDTH * 2)
]


class _Mean(msgspec.Struct, frozen=True):
    """The running mean of some frames' patterns."""

    frames: Annotated[int, msgspec.Meta(ge=1)]
    stored: _Stored

    @property
    def pattern(self) -> Pattern:
        return (np.frombuffer(self.stored, np.int8).reshape(_SHAPE) / _STORED_STEPS).astype(
            np.float32
        )

    @property
    def is_still(self) -> bool:
        return bool(np.mean(self.pattern**2) >= _STILL)


class _State(msgspec.Struct, frozen=True):
    view: _Mean
    strays: _Mean | None = None  # the frames since the last one that matched the view
    before: _Mean | None = None  # the view that it was last moved from
    v: Literal[1] = 1


class Followed(NamedTuple):
    state: bytes
    moved: bool


def follow_view(state: bytes | None, frame: RGB) -> Followed:
    """Take in the next sound frame. `moved` is true once, on the frame that confirms a new view.

    Pass back the state from the call before. With none, or one that is damaged, this frame starts
    the view.
    """
    pattern = _pattern(frame)
    try:
        after, moved = _step(msgspec.msgpack.decode(state or b"", type=_State), pattern)
    except msgspec.DecodeError:
        after, moved = _State(_with(None, pattern)), False
    return Followed(msgspec.msgpack.encode(after), moved)


def _step(state: _State, pattern: Pattern) -> tuple[_State, bool]:
    view = state.view
    if view.frames < _SETTLING_FRAMES or _correlation(view.pattern, pattern) >= _SAME_VIEW:
        return _State(_with(view, pattern), before=state.before), False
    strays = _with(state.strays, pattern)
    has_lasted = strays.frames >= _FRAMES_TO_OUTLAST_WIND
    if strays.frames >= _FRAMES_TO_CONFIRM and _is_new_view(view, strays, has_lasted):
        is_back = state.before is not None and _is_back_at(state.before, strays)
        return _State(strays, before=None if is_back else view), not is_back
    # What lasts and is no new view is the same plants, as a storm has left them.
    if has_lasted:
        return _State(strays, before=state.before), False
    return _State(view, strays, state.before), False


def _is_back_at(before: _Mean, strays: _Mean) -> bool:
    """As nearly as a hand can put it."""
    best, shift = _best_shift(before.pattern, strays.pattern)
    return best >= _SAME_VIEW_SHIFTED and shift < _MIN_SHIFT


def _is_new_view(view: _Mean, strays: _Mean, has_lasted: bool) -> bool:
    old, new = view.pattern, strays.pattern
    likeness = max(_correlation(old, new), 0)
    best, shift = _best_shift(old, new)
    if shift >= _MIN_SHIFT and best - likeness >= (_LASTING_GAIN if has_lasted else _SHIFT_GAIN):
        return True
    if view.is_still and strays.is_still:
        return likeness < _SAME_VIEW
    # Wind rearranges the leaves, but the clumps stay where they are.
    return has_lasted and _correlation(_blurred(old, 2), _blurred(new, 2)) < _SAME_VIEW


def _with(mean: _Mean | None, pattern: Pattern) -> _Mean:
    frames = min(mean.frames + 1, _MEMORY_FRAMES) if mean else 1
    if mean:
        pattern = mean.pattern + (pattern - mean.pattern) / np.float32(frames)
    return _Mean(frames, np.rint(pattern * _STORED_STEPS).clip(-127, 127).astype(np.int8).tobytes())


def _pattern(frame: RGB) -> Pattern:
    """Light and dark, green and not, at the size of a leaf, with the lighting divided out."""
    small = cv2.resize(frame, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA)
    planes = np.log(small.astype(np.float32) + 20) @ _LIGHTNESS_AND_GREENNESS.T
    detail = _blurred(planes, 0.5) - _blurred(planes, 2.5)
    return np.asarray(detail / (np.sqrt(_blurred(detail * detail, 5)) + 1e-3), np.float32)


def _blurred(planes: Pattern, sigma: float) -> Pattern:
    return np.asarray(cv2.GaussianBlur(planes, (0, 0), sigma))


def _correlation(a: Pattern, b: Pattern) -> float:
    return float(np.sum(a * b) / (np.sqrt(np.sum(a * a) * np.sum(b * b)) + 1e-6))


def _best_shift(old: Pattern, new: Pattern) -> tuple[float, float]:
    """The best correlation of `new`'s middle with any part of `old`, and how far off that is."""
    dy, dx = _HEIGHT // 5, _WIDTH // 5
    matches = cv2.matchTemplate(old, new[dy:-dy, dx:-dx], cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(matches)
    return best, float(np.hypot(x - dx, y - dy))
