"""The capture time in a picture's EXIF, in and out."""

from contextlib import suppress
from datetime import datetime
from io import BytesIO
from pathlib import Path

from PIL import Image
from PIL.ExifTags import IFD, Base

from plotcam.core.errors import PlotcamError
from plotcam.core.images.read import Source, open_image

_TIME_FORMAT = "%Y:%m:%d %H:%M:%S"
_TIME_AND_OFFSET_TAGS = (
    (Base.DateTimeOriginal, Base.OffsetTimeOriginal),
    (Base.DateTimeDigitized, Base.OffsetTimeDigitized),
    (Base.DateTime, Base.OffsetTime),  # last, because editors rewrite it
)


def exif_time(source: Source) -> datetime | None:
    """When the picture was taken: aware if it records its offset, None if it records no time."""
    try:
        with BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
            exif = open_image(file).getexif()
            tags = {**exif, **exif.get_ifd(IFD.Exif)}
    except (OSError, ValueError, SyntaxError, PlotcamError, Image.DecompressionBombError):
        return None
    for time_tag, offset_tag in _TIME_AND_OFFSET_TAGS:
        time, offset = (str(tags.get(tag, "")).strip("\0 ") for tag in (time_tag, offset_tag))
        for text in (time + offset, time):  # cameras fill what they do not know with blanks
            with suppress(ValueError):
                return datetime.fromisoformat(text[:10].replace(":", "-") + text[10:])
    return None


def exif_with_time(taken_at: datetime) -> bytes:
    time = taken_at.strftime(_TIME_FORMAT)
    details = {Base.DateTimeOriginal: time}
    if offset := taken_at.strftime("%z"):
        details[Base.OffsetTimeOriginal] = f"{offset[:3]}:{offset[3:5]}"
    exif = Image.Exif()
    exif[Base.DateTime] = time
    exif[IFD.Exif] = details
    return exif.tobytes()
