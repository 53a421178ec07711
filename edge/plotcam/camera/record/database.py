"""sqlite-utils, imported without numpy and pandas.

It loads both if it can, only to learn their types, and has no setting against that. The daemon
would hold their memory all season: 12 MB for numpy alone, which takes a camera past its 150 MB.
"""

import sys

_unloaded = [name for name in ("numpy", "pandas") if name not in sys.modules]
sys.modules.update(dict.fromkeys(_unloaded))  # type: ignore[arg-type]  # None fails the import
try:
    from sqlite_utils import Database, Migrations

    from plotcam.core.database import open_database
finally:
    for name in _unloaded:
        del sys.modules[name]

__all__ = ["Database", "Migrations", "open_database"]
