"""Writing files so that a power cut leaves the old content or the new, never a part."""

import os
from collections.abc import Iterable
from pathlib import Path

from plotcam.core.ownership import hand_over


def write_atomically(path: Path, data: bytes | Iterable[bytes], *, mode: int = 0o666) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            hand_over(partial)
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if os.name == "posix":  # the rename is durable only once its folder is
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
