"""What a picture's EXIF says: when it was taken, with which camera, and of which plot."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from io import BytesIO
from pathlib import Path

from PIL import Image
from PIL.ExifTags import IFD, Base

from plotcam.core.images.headers import open_image, tiff_tags
from plotcam.core.images.read import Source

_TIME_FORMAT = "%Y:%m:%d %H:%M:%S"
_MANUAL_BALANCE = 1
_FIELD_BOOK_PLOT = re.compile(r'"observation_unit_db_id"\s*:\s*"([^"\\]+)"')
_FIRST_YEAR = 1990  # a clock that was never set starts in 1970 or 1980
# Reconyx trail cameras may keep the time only in their MakerNote. For each family: how that note
# starts, where the time lies, how it is packed, and which of its numbers is the year, month, ...
_RECONYX_TIMES = (
    (b"\x01\xf1", 22, "<6H", (5, 3, 4, 2, 1, 0)),  # HyperFire
    (b"RECONYXUF\0", 59, "<5BH", (5, 4, 3, 2, 1, 0)),  # UltraFire
    (b"RECONYXH2\0", 62, "<6H", (5, 4, 3, 2, 1, 0)),  # HyperFire 2
)

_Tags = dict[int, object]


def exif_time(source: Source) -> datetime | None:
    """When the picture was taken: aware if it records its offset, None if it records no time."""
    return next((time for time in _times(_tags(source)) if time.year >= _FIRST_YEAR), None)


def _times(tags: _Tags) -> Iterator[datetime]:
    yield from _tagged_time(tags, Base.DateTimeOriginal, Base.OffsetTimeOriginal)
    yield from _tagged_time(tags, Base.DateTimeDigitized, Base.OffsetTimeDigitized)
    if isinstance(note := tags.get(Base.MakerNote), bytes):
        yield from _reconyx_time(note)
    yield from _tagged_time(tags, Base.DateTime, Base.OffsetTime)  # last: editors rewrite it


def _tagged_time(tags: _Tags, time_tag: int, offset_tag: int) -> Iterator[datetime]:
    time, offset = _text(tags, time_tag), _text(tags, offset_tag)
    for text in (time + offset, time):  # cameras fill what they do not know with blanks
        with suppress(ValueError):
            yield datetime.fromisoformat(text[:10].replace(":", "-") + text[10:])


def _reconyx_time(note: bytes) -> Iterator[datetime]:
    for start, offset, packing, order in _RECONYX_TIMES:
        if note.startswith(start):
            with suppress(struct.error, ValueError):
                numbers = struct.unpack_from(packing, note, offset)
                yield datetime(*(numbers[place] for place in order))  # noqa: DTZ001


def exif_camera(source: Source) -> str | None:
    """The camera's make, model and serial number, as far as they are recorded."""
    tags = _tags(source)
    parts = (_text(tags, tag) for tag in (Base.Make, Base.Model, Base.BodySerialNumber))
    return " ".join(filter(None, parts)) or None


def exif_plot(source: Source) -> str | None:
    """The plot id that Field Book writes into its photos."""
    found = _FIELD_BOOK_PLOT.search(_text(_tags(source), Base.UserComment))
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


def _tags(source: Source) -> _Tags:
    """Reads only the header. EXIF is optional, so a file with damaged tags has none."""
    if not isinstance(source, bytes) and not Path(source).is_file():
        return {}
    try:
        with BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
            exif = tiff_tags(file) or open_image(file).getexif()
            return {**exif, **exif.get_ifd(IFD.Exif)}
    except Exception:
        return {}


def _text(tags: _Tags, tag: int) -> str:
    value = tags.get(tag)
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return value.strip("\0 ") if isinstance(value, str) else ""
