"""Encoding pictures."""

from datetime import datetime
from io import BytesIO

from PIL import Image

from plotcam.core.images.exif import exif_with_time
from plotcam.core.images.frame import RGB


def encode_jpeg(rgb: RGB, taken_at: datetime | None = None, *, quality: int = 92) -> bytes:
    exif = exif_with_time(taken_at) if taken_at else b""
    file = BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=quality, exif=exif)
    return file.getvalue()


def encode_png(rgb: RGB) -> bytes:
    file = BytesIO()
    Image.fromarray(rgb).save(file, "PNG", compress_level=1)
    return file.getvalue()
