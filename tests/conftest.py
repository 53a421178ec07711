import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.mosquitto import MOSQUITTO, Client, Mosquitto

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI supplies every tool and all the data, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("PLOTCAM_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, though PLOTCAM_NO_SKIPS is set: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of real frames, photos and trials."""
    if not os.environ.get("PLOTCAM_DATA"):
        pytest.skip("PLOTCAM_DATA does not name the folder of real data")
    return Path(os.environ["PLOTCAM_DATA"]).resolve()


@pytest.fixture(scope="session")
def plotcam():
    """Run the command as a user would; check its exit status and return the finished process."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "plotcam.cli", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture
def make_broker(tmp_path):
    """Make a Mosquitto with the given settings, not yet started."""
    if not MOSQUITTO:
        pytest.skip("mosquitto is not installed")
    brokers = []

    def make(*settings):
        brokers.append(Mosquitto(tmp_path, *settings))
        return brokers[-1]

    yield make
    for broker in brokers:
        broker.kill()


@pytest.fixture
def broker(make_broker):
    return make_broker().start()


@pytest.fixture
def connect():
    """Make a Client of a broker, subscribed to the given topics."""
    clients = []

    def make(broker, *topics):
        clients.append(Client(broker, *topics))
        return clients[-1]

    yield make
    for client in clients:
        client.link.stop()
