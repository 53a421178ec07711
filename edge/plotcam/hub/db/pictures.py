"""The picture files that frames and chlorosis ratings name."""

import hashlib

from plotcam.core.files import write_atomically
from plotcam.core.ownership import make_folder
from plotcam.hub.db.store import Store

PICTURES_FOLDER = "pictures"


def keep_picture(store: Store, content: bytes, suffix: str = ".jpg") -> str:
    """Save it under a name made from its content, and return its path within the hub's folder."""
    digest = hashlib.sha256(content).hexdigest()[:32]
    name = f"{PICTURES_FOLDER}/{digest[:2]}/{digest}{suffix}"
    make_folder((store.data_dir / name).parent)
    with store.writing():
        write_atomically(store.data_dir / name, content)
    return name


def drop_picture(store: Store, file: str | None) -> None:
    """Delete the file unless something else shows the same picture."""
    with store.writing():
        if file and not store.value(
            """SELECT 1 FROM frames WHERE file = ?1 UNION SELECT 1 FROM idc_ratings WHERE photo = ?1
               UNION SELECT 1 FROM idc_waiting WHERE picture = ?1""",
            (file,),
        ):
            (store.data_dir / file).unlink(missing_ok=True)
