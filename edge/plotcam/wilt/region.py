"""A region of interest: the part of the frame that shows this camera's own plot."""

from typing import Self

from msgspec import Struct

_MIN_SPAN = 0.2  # about one patch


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


WHOLE_FRAME = Region(0, 0, 1, 1)
