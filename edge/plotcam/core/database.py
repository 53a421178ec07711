"""SQLite as both stores use it: durable commits, and a schema that only migrations change."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from plotcam.core.errors import PlotcamError


@contextmanager
def _hidden(*modules: str) -> Iterator[None]:
    """Inside the block, importing one of `modules` fails, unless it is loaded already."""
    unloaded = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(unloaded))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in unloaded:
            del sys.modules[name]


# sqlite-utils loads these if it can, only to learn their types. That takes longer, and more
# memory, than all else that a short command does. So take its classes from this module.
with _hidden("numpy", "pandas"):
    from sqlite_utils import Database, Migrations

__all__ = ["Database", "Migrations", "open_database"]


def open_database(path: Path, migrations: Migrations) -> Database:
    """Open or create `path`, and bring its schema up to date."""
    database = Database(path, strict=True, execute_plugins=False)
    try:
        database.enable_wal()
        database.execute("PRAGMA synchronous = FULL")  # NORMAL loses commits to a power cut
        _refuse_newer(database, migrations, path)
        if migrations.pending(database):
            migrations.apply(database)
    except BaseException:
        database.close()
        raise
    return database


def _refuse_newer(database: Database, migrations: Migrations, path: Path) -> None:
    known = {migration.name for migration in migrations._migrations}
    if any(migration.name not in known for migration in migrations.applied(database)):
        raise PlotcamError(f"{path} was written by a newer plotcam: upgrade this one to open it")
