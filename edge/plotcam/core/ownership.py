"""Who owns what root makes.

A hub and a camera each run as a user of their own, and could not change what a command under
`sudo` left in their folder. So root gives each new file to the owner of its folder.
"""

import os
from contextlib import suppress
from pathlib import Path


def hand_over(path: Path, to_owner_of: Path | None = None) -> None:
    """Give a file to the owner of its folder, or of another. Only root does anything."""
    if os.name == "posix" and os.geteuid() == 0:
        with suppress(OSError):  # a memory stick has no owners
            owner = (to_owner_of or path.parent).stat()
            if owner.st_uid != 0 and path.lstat().st_uid == 0:
                os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def make_folder(path: Path) -> None:
    """Make it and its parents, where they are missing, and hand each over."""
    for folder in reversed([one for one in (path, *path.parents) if not one.is_dir()]):
        folder.mkdir(exist_ok=True)
        hand_over(folder)
