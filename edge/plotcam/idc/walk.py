"""Taking each photo's cast out of a walk: the ground is the same, so what differs is the cast.

That makes the photos alike. An anchor then says what colour they should all be: a chart, else a
plot that is known to be healthy, else the walk's own middle.

Where the ground changes, so may the cast that is left. So a walk is cut into stretches, each on
ground of one look and colour, and a ranking can allow for each stretch's own.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from datetime import timedelta
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from plotcam.idc.anchors import MAX_PAUSE, Anchor
from plotcam.idc.balance import Balance, Clues, by_chart, lone
from plotcam.idc.calibration import UNCORRECTED, Calibration, carry, latest_before, wall_clock
from plotcam.idc.casts import LIKELY_CAST
from plotcam.idc.ground import MIN_PHOTOS, alike, middle_colour, stretches
from plotcam.idc.healthy import on_healthy, warmings_into
from plotcam.idc.model import HEALTHY_LEAF_DEG, IdcModel

Key = TypeVar("Key", bound=Hashable)

_SAME_GROUND_DOUBT = 0.02
_OTHER_GROUND_DOUBT = 0.05


class _Level(NamedTuple):
    """Where a photo stands among those of its ground."""

    ground: int  # which of the walk's grounds
    stretch: int  # which of that ground's stretches
    has_middle: bool
    to_middle: NDArray[np.float64]  # the logarithms of the gains that make it like their middle
    usual_colour: NDArray[np.float64]  # of the ground in its stretch

    @property
    def place(self) -> tuple[int, int]:
        return self.ground, self.stretch


def balance_walks(
    photos: Mapping[Key, Clues], model: IdcModel | None = None, healthy: Collection[Key] = ()
) -> dict[Key, Balance]:
    """Every photo's balance. It reads no pixels, so call it again whenever a photo is added.

    The photos may be of several walks. `healthy` holds those of plots that show no chlorosis.
    """
    charts = [clues.chart for clues in photos.values() if clues.chart]
    healthy_deg = model.healthy_leaf_deg if model else HEALTHY_LEAF_DEG
    balances = {}
    numbers: dict[Hashable, int] = {}
    for index, members in enumerate(_walks(photos)):
        walk = _Walk({key: photos[key] for key in members}, healthy, healthy_deg)
        for key in members:
            balance = walk.balance(key, _carried(charts, photos[key]))
            if not walk.has_chart_beside(key):
                number = numbers.setdefault((index, walk.place(key)), len(numbers) + 1)
                balance = replace(balance, stretch=number)
            balances[key] = balance
    return {key: balances[key] for key in photos}


def _walks(photos: Mapping[Key, Clues]) -> Iterator[list[Key]]:
    """One camera's photos with no long pause between them. Its undated photos are one walk."""
    by_camera = defaultdict(list)
    for key, clues in photos.items():
        by_camera[clues.camera].append(key)
    for keys in by_camera.values():
        times = {key: wall_clock(time) for key in keys if (time := photos[key].taken_at)}
        walk: list[Key] = []
        for key in sorted(times, key=times.__getitem__):
            if walk and times[key] - times[walk[-1]] > MAX_PAUSE:
                yield walk
                walk = []
            walk.append(key)
        yield walk
        yield [key for key in keys if key not in times]


def _carried(charts: list[Calibration], clues: Clues) -> Balance:
    if clues.chart:
        return by_chart(clues, None)
    # A chart that does not apply is still passed, so that the notice says why.
    unfit = charts[-1] if charts else None
    return by_chart(clues, latest_before(charts, clues.taken_at, clues.camera) or unfit)


