from contextlib import ExitStack
from datetime import timedelta

import pytest
from click.testing import CliRunner

from plotcam.cli.hub import hub as hub_command
from plotcam.core.protocol.link import Broker
from plotcam.hub.db.store import Store
from plotcam.hub.morning import morning_list
from plotcam.hub.service import collecting
from tests.support.trial import NOON


@pytest.fixture
def store(tmp_path):
    """An empty hub whose clock stands a month after the readings; `store.now` may be replaced."""
    with Store(tmp_path / "hub", lambda: NOON + timedelta(days=30)) as store:
        yield store


class Hub:
    """Collects into a store, and can be switched off and on."""

    def __init__(self, store):
        self._store, self._running = store, ExitStack()

    def start(self, broker, *, wait=True, **options):
        broker = broker if isinstance(broker, Broker) else Broker(broker.url)
        self.live = self._running.enter_context(collecting(self._store, broker, **options))
        assert not wait or self.live.subscribed.wait(60)

    def notices(self):
        return morning_list(self._store, self.live.link).notices

    def stop(self):
        self._running.close()


@pytest.fixture
def hub(store):
    hub = Hub(store)
    yield hub
    hub.stop()


@pytest.fixture
def command(store):
    """Run `plotcam hub ...` on the store's folder, in this process."""

    def run(*arguments, status=0):
        words = [*map(str, arguments), "--data-dir", str(store.data_dir)]
        result = CliRunner().invoke(hub_command, words, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def table(tmp_path):
    """Save text as a file."""

    def save(text, name="table.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return save
