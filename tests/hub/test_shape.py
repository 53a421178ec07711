"""What import-linter cannot see of the hub's shape."""

import re
from pathlib import Path

import plotcam.hub

HUB = Path(plotcam.hub.__file__).parent
RUNS_SQL = re.compile(r"store\.(rows|value|stream|write|write_many|connect|connection)\(")


def test_only_the_db_package_runs_sql():
    files = [*HUB.rglob("*.py"), *HUB.parent.glob("cli/hub/*.py"), *HUB.parent.glob("demo/*.py")]
    folders = {file.parent for file in files if RUNS_SQL.search(file.read_text("utf-8"))}
    assert folders == {HUB / "db"}
