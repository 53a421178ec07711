import pytest

from tests.support.rig import Rig


@pytest.fixture
def make_rig(tmp_path):
    """Make and start a Rig, in the test's folder unless another is given."""
    rigs = []

    def make(folder=tmp_path, **options):
        rigs.append(Rig(folder, **options))
        return rigs[-1].start()

    yield make
    for rig in rigs:
        rig.stop()


@pytest.fixture
def rig(make_rig):
    return make_rig()


@pytest.fixture
def online(make_rig, broker):
    """A rig that is connected to `broker`."""
    return make_rig(mqtt={"url": broker.url}).deliver()


@pytest.fixture
def pi(tmp_path, monkeypatch):
    """Stand a folder in for a Pi's /sys and /proc. Returns a function that writes a file there."""
    root = tmp_path / "root"
    monkeypatch.setattr("plotcam.camera.host.board.ROOT", root)
    monkeypatch.setattr("plotcam.camera.host.clock._kernel_is_synced", lambda: False)

    def write(path, text):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
        return root / path

    write("sys/firmware/devicetree/base/serial-number", "10000000a1b2c3d4\0")
    return write
