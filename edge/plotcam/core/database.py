"""SQLite as both stores use it: durable commits, and a schema that only migrations change."""

from pathlib import Path

from sqlite_utils import Database, Migrations

from plotcam.core.errors import PlotcamError
from plotcam.core.ownership import hand_over


def open_database(path: Path, migrations: Migrations) -> Database:
    """Open or create `path`, and bring its schema up to date."""
    database = Database(path, strict=True, execute_plugins=False)
    try:
        hand_over(path)  # first: SQLite gives its other files the owner of this one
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
