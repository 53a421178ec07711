"""A rating model is its canopy graph: the rating in every cell of a grid over two features.

Canopies are placed on that grid for fitting too, so the table answers exactly as the classifier
that filled it would. Any classifier can be stored this way, and none is needed to read it.
"""

import hashlib
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from plotcam.core.errors import PlotcamError
from plotcam.idc.hues import BROWN_FROM_DEG, YELLOW_FROM_DEG
from plotcam.idc.shares import HEALTHY_DEG, Shares

BUNDLED = Path(__file__).with_name("model.json")
FORMAT = 2  # format 1 had no lone_starts and no healthy_leaf_deg
CELLS = 1001  # along each axis
HEALTHY_LEAF_DEG = (85.0, 93.0)  # for a model that does not give its own
_END_SCALE_CELLS = 50  # this far into rating 1 or 5, the score is halfway to the end of the scale
_MAX_FILE_BYTES = 10_000_000

RATING_NAMES = {
    1: "normal green",
    2: "upper leaves a little yellow",
    3: "upper leaves yellow between the veins",
    4: "yellow between the veins, and stunted",
    5: "severely yellow and stunted, youngest leaves dying",
}


class Axis(NamedTuple):
    feature: str  # a field of Shares
    label: str
    healthy: float
    sick: float

    def cell(self, value: float) -> int:
        fraction = (value - self.healthy) / (self.sick - self.healthy)
        return round(min(max(fraction, 0), 1) * (CELLS - 1))


class Features(NamedTuple):
    x: Axis
    y: Axis
    possible: list[tuple[float, float]]  # the polygon in which a canopy can lie

    def cell(self, shares: Shares) -> tuple[int, int]:
        x, y = (axis.cell(getattr(shares, axis.feature)) for axis in (self.x, self.y))
        return x, y


FeatureSet = Literal["hue", "shares"]
# The scores from which a photo of unknown white balance is rated 3, 4 and 5.
LoneStarts = tuple[
    Annotated[float, Meta(gt=1.5, le=2.5)],
    Annotated[float, Meta(gt=2.5, lt=4.5)],
    Annotated[float, Meta(ge=4.5, lt=5)],
]

_BROWN = Axis("brown_pct", "Brown, % of canopy", 0, 100)
FEATURES: dict[FeatureSet, Features] = {
    "hue": Features(
        Axis("hue_deg", "Mean hue, degrees", HEALTHY_DEG, 20),
        _BROWN,
        [(HEALTHY_DEG, 0), (YELLOW_FROM_DEG, 0), (BROWN_FROM_DEG, 100), (YELLOW_FROM_DEG, 100)],
    ),
    "shares": Features(
        Axis("yellow_pct", "Yellow, % of canopy", 0, 100), _BROWN, [(0, 0), (100, 0), (0, 100)]
    ),
}


class _Row(Struct, array_like=True):
    """One brown share's ratings from left to right, and the cells at which they change."""

    ratings: list[Annotated[int, Meta(ge=1, le=5)]]
    changes: list[int]

    def __post_init__(self) -> None:
        in_order = all(a < b for a, b in pairwise([0, *self.changes, CELLS]))
        if not in_order or len(self.ratings) != len(self.changes) + 1:
            raise ValueError("a row's ratings and changes do not match")


class _Version(Struct):
    idc_model_format: int


class _File(_Version):
    card: dict[str, Any]
    features: FeatureSet
    rows: Annotated[list[_Row], Meta(min_length=CELLS, max_length=CELLS)]
    lone_starts: LoneStarts | None = None
    healthy_leaf_deg: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class IdcModel:
    id: str  # the card has no part in it: models that rate alike have one id
    card: dict[str, Any]
    features: Features
    lone_starts: LoneStarts | None  # with None, a lone photo is rated like any other
    healthy_leaf_deg: tuple[float, float]  # most healthy canopies' mean colours lie between
    _rows: list[_Row]

    @classmethod
    def load(cls, path: Path | str | None = None) -> Self:
        """The bundled model, or one that `plotcam train idc` wrote."""
        path = Path(path or BUNDLED)
        try:
            with path.open("rb") as file:
                content = file.read(_MAX_FILE_BYTES)
            if msgspec.json.decode(content, type=_Version).idc_model_format > FORMAT:
                raise PlotcamError(f"{path} was written by a newer plotcam: upgrade to use it")
            return cls.decode(content)
        except OSError as error:
            raise PlotcamError(f"cannot read {path}: {error.strerror}") from error
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise PlotcamError(f"{path} is not an IDC model, or is damaged: {error}") from error

    @classmethod
    def decode(cls, content: bytes) -> Self:
        stored = msgspec.json.decode(content, type=_File)
        rules = [stored.features, stored.rows, stored.lone_starts, stored.healthy_leaf_deg]
        digest = hashlib.sha256(msgspec.json.encode([rule for rule in rules if rule is not None]))
        return cls(
            f"idc-{digest.hexdigest()[:8]}",
            stored.card,
            FEATURES[stored.features],
            stored.lone_starts,
            stored.healthy_leaf_deg or HEALTHY_LEAF_DEG,
            stored.rows,
        )

    def rate(self, shares: Shares) -> int:
        x, y = self.features.cell(shares)
        row = self._rows[y]
        return row.ratings[bisect_right(row.changes, x)]

    def score(self, shares: Shares) -> float:
        """The rating, and how far the canopy lies from the better ratings towards the worse."""
        (x, y), rating = self.features.cell(shares), self.rate(shares)
        ratings, rows, firsts, lasts = self._runs
        distances = np.hypot(np.clip(x, firsts, lasts) - x, rows - y)
        better, worse = (
            float(distances[side].min()) if side.any() else None
            for side in (ratings < rating, ratings > rating)
        )
        if better and worse:
            return rating - 0.5 + better / (better + worse)
        if better:
            return rating - 0.5 * _END_SCALE_CELLS / (_END_SCALE_CELLS + better)
        if worse:
            return rating + 0.5 * _END_SCALE_CELLS / (_END_SCALE_CELLS + worse)
        return rating

    @cached_property
    def _runs(self) -> NDArray[np.float64]:
        """The rating, row, and first and last cell of each run of equal ratings: 4 x N."""
        runs = [
            (rating, y, first, after - 1)
            for y, row in enumerate(self._rows)
            for rating, (first, after) in zip(
                row.ratings, pairwise([0, *row.changes, CELLS]), strict=True
            )
        ]
        return np.array(runs, np.float64).T.copy()

    def table(self) -> NDArray[np.uint8]:
        """Every cell's rating, indexed by y and then x."""
        rows = [np.repeat(row.ratings, np.diff([0, *row.changes, CELLS])) for row in self._rows]
        return np.array(rows, np.uint8)


def encode_model(
    table: NDArray[np.int64],
    features: FeatureSet,
    card: dict[str, Any],
    lone_starts: LoneStarts | None = None,
    healthy_leaf_deg: tuple[float, float] | None = None,
) -> bytes:
    """The file for a CELLS x CELLS table of ratings."""
    rows = []
    for ratings in table:
        changes = (np.flatnonzero(np.diff(ratings)) + 1).tolist()
        rows.append(_Row(ratings[[0, *changes]].tolist(), changes))
    stored = _File(FORMAT, card, features, rows, lone_starts, healthy_leaf_deg)
    return msgspec.json.encode(stored) + b"\n"
