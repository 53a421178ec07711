"""`--region`, for the commands that score only a part of each frame."""

from plotcam.core.errors import PlotcamError
from plotcam.wilt.region import Region


def region_of(text: str | None) -> Region | None:
    try:
        return None if text is None else Region.parse(text)
    except ValueError as error:
        raise PlotcamError(f"--region {text}: {error}") from error
