"""A region of interest: the part of the frame that shows this camera's own plot."""

from typing import Self

from msgspec import Struct

from plotcam.wilt.grid import FRAME_HEIGHT, FRAME_WIDTH, PatchGrid

_MIN_SPAN = 0.2  # about one patch
_MOSTLY = 0.8


class Region(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """A rectangle, as fractions of the frame's width and height from its top left corner."""

    left: float
    top: float
    right: float
    bottom: float

    def __post_init__(self) -> None:
        for start, end in ((self.left, self.right), (self.top, self.bottom)):
            if not (start >= 0 and end <= 1 and round(end - start, 6) >= _MIN_SPAN):
                raise ValueError(
                    "a region is left, top, right, bottom as fractions of the frame from 0 to 1, "
                    f"and at least {_MIN_SPAN} wide and high"
                )

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            left, top, right, bottom = map(float, text.split(","))
        except ValueError:
            raise ValueError("a region is four numbers, such as 0.1,0,0.9,1") from None
        return cls(left, top, right, bottom)

    def slices(self, height: int, width: int) -> tuple[slice, slice]:
        """The region's rows and columns in an array of this size."""
        return (
            slice(round(self.top * height), round(self.bottom * height)),
            slice(round(self.left * width), round(self.right * width)),
        )

    def patches(self, grid: PatchGrid) -> tuple[slice, slice]:
        """The rows and columns of the patches that lie mostly inside. There is always one."""
        rows, columns = self.slices(FRAME_HEIGHT, FRAME_WIDTH)
        return _inside(grid.tops, grid.height, rows), _inside(grid.lefts, grid.width, columns)


WHOLE_FRAME = Region(0, 0, 1, 1)


def _inside(starts: range, size_px: int, span: slice) -> slice:
    overlaps_px = [max(0, min(at + size_px, span.stop) - max(at, span.start)) for at in starts]
    kept = [index for index, px in enumerate(overlaps_px) if px >= _MOSTLY * max(overlaps_px)]
    return slice(kept[0], kept[-1] + 1)
