import csv

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from plotcam.cli.train import train as train_group
from plotcam.core.images import encode_png

torch.set_num_threads(1)


@pytest.fixture(scope="session")
def rows(data):
    """The rated rows of the real table, with absolute paths."""
    with (data / "wilt/labels.csv").open() as file:
        rated = [row for row in csv.DictReader(file) if row["rating"]]
    return [row | {"file": str(data / "wilt" / row["file"])} for row in rated]


@pytest.fixture(scope="session")
def write_table(tmp_path_factory):
    def write(rows):
        path = tmp_path_factory.mktemp("labels") / "labels.csv"
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return path

    return write


@pytest.fixture(scope="session")
def few_rows(rows):
    """Twelve frames: a turgid and a wilted pair from each of three plots."""
    chosen = []
    for plot in ("3-106", "4-228", "10-87"):
        ordered = sorted(
            (row for row in rows if row["plot"] == plot), key=lambda row: row["rating"]
        )
        chosen += ordered[:2] + ordered[-2:]
    return chosen


@pytest.fixture
def picture(tmp_path):
    """Write a small picture, whose content follows from `seed`."""

    def write(name, seed=0):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            encode_png(np.random.default_rng(seed).integers(0, 256, (48, 64, 3), "u1"))
        )
        return path

    return write


@pytest.fixture(scope="session")
def train():
    """Run `plotcam train ...` in this process, which has torch loaded already."""

    def run(*arguments):
        result = CliRunner().invoke(train_group, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return run
