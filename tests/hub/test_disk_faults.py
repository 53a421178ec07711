"""The hub's own database is full, locked or damaged."""

import resource
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

from plotcam.hub.backup import back_up
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.store import DATABASE_NAME, StoreError
from plotcam.hub.morning import morning_list
from plotcam.hub.web import create_app
from tests.support.mosquitto import free_port, wait_until
from tests.support.trial import day_of_readings, exported


def client_of(store):
    return TestClient(create_app(store), "http://127.0.0.1", headers={"accept": "text/html"})


def damage_a_page(store):
    record_readings(store, day_of_readings())
    page = store.value("SELECT rootpage FROM sqlite_master WHERE name = 'readings'")
    store.close()
    with (store.data_dir / DATABASE_NAME).open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


def test_a_damaged_database_is_not_backed_up(store, tmp_path):
    damage_a_page(store)
    with pytest.raises(StoreError, match=r"no backup was made: .* is damaged"):
        back_up(store, tmp_path / "backup")
    assert list(tmp_path.iterdir()) == [store.data_dir]


def test_damage_within_one_reading_is_named_and_not_backed_up(store, tmp_path):
    record_readings(store, day_of_readings())
    store.close()
    path = store.data_dir / DATABASE_NAME
    path.write_bytes(path.read_bytes().replace(b'"capture":"c7"', b"\xff" * 14))

    with pytest.raises(StoreError, match="reading 7 is garbled"):
        back_up(store, tmp_path / "backup")
    with pytest.raises(StoreError, match="restore a backup"):
        exported(store, "readings")


def test_a_command_names_the_damage(store, plotcam):
    damage_a_page(store)
    said = plotcam("hub", "export", "readings", "--data-dir", store.data_dir, status=1).stderr
    assert "restore a backup" in said


def test_a_full_disk_shows_on_every_page_until_there_is_room(store, monkeypatch):
    store.rows("PRAGMA max_page_count = 1")  # SQLite takes it as "no more pages"
    with pytest.raises(StoreError, match="make room"):
        record_readings(store, day_of_readings())
    assert "make room" in morning_list(store).notices[0]
    for path in ("/morning", "/cameras"):
        assert client_of(store).get(path).text.count("The hub is storing nothing") == 1
    monkeypatch.setattr("time.monotonic", lambda: float("1e12"))
    assert store.trouble is None


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and prlimit")
def test_a_hub_that_starts_on_a_full_disk_says_so_and_goes_on_once_there_is_room(store):
    """No file can grow, and nothing can be written to its log."""

    def page():
        assert hub.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/morning", trust_env=False)

    store.close()
    port, limits = free_port(), resource.getrlimit(resource.RLIMIT_FSIZE)
    words = "hub", "run", "--data-dir", store.data_dir, "--port", str(port), "--field", "north"
    command = ["prlimit", "--fsize=0:", sys.executable, "-m", "plotcam.cli", *words]
    with Path("/dev/full").open("w") as log, subprocess.Popen(command, stderr=log) as hub:
        try:
            notice = wait_until(page)
            assert (notice.status_code, "its disk is full" in notice.text) == (503, True)
            resource.prlimit(hub.pid, resource.RLIMIT_FSIZE, limits)
            wait_until(lambda: (answer := page()) and answer.is_success)
            assert store.field == "north"
        finally:
            hub.terminate()


def test_a_hub_does_not_start_on_a_damaged_database(store, plotcam):
    store.close()
    (store.data_dir / DATABASE_NAME).write_bytes(b"\xff" * 4096)
    run = plotcam("hub", "run", "--data-dir", store.data_dir, "--port", 0, status=1, timeout=60)
    assert "restore a backup" in run.stderr


def test_a_locked_database_holds_up_no_page(store, monkeypatch):
    monkeypatch.setattr("plotcam.hub.db.store._BUSY_WAIT_S", 0)
    record_readings(store, day_of_readings())
    with closing(sqlite3.connect(store.data_dir / DATABASE_NAME)) as other:
        other.execute("BEGIN IMMEDIATE")
        page = client_of(store).get("/ranking")
    assert (page.status_code, "close the other program" in page.text) == (503, True)
