"""The ground around a plant, as a grey card of unknown colour that is in every photo of a walk."""

from collections.abc import Sequence

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import astuple
from numpy.typing import NDArray

from plotcam.core.images import RGB
from plotcam.idc.hues import Mask, Plane

Indices = NDArray[np.intp]

# Colours here are natural logarithms, in which a cast shifts every pixel alike.
_MARGIN = 0.15  # of each side: the plant is in the middle
_DARKEST, _BRIGHTEST = 20, 250
_MAX_GREENNESS = 0.25  # green over the mean of red and blue. Soil is near 0, and leaves near 0.5
_MIN_GROUND_SHARE = 0.2  # of the margin
_MAX_BURNT_SHARE = 0.25
_COLOUR_RADIUS = 0.1
_RECENTRINGS = 5
_NOISE = 0.01

MIN_PHOTOS = 4  # of one ground, to have a middle
_MAX_DEPARTURE = 0.2  # from the middle photo's ground: more is not put down to a cast
_MIN_LOOK_GAP = np.log(1.25)  # more than a green cast can do to brightness
_MIN_ODD_LOOK_GAP = np.log(1.8)  # to set apart so few photos that they have no middle
_MIN_COLOUR_GAP = 0.015
_MIDDLE_CANDIDATES = 201
_MIN_F_RATIO = 15  # of the colour between two sets of photos to that within them


class Ground(Struct, frozen=True, array_like=True):
    """All five are logarithms. A cast moves the first two, and hardly the others."""

    red: float  # over green
    blue: float  # over green
    brightness: float
    roughness: float
    grain: float  # fine detail against coarse: high in straw

    @property
    def colour(self) -> NDArray[np.float64]:
        return np.array([self.red, 0, self.blue])


def measure_ground(small: RGB, hidden: Mask) -> Ground | None:
    """The commonest colour around the frame's edge that is no leaf's; None if there is too little.

    Unlike segmentation, this must pick the same pixels under any cast, so it goes by how far they
    are from one another, and not by their hue.
    """
    rows, columns = (max(1, round(side * _MARGIN)) for side in hidden.shape)
    margin = ~hidden
    margin[rows:-rows, columns:-columns] = False
    pixels = np.asarray(cv2.blur(small.astype(np.float32), (3, 3)), np.float32)[margin]
    fine = abs(small[..., 1][margin] - pixels[:, 1])
    burnt = pixels.max(axis=1) > _BRIGHTEST
    if not pixels.size or burnt.mean() > _MAX_BURNT_SHARE:
        return None
    usable = ~burnt & (pixels.min(axis=1) >= _DARKEST)
    logs = np.log(pixels[usable])
    colours = logs[:, ::2] - logs[:, 1:2]
    bare = -colours.mean(axis=1) < _MAX_GREENNESS
    if bare.sum() < _MIN_GROUND_SHARE * len(pixels):
        return None
    centre, weights = _commonest(colours, np.median(colours[bare], axis=0))
    light = logs[:, 1]
    brightness = np.average(light, weights=weights)
    spread = np.average(abs(light - brightness), weights=weights) + _NOISE
    detail = np.average(fine[usable] / pixels[usable, 1], weights=weights) + _NOISE
    figures = *centre, brightness, np.log(spread), np.log(detail / spread)
    return Ground(*(round(float(figure), 4) for figure in figures))


def _commonest(colours: Plane, centre: Plane) -> tuple[Plane, Plane]:
    """Climb to the nearest peak of the colours' density. Also gives each pixel's weight in it."""
    for _ in range(_RECENTRINGS):
        offsets = (colours - centre) / _COLOUR_RADIUS
        weights = np.exp(-(offsets[:, 0] ** 2 + offsets[:, 1] ** 2) / 2) + 1e-12
        centre = weights @ colours / weights.sum()
    return centre, weights


def alike(grounds: Sequence[Ground]) -> list[Indices]:
    """Sort photos into sets whose grounds differ by their casts alone."""
    table = np.array([astuple(ground) for ground in grounds])
    pending, sets = [np.arange(len(grounds))] if grounds else [], []
    while pending:
        members = pending.pop()
        colours, looks = table[members, :2], table[members, 2:]
        apart = _other_looks(colours, looks)
        if not apart.any():
            apart = _past_a_gap(looks)
        if not apart.any():
            apart = _beyond_a_cast(colours)
        if apart.any():
            pending += [members[apart], members[~apart]]
        else:
            sets.append(members)
    return sets


