import csv
from functools import cache

import pytest

from plotcam.core.images import read_frame
from plotcam.wilt import WiltModel


@pytest.fixture(scope="session")
def model():
    return WiltModel.load()


@pytest.fixture(scope="session")
def labels(data):
    with (data / "wilt/labels-ten-plots.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def rated(data, labels):
    """Eight real frames of a rating, spread over the plots that have it."""

    @cache
    def frames(rating):
        files = [row["file"] for row in labels if row["rating"] == str(rating)]
        return [read_frame(data / "wilt" / name) for name in files[:: len(files) // 8][:8]]

    return lambda rating: [frame.copy() for frame in frames(rating)]
