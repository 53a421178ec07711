"""What can be told from the start of a file, before any pixel is decoded."""

import warnings
from typing import IO

from PIL import Image
from PIL.ExifTags import Base

from plotcam.core.errors import needs_extra

MAX_PIXELS = 130_000_000  # admits a phone's 108-megapixel mode

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")  # Pillow knows more, some through other programs
_TIFF_STARTS = (b"II*\0", b"MM\0*")
_RAW_STARTS = (b"FUJIFILM", b"IIRO", b"IIRS", b"MMOR", b"IIU\0")  # Fujifilm, Olympus, Panasonic
_COLOUR_FILTER_ARRAY = 32803

# MAX_PIXELS stands in for Pillow's warning, which starts below it.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def open_image(file: IO[bytes]) -> Image.Image:
    if _start(file)[4:8] != b"ftyp":
        return Image.open(file, formats=_FORMATS)
    with needs_extra("photos", "HEIC"):
        from pillow_heif import register_heif_opener
    register_heif_opener()
    return Image.open(file, formats=("HEIF",))


def is_raw(file: IO[bytes]) -> bool:
    """Most RAW files are TIFFs, in which Pillow would find only a small preview."""
    start = _start(file)
    if start.startswith(_RAW_STARTS) or start[4:12] == b"ftypcrx ":
        return True
    tags = tiff_tags(file)
    return tags is not None and (
        start[8:10] == b"CR"
        or Base.DNGVersion in tags
        or (Base.SubIFDs in tags and Base.Make in tags)
        or tags.get(Base.PhotometricInterpretation) == _COLOUR_FILTER_ARRAY
    )


def tiff_tags(file: IO[bytes]) -> Image.Exif | None:
    if not _start(file).startswith(_TIFF_STARTS):
        return None
    tags = Image.Exif()
    tags.load_from_fp(file)
    return tags


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels")


def _start(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(12)
    file.seek(0)
    return start
