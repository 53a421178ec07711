"""Commands under sudo, in the folder of a hub or a camera that runs as another user."""

import os

import pytest
from click.testing import CliRunner

from plotcam.cli.main import plotcam as main_command
from plotcam.core.camera_folder import LOG_NAME
from plotcam.core.images import encode_jpeg
from plotcam.hub.db.store import Store
from plotcam.hub.service import collecting
from tests.support.rig import Rig, canopy

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")

OWNER = 4321, 4322


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "state").mkdir()
    os.chown(tmp_path / "state", *OWNER)
    return tmp_path / "state"


def run(*words):
    result = CliRunner().invoke(main_command, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def assert_all_handed_over(folder, *among):
    paths = list(folder.rglob("*"))
    assert [path for path in paths if (path.stat().st_uid, path.stat().st_gid) != OWNER] == []
    assert [pattern for pattern in among if not any(path.match(pattern) for path in paths)] == []


def test_all_that_hub_commands_make_belongs_to_the_hub(folder, tmp_path):
    (frame := tmp_path / "2026-08-10T12-00-00.jpg").write_bytes(encode_jpeg(canopy(0)))
    for words in (
        ("key",),
        ("import", "frames", frame, "--plot", "101", "--timezone", "UTC"),
        ("deploy", "bundled"),
        ("set", "interval_s=600"),
    ):
        run("hub", *words, "--data-dir", folder)

    with Store(folder) as store, collecting(store, None):
        store.count("repeats")  # for a write-ahead log
        assert_all_handed_over(folder, "*.key", "pictures/*/*", "*.onnx", "hub.lock", "*-wal")


def test_all_that_a_camera_makes_belongs_to_its_user(folder, tmp_path):
    rig = Rig(tmp_path).start().shoot()
    rig.stop()
    (folder / LOG_NAME).write_bytes(b"")
    rig.start().shoot()

    assert_all_handed_over(folder, "frames/*/*", "pending", "lock", "damaged-*", "*-wal")
    rig.stop()


def test_a_camera_can_read_a_config_that_holds_a_password(folder, tmp_path):
    config = tmp_path / "camera.toml"
    run("init", "--config", config, "--data-dir", folder, "--source", "rtsp://me:secret@camera/")
    assert (config.stat().st_uid, config.stat().st_mode & 0o777) == (OWNER[0], 0o600)