def _other_looks(colours: NDArray[np.float64], looks: NDArray[np.float64]) -> Mask:
    """The photos whose colour goes with darker or rougher ground: wet soil, say, or straw."""
    count = len(colours)
    best, apart = float(_MIN_F_RATIO), np.zeros(count, np.bool_)
    if count < 3:
        return apart
    for look in looks.T:
        order = np.argsort(look)
        ratios = _colour_ratios(colours[order])
        ratios[_gaps(look[order, None]) < _MIN_LOOK_GAP] = 0
        if ratios.max() > best:
            best, apart = ratios.max(), np.isin(np.arange(count), order[: ratios.argmax() + 1])
    return apart


def stretches(grounds: Sequence[Ground]) -> list[slice]:
    """Cut one ground's photos, in the order of the walk, wherever its colour changes for good.

    The light may have changed there, or the soil, and nothing in the photos tells which.
    """
    colours = np.array([(ground.red, ground.blue) for ground in grounds])

    def cut(start: int, stop: int) -> list[slice]:
        if stop - start >= 2 * MIN_PHOTOS:
            ratios = _colour_ratios(colours[start:stop])[MIN_PHOTOS - 1 : 1 - MIN_PHOTOS]
            if ratios.max() > _MIN_F_RATIO:
                middle = start + MIN_PHOTOS + int(ratios.argmax())
                return cut(start, middle) + cut(middle, stop)
        return [slice(start, stop)]

    return cut(0, len(colours))


def _gaps(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each place at which the rows can be cut, the distance between the two sides' means."""
    sums = np.cumsum(rows - rows.mean(axis=0), axis=0)[:-1]
    return np.asarray(np.linalg.norm(sums, axis=1) / _cut_weights(len(rows)))


def _colour_ratios(colours: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each such place, the F ratio of the colour between the two sides to that within them."""
    gaps = _gaps(colours)
    between = _cut_weights(len(colours)) * gaps**2
    within = np.maximum(((colours - colours.mean(axis=0)) ** 2).sum() - between, 1e-9)
    return np.where(gaps < _MIN_COLOUR_GAP, 0, between * (len(colours) - 2) / within)


def _cut_weights(count: int) -> NDArray[np.float64]:
    firsts = np.arange(1, count)
    return firsts * (count - firsts) / count


def _past_a_gap(looks: NDArray[np.float64]) -> Mask:
    """Two sets that look clearly unlike. Large casts may hide that their colours differ too."""
    least_gaps = np.full(len(looks) - 1, _MIN_ODD_LOOK_GAP)
    least_gaps[MIN_PHOTOS - 1 : max(len(looks) - MIN_PHOTOS, 0)] = _MIN_LOOK_GAP
    for look in looks.T:
        ordered = np.sort(look)
        if (is_gap := np.diff(ordered) > least_gaps).any():
            return np.asarray(look > ordered[is_gap.argmax()])
    return np.zeros(len(looks), np.bool_)


def _beyond_a_cast(colours: NDArray[np.float64]) -> Mask:
    departures = abs(colours - np.median(colours, axis=0)).max(axis=1)
    if (beyond := departures > _MAX_DEPARTURE).all():  # two grounds, and the median between them
        return np.asarray(abs(colours - colours[0]).max(axis=1) > _MAX_DEPARTURE)
    return np.asarray(beyond)


def middle_colour(grounds: Sequence[Ground]) -> NDArray[np.float64]:
    """What one ground looks like in the middle of its photos' casts."""
    red, _, blue = np.transpose([ground.colour for ground in grounds])
    warmth, tint = _middle((red - blue) / 2), _middle((red + blue) / 2)  # as a camera sets them
    return np.array([tint + warmth, 0, tint - warmth])


def _middle(values: NDArray[np.float64]) -> float:
    """Between the median and the midrange, as suits the shape of their scatter.

    A few bad casts among good photos must not move it, and evenly spread casts are pinned down
    best by the furthest. So the longer the tails, the lower the power of distance that is summed.
    """
    offsets = values - values.mean()
    if not (variance := np.mean(offsets**2)):
        return float(values[0])
    kurtosis = np.mean(offsets**4) / variance**2
    candidates = np.linspace(values.min(), values.max(), _MIDDLE_CANDIDATES)
    costs = (abs(values - candidates[:, None]) ** (1 + 9 / kurtosis**2)).sum(axis=1)
    return float(candidates[costs.argmin()])
