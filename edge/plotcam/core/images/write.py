"""Encoding pictures, and saving what is drawn from them."""

import os
from collections.abc import Iterable
from datetime import datetime
from io import BytesIO
from pathlib import Path

from PIL import Image

from plotcam.core.images.exif import exif_with_time
from plotcam.core.images.find import Drawing
from plotcam.core.images.frame import RGB


def encode_jpeg(
    rgb: RGB, taken_at: datetime | None = None, *, quality: int = 92, comment: bytes = b""
) -> bytes:
    exif = exif_with_time(taken_at) if taken_at else b""
    file = BytesIO()
    # Colour at half resolution, the default, would move a kept frame's score by up to 0.14.
    Image.fromarray(rgb).save(
        file, "JPEG", quality=quality, subsampling="4:4:4", exif=exif, comment=comment
    )
    return file.getvalue()


def encode_png(rgb: RGB) -> bytes:
    file = BytesIO()
    Image.fromarray(rgb).save(file, "PNG", compress_level=1)
    return file.getvalue()


class DrawingFolder:
    """Holds one drawing per picture, laid out as the pictures are, so that no two share a name."""

    def __init__(self, folder: Path, kind: Drawing, searched: Iterable[Path]) -> None:
        """`searched` are the files and folders that the pictures were found in."""
        tops = [(path if path.is_dir() else path.parent).absolute() for path in searched]
        self._root = os.path.commonpath([os.path.normpath(top) for top in tops] or ["."])
        self._folder = folder
        self._kind = kind
        folder.mkdir(parents=True, exist_ok=True)

    def save(self, picture: Path, drawing: RGB) -> None:
        target = self._folder / f"{os.path.relpath(picture, self._root)}.{self._kind}.jpg"
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(encode_jpeg(drawing))
