"""Where the patches of a bag lie in a frame."""

from dataclasses import dataclass

from plotcam.core.errors import PlotcamError
from plotcam.core.frame_size import FRAME_HEIGHT, FRAME_WIDTH

_SMALLEST_SIDE_PX = 16
_MOST_OVERLAP = 0.75


@dataclass(frozen=True)
class PatchGrid:
    """Whole patches, from the top left corner on. What is left at the far edges is in none."""

    height: int = 80
    width: int = 120
    overlap: float = 0.25

    def __post_init__(self) -> None:
        fits = self.height <= FRAME_HEIGHT and self.width <= FRAME_WIDTH
        if not fits or min(self.height, self.width) < _SMALLEST_SIDE_PX:
            raise PlotcamError(
                f"a patch must be from {_SMALLEST_SIDE_PX}x{_SMALLEST_SIDE_PX} to "
                f"{FRAME_HEIGHT}x{FRAME_WIDTH} pixels, not {self.height}x{self.width}"
            )
        if not 0 <= self.overlap <= _MOST_OVERLAP:
            raise PlotcamError(f"overlap must be from 0 to {_MOST_OVERLAP}, not {self.overlap}")

    @property
    def tops(self) -> range:
        return self._starts(FRAME_HEIGHT, self.height)

    @property
    def lefts(self) -> range:
        return self._starts(FRAME_WIDTH, self.width)

    @property
    def centres_y(self) -> list[float]:
        return [top + self.height / 2 for top in self.tops]

    @property
    def centres_x(self) -> list[float]:
        return [left + self.width / 2 for left in self.lefts]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.tops), len(self.lefts)

    @property
    def count(self) -> int:
        return len(self.tops) * len(self.lefts)

    def _starts(self, frame_px: int, patch_px: int) -> range:
        return range(0, frame_px - patch_px + 1, round(patch_px * (1 - self.overlap)))
