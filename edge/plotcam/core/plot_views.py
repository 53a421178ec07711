"""Views: the parts of one camera's still that each show a plot. A view is known by its plot."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Self

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from plotcam.core.frame_size import FRAME_HEIGHT, FRAME_WIDTH

MAX_VIEWS = 12
MAX_PLOT_BYTES = 64
PLOT_RULE = f"one line of 1 to {MAX_PLOT_BYTES} bytes"

_MIN_SPAN = 0.05
_DECIMALS = 4  # finer than a pixel, and short enough for every reading to carry

Fraction = Annotated[float, Meta(ge=0, le=1)]
Edges = tuple[Fraction, Fraction, Fraction, Fraction]  # left, top, right, bottom


class View(Struct, frozen=True, forbid_unknown_fields=True):
    plot: str
    region: Edges  # of the whole still, once it is turned upright

    def __post_init__(self) -> None:
        if not is_plot_id(self.plot):
            raise ValueError(f"a view's plot is {PLOT_RULE}")
        force_setattr(self, "region", tuple(round(float(edge), _DECIMALS) for edge in self.region))
        left, top, right, bottom = self.region
        for start, end in ((left, right), (top, bottom)):
            if not (start >= 0 and end <= 1 and round(end - start, _DECIMALS) >= _MIN_SPAN):
                raise ValueError(
                    f"the region of plot {self.plot} must be left, top, right, bottom as fractions "
                    f"from 0 to 1, and at least {_MIN_SPAN} wide and high"
                )

    @classmethod
    def parse(cls, text: str) -> Self:
        """As it is typed on a command line or in a cell."""
        plot, _, edges = text.rpartition("=")
        try:
            left, top, right, bottom = map(float, edges.split(","))
        except ValueError:
            plot = ""
        if not plot:
            raise ValueError(f"a view is written like 101=0,0,0.5,0.5, not {text!r:.80}")
        return cls(plot.strip(), (left, top, right, bottom))

    def slices(self, height: int, width: int) -> tuple[slice, slice]:
        """The rows and columns that become its frame: the largest 4:3 part of its region."""
        left, top, right, bottom = self.region
        rows, columns = (bottom - top) * height, (right - left) * width
        scale = min(rows / FRAME_HEIGHT, columns / FRAME_WIDTH)
        return (
            _centred((top + bottom) / 2 * height, FRAME_HEIGHT * scale),
            _centred((left + right) / 2 * width, FRAME_WIDTH * scale),
        )

    def as_cut(self, height: int, width: int) -> Edges:
        """The same part, in fractions."""
        rows, columns = self.slices(height, width)
        edges = columns.start / width, rows.start / height, columns.stop / width, rows.stop / height
        left, top, right, bottom = (round(min(edge, 1), _DECIMALS) for edge in edges)
        return left, top, right, bottom


def is_plot_id(text: str) -> bool:
    """Whether a camera may name its plot so. The limit keeps its messages small."""
    if not (text.strip() and text.isprintable()):
        return False
    return len(msgspec.json.encode(text)) - len('""') <= MAX_PLOT_BYTES


def check_views(views: Sequence[View]) -> None:
    """Raise ValueError unless one camera can have them all."""
    if len(views) > MAX_VIEWS:
        raise ValueError(f"a camera has at most {MAX_VIEWS} views, not {len(views)}")
    for plot, count in Counter(view.plot for view in views).items():
        if count > 1:
            raise ValueError(f"plot {plot} has {count} views: give each view its own plot")
    by_region: dict[Edges, str] = {}
    for view in views:
        if (other := by_region.setdefault(view.region, view.plot)) != view.plot:
            raise ValueError(f"plots {other} and {view.plot} have the same region")


def _centred(middle: float, length: float) -> slice:
    start = max(round(middle - length / 2), 0)
    return slice(start, start + max(round(length), 1))
