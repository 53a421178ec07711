import pytest

from plotcam.idc import IdcModel, rate_photo
from tests.support.scenes import file_bytes


@pytest.fixture(scope="session")
def model():
    return IdcModel.load()


@pytest.fixture(scope="session")
def rate(model):
    """Rate an array as a file: see `file_bytes`."""
    return lambda picture, minutes=None, chart=None: rate_photo(
        file_bytes(picture, minutes), model, chart
    )
