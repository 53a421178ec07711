"""Finding the pictures among files and folders."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Literal, get_args

from plotcam.core.errors import PlotcamError

_SUFFIXES = (
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif",
    ".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw",
)  # fmt: skip
# Besides these, anything whose name starts with a dot: `._x.jpg`, `.Trashes`, half-written files.
_SYSTEM_FOLDERS = frozenset(
    {"__macosx", "$recycle.bin", "@eadir", "system volume information", "lost+found"}
)

# What plotcam draws may be kept among the pictures, and must not be rated in turn.
Drawing = Literal["heat", "attention", "overlay"]
_DRAWING_SUFFIXES = tuple(f".{kind}.jpg" for kind in get_args(Drawing))


def find_pictures(paths: Iterable[Path]) -> Iterator[Path]:
    """Each named file, and the pictures at any depth below each named folder, in name order.

    A path that is not there is an error at once, before any work is done on the others.
    """
    paths = [Path(path) for path in paths]
    for path in paths:
        if not os.path.lexists(path):
            raise PlotcamError(f"{path}: no such file or folder")
    return chain.from_iterable(_walk(path, ()) if path.is_dir() else [path] for path in paths)


def _walk(folder: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in ancestors:  # a link that leads back up
        return
    if not os.access(folder, os.R_OK):  # reported like an unreadable file, so the rest goes on
        yield folder
        return
    with os.scandir(folder) as entries:
        names = sorted(filter(None, map(_listed_name, entries)))
    for name in names:
        if name.endswith("/"):
            yield from _walk(folder / name, (*ancestors, real))
        else:
            yield folder / name


def _listed_name(entry: os.DirEntry[str]) -> str | None:
    """A picture's name, a folder's name with a slash, or None for what is neither."""
    lower = entry.name.lower()
    if lower.startswith(".") or lower.endswith(_DRAWING_SUFFIXES) or lower in _SYSTEM_FOLDERS:
        return None
    if entry.is_dir():
        return f"{entry.name}/"
    return entry.name if lower.endswith(_SUFFIXES) else None
