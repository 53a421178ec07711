"""The hub's schema, as the steps that build it.

To change it, add a module `m<number>_<name>.py` with a function `apply(database)`. Each runs once,
in a transaction, in the order of their numbers. A database records them
by `<name>`, so never rename or edit one that was released.
"""

import importlib
import sqlite3
from contextlib import closing
from pathlib import Path

_SET = "hub"


def migrate(path: Path) -> None:
    """Create the database or bring it up to date. One from a later release is refused."""
    files = sorted(Path(__file__).parent.glob("m[0-9]*.py"))
    modules = {file.stem.partition("_")[2]: file.stem for file in files}
    if _applied(path) == modules.keys():
        return
    # Only now: sqlite-utils loads numpy, which takes longer than all else in a short command.
    from sqlite_utils import Migrations

    from plotcam.core.database import open_database

    migrations = Migrations(_SET)
    for name, module in modules.items():
        migrations(name=name)(importlib.import_module(f"{__name__}.{module}").apply)
    open_database(path, migrations).close()


def _applied(path: Path) -> set[str]:
    with closing(sqlite3.connect(path)) as database:
        if not database.execute("PRAGMA table_info(_sqlite_migrations)").fetchall():
            return set()
        query = "SELECT name FROM _sqlite_migrations WHERE migration_set = ?"
        return {name for (name,) in database.execute(query, (_SET,))}
