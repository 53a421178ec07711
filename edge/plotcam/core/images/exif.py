"""What a picture's EXIF says: when it was taken, with which camera, and of which plot."""

import re
from contextlib import suppress
from datetime import datetime
from io import BytesIO
from pathlib import Path

from PIL import Image
from PIL.ExifTags import IFD, Base

from plotcam.core.images.headers import open_image, tiff_tags
from plotcam.core.images.read import Source

_TIME_FORMAT = "%Y:%m:%d %H:%M:%S"
_TIME_AND_OFFSET_TAGS = (
    (Base.DateTimeOriginal, Base.OffsetTimeOriginal),
    (Base.DateTimeDigitized, Base.OffsetTimeDigitized),
    (Base.DateTime, Base.OffsetTime),  # last, because editors rewrite it
)
_MANUAL_BALANCE = 1
_FIELD_BOOK_PLOT = re.compile(r'"observation_unit_db_id"\s*:\s*"([^"\\]+)"')


def exif_time(source: Source) -> datetime | None:
    """When the picture was taken: aware if it records its offset, None if it records no time."""
    tags = _text_tags(source)
    for time_tag, offset_tag in _TIME_AND_OFFSET_TAGS:
        time, offset = tags.get(time_tag, ""), tags.get(offset_tag, "")
        for text in (time + offset, time):  # cameras fill what they do not know with blanks
            with suppress(ValueError):
                return datetime.fromisoformat(text[:10].replace(":", "-") + text[10:])
    return None


def exif_camera(source: Source) -> str | None:
    """The camera's make, model and serial number, as far as they are recorded."""
    tags = _text_tags(source)
    parts = (tags.get(tag) for tag in (Base.Make, Base.Model, Base.BodySerialNumber))
    return " ".join(filter(None, parts)) or None


def exif_plot(source: Source) -> str | None:
    """The plot id that Field Book writes into its photos."""
    found = _FIELD_BOOK_PLOT.search(_text_tags(source).get(Base.UserComment, ""))
    return found[1] if found else None


def exif_has_fixed_balance(source: Source) -> bool:
    """Whether white balance was set by hand."""
    return _tags(source).get(Base.WhiteBalance) == _MANUAL_BALANCE


def exif_with_time(taken_at: datetime) -> bytes:
    time = taken_at.strftime(_TIME_FORMAT)
    details = {Base.DateTimeOriginal: time}
    if offset := taken_at.strftime("%z"):
        details[Base.OffsetTimeOriginal] = f"{offset[:3]}:{offset[3:5]}"
    exif = Image.Exif()
    exif[Base.DateTime] = time
    exif[IFD.Exif] = details
    return exif.tobytes()


def _tags(source: Source) -> dict[int, object]:
    """Reads only the header. EXIF is optional, so a file with damaged tags has none."""
    if not isinstance(source, bytes) and not Path(source).is_file():
        return {}
    try:
        with BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
            exif = tiff_tags(file) or open_image(file).getexif()
            return {**exif, **exif.get_ifd(IFD.Exif)}
    except Exception:
        return {}


def _text_tags(source: Source) -> dict[int, str]:
    tags = _tags(source)
    return {tag: _text(value) for tag, value in tags.items() if isinstance(value, str | bytes)}


def _text(value: str | bytes) -> str:
    return (value.decode(errors="replace") if isinstance(value, bytes) else value).strip("\0 ")
