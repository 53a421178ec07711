"""A folder of pictures in place of a camera."""

from datetime import datetime
from io import BytesIO
from pathlib import Path

from PIL import Image
from PIL.ExifTags import Base

from plotcam.core.errors import PlotcamError
from plotcam.core.images import FRAME_HEIGHT, FRAME_WIDTH, find_pictures
from plotcam.core.images.exif import exif_with_time

_START_OF_JPEG = b"\xff\xd8"
_JFIF, _EXIF = b"\xff\xe0", b"\xff\xe1"


def picture_number(folder: Path, number: int) -> Path:
    """Pictures go in name order, and start again after the last."""
    pictures = list(find_pictures([folder]))
    if not pictures:
        raise PlotcamError(f"there are no pictures to replay in {folder}")
    return pictures[number % len(pictures)]


def restamped(path: Path, shape: tuple[int, ...], taken_at: datetime) -> bytes | None:
    """The JPEG with only its time changed, if it is an upright frame already.

    Compressing it a second time would move its score away from what `plotcam score` gives it.
    """
    if shape[:2] != (FRAME_HEIGHT, FRAME_WIDTH):
        return None
    data = path.read_bytes()
    if not data.startswith(_START_OF_JPEG):
        return None
    if Image.open(BytesIO(data), formats=["JPEG"]).getexif().get(Base.Orientation, 1) != 1:
        return None
    start = len(_START_OF_JPEG)
    while data[start : start + 2] in (_JFIF, _EXIF):
        start += 2 + int.from_bytes(data[start + 2 : start + 4])
    exif = exif_with_time(taken_at)
    return _START_OF_JPEG + _EXIF + (len(exif) + 2).to_bytes(2) + exif + data[start:]
