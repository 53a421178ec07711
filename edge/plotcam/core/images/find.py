"""Finding the pictures among files and folders."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Literal, get_args

from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import printable

log = logging.getLogger(__name__)

MAX_FOLDER_DEPTH = 100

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


def find_pictures(
    paths: Iterable[Path], say: Callable[[str], None] = log.warning
) -> Iterator[Path]:
    """Each named file, and the pictures below each named folder, in name order.

    A path that is not there is an error at once, before any work is done on the others. A link
    that loops, or a folder that lies too deep, is told to `say` and passed over.
    """
    paths = [Path(path) for path in paths]
    for path in paths:
        if not os.path.lexists(path):
            raise PlotcamError(f"{path}: no such file or folder")
    return chain.from_iterable(_walk(path, (), say) if path.is_dir() else [path] for path in paths)


def _walk(folder: Path, ancestors: tuple[Path, ...], say: Callable[[str], None]) -> Iterator[Path]:
    try:
        real = Path(os.path.realpath(folder, strict=True))
        if real in ancestors:
            raise OSError(None, "it is a link to a folder above it")
        if len(ancestors) > MAX_FOLDER_DEPTH:
            raise OSError(None, f"it lies over {MAX_FOLDER_DEPTH} folders deep")
        with os.scandir(folder) as entries:
            names = sorted(filter(None, map(_listed_name, entries)))
    except PermissionError:  # reported like an unreadable file, since pictures may be lost
        yield folder
        return
    except OSError as error:
        say(f"Passed over {printable(folder)}: {str(error.strerror).lower()}")
        return
    for name in names:
        if name.endswith("/"):
            yield from _walk(folder / name, (*ancestors, real), say)
        else:
            yield folder / name


def _listed_name(entry: os.DirEntry[str]) -> str | None:
    """A picture's name, a folder's name with a slash, or None for what is neither."""
    lower = entry.name.lower()
    if lower.startswith(".") or lower.endswith(_DRAWING_SUFFIXES) or lower in _SYSTEM_FOLDERS:
        return None
    try:
        is_folder = entry.is_dir()
    except OSError:  # a link that loops: walking into it says so
        is_folder = True
    if is_folder:
        return f"{entry.name}/"
    return entry.name if lower.endswith(_SUFFIXES) else None