class _Walk(Generic[Key]):
    def __init__(
        self, photos: dict[Key, Clues], healthy: Collection[Key], healthy_deg: tuple[float, float]
    ) -> None:
        self._photos = photos
        self._levels = _levels(photos)
        self._charts = {key: chart for key in self._levels if (chart := photos[key].chart)}
        self._warmings = {
            key: warmings_into(healthy_deg, np.exp(level.to_middle) * colour)
            for key, level in self._levels.items()
            if key in healthy and (colour := photos[key].leaf_colour)
        }

    def place(self, key: Key) -> tuple[int, int] | None:
        """Its stretch; None for all the photos that show no ground."""
        return self._levels[key].place if key in self._levels else None

    def has_chart_beside(self, key: Key) -> bool:
        """In the photo itself, or in its stretch."""
        return bool(self._photos[key].chart) or self.place(key) in map(self.place, self._charts)

    def balance(self, key: Key, carried: Balance) -> Balance:
        """`carried` is what charts alone would give."""
        clues, level = self._photos[key], self._levels.get(key)
        is_carried = carried.anchor is Anchor.CHART
        if clues.chart or (is_carried and clues.has_fixed_balance):
            return carried
        if level is None:
            why = "there is no chart, and no ground in view to compare with other photos"
            return carried if is_carried else lone(why, carried.notice)
        if charts := self._comparable(self._charts, level):
            return self._on_chart(clues, level, charts)
        if is_carried:  # the chart lay on something else, such as a tailgate
            gains = np.exp(level.to_middle * level.has_middle)
            return replace(carried, calibration=carried.calibration.after(gains))
        named = self._comparable(self._warmings, level)
        calibration = UNCORRECTED.after(np.exp(level.to_middle))
        if named and (anchored := on_healthy(calibration, [self._warmings[k] for k in named])):
            return _across(replace(anchored, notice=carried.notice), level, self._levels[named[0]])
        unfit = "The healthy plot was not used: no cast explains its colour." if named else None
        notice = " ".join(filter(None, (carried.notice, unfit))) or None
        if not level.has_middle:
            why = f"there is no chart, and fewer than {MIN_PHOTOS} photos show ground like this"
            return lone(why, notice)
        cause = "the whole walk may share a cast, as it has no chart or healthy plot"
        return Balance(Anchor.WALK, calibration, LIKELY_CAST, cause, notice)

    def _comparable(self, anchors: Collection[Key], level: _Level) -> list[Key]:
        """Those in its stretch, else on its ground. Else two grounds are given one mean cast."""
        levels = {key: self._levels[key] for key in anchors}
        return (
            [key for key, other in levels.items() if other.place == level.place]
            or [key for key, other in levels.items() if other.ground == level.ground]
            or [key for key, other in levels.items() if other.has_middle and level.has_middle]
        )

    def _on_chart(self, clues: Clues, level: _Level, keys: list[Key]) -> Balance:
        key = min(
            keys, key=lambda key: abs(self._charts[key].age_at(clues.taken_at) or timedelta())
        )
        chart, charts_level = self._charts[key], self._levels[key]
        applies, notice = carry(chart, clues.taken_at, clues.camera)
        balance = Balance(
            Anchor.CHART,
            chart.after(np.exp(level.to_middle - charts_level.to_middle)),
            _SAME_GROUND_DOUBT if level.ground == charts_level.ground else _OTHER_GROUND_DOUBT,
            "the ground may differ from that beside the chart",
            notice if applies else None,
        )
        return _across(balance, level, charts_level)


def _across(balance: Balance, level: _Level, anchors: _Level) -> Balance:
    """A lasting change in the ground's colour was taken out as a cast, and may have been none."""
    change = float(abs(level.usual_colour - anchors.usual_colour).max())
    if level.ground != anchors.ground or change <= balance.doubt:
        return balance
    cause = "the ground has another colour here than at the anchor, from the light or from the soil"
    return replace(balance, doubt=round(change, 3), cause=cause)


def _levels(photos: Mapping[Key, Clues]) -> dict[Key, _Level]:
    grounds = [(key, clues.ground) for key, clues in photos.items() if clues.ground]
    levels = {}
    for number, indices in enumerate(alike([ground for _, ground in grounds])):
        keys, members = zip(*(grounds[index] for index in indices), strict=True)
        middle, has_middle = middle_colour(members), len(members) >= MIN_PHOTOS
        for stretch, part in enumerate(stretches(members)):
            usual = middle_colour(members[part])
            for key, ground in zip(keys[part], members[part], strict=True):
                levels[key] = _Level(number, stretch, has_middle, middle - ground.colour, usual)
    return levels
