"""The card fails, fills or is shared."""

import errno
import os
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import pytest

from plotcam.camera.record import recorder, store
from plotcam.camera.worker import local
from plotcam.core.camera_folder import LOG_NAME, find_logs, frame_path, read_log
from plotcam.core.errors import PlotcamError
from plotcam.core.images import read_rgb
from plotcam.core.protocol.messages import Status, decode
from tests.support.rig import MORNING, SLOT, TOPICS, Rig, assert_unbroken

MB = 1_000_000


class PowerCut(BaseException):
    pass


@pytest.mark.parametrize(
    ("owner", "name", "quality"),
    [
        (recorder, "write_atomically", "off"),
        (local, "write_atomically", "interrupted"),
        (local, "assess", "ok"),
        (store.Store, "_record", "ok"),
        (recorder.Recorder, "forget_notes", "ok"),
    ],
)
def test_a_power_cut_at_each_stage_leaves_one_row_for_the_slot(
    rig, monkeypatch, owner, name, quality
):
    def cut(*arguments):
        if name == "write_atomically" and arguments[0].suffix == ".jpg":
            arguments[0].with_name(f".{arguments[0].name}.partial").write_bytes(arguments[1][:999])
        raise PowerCut

    first = rig.shoot().rows
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, cut)
        with pytest.raises(PowerCut):
            rig.shoot()
    rig.stop()
    rig.clock.reboot(MORNING + 3.5 * SLOT)

    rig.start().shoot()

    assert rig.rows[:1] == first
    assert rig.qualities == ["ok", quality, *["off"] * (quality != "off"), "ok"]
    assert_unbroken(rig.rows, rig.config.schedule)
    assert [read_rgb(path).shape for path in rig.frames] == [(480, 640, 3)] * rig.qualities.count(
        "ok"
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: b"not a database" + content[14:],
        lambda content: content[:8192] + b"\xff" * (len(content) - 8192),
        lambda content: content.replace(b'"accounted"', b"\xff" * 11),
    ],
    ids=["emptied", "truncated", "bad header", "bad pages", "bad state"],
)
def test_a_damaged_log_is_set_aside_and_a_new_stream_begins(rig, damage):
    old_stream = rig.shoot(2).rows[0].stream
    rig.stop()
    path = rig.data_dir / LOG_NAME
    path.write_bytes(damaged := damage(path.read_bytes()))
    rig.clock.advance(1.5 * SLOT.total_seconds())

    rig.start().shoot()

    assert [kept.read_bytes() for kept in rig.data_dir.glob(f"damaged-*/{LOG_NAME}")] == [damaged]
    assert {(row.slot - MORNING) // SLOT: row.quality for row in rig.rows} == dict(
        enumerate(["ok", "ok", "off", "ok"])
    )
    assert_unbroken(rig.rows, rig.config.schedule)
    assert rig.rows[-1].stream != old_stream
    assert len(rig.frames) == 3


@pytest.mark.parametrize(
    ("damage", "logs"),
    [
        (lambda path: os.truncate(path, 5000), 2),
        (lambda path: path.write_bytes(b"junk" * 20_000), 2),
        (lambda path: path.unlink(), 1),
    ],
    ids=["truncated", "overwritten", "removed"],
)
def test_damage_while_running_costs_no_slot(rig, damage, logs):
    rig.shoot().restart().shoot()  # so that the file, and not only its write-ahead log, has rows
    damage(rig.data_dir / LOG_NAME)

    rig.shoot(2)

    assert [(row.seq, (row.slot - MORNING) // SLOT) for row in rig.rows] == [
        (1, 0), (2, 1), (1, 2), (2, 3)
    ]  # fmt: skip
    assert len(find_logs(rig.data_dir)) == logs


def test_another_programs_checkpoint_is_no_damage(rig):
    rig.shoot(2)
    with closing(sqlite3.connect(rig.data_dir / LOG_NAME)) as other:
        other.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    assert [row.seq for row in rig.shoot().rows] == [1, 2, 3]


def test_a_log_from_a_newer_release_is_left_alone(rig):
    rig.shoot().stop()
    with closing(sqlite3.connect(rig.data_dir / LOG_NAME)) as database, database:
        database.execute("UPDATE _sqlite_migrations SET name = 'of_the_future'")

    with pytest.raises(PlotcamError, match="newer plotcam"):
        rig.start()

    assert rig.qualities == ["ok"]


@pytest.mark.parametrize("restart", [False, True])
def test_frames_shot_under_anothers_write_lock_are_recorded_later(rig, monkeypatch, restart):
    monkeypatch.setattr(store, "_LOCK_WAIT_MS", 0)
    rig.restart().shoot()
    with closing(sqlite3.connect(rig.data_dir / LOG_NAME)) as other:
        other.execute("BEGIN IMMEDIATE")
        rig.shoot()
        if restart:
            rig.restart()
        rig.shoot()
        assert (len(rig.rows), len(rig.frames)) == (1, 3)
    if restart:
        rig.restart()

    rig.settle()

    assert [(row.seq, row.quality, row.slot) for row in rig.rows] == [
        (number + 1, "ok", MORNING + number * SLOT) for number in range(3)
    ]


def test_a_failing_scorer_is_tried_once_on_the_frames_that_a_lock_left(rig, monkeypatch):
    monkeypatch.setattr(store, "_LOCK_WAIT_MS", 0)
    with closing(sqlite3.connect(rig.restart().data_dir / LOG_NAME)) as other:
        other.execute("BEGIN IMMEDIATE")
        rig.shoot(3).stop()
    tries = []
    with monkeypatch.context() as patch:
        patch.setattr(local, "assess", lambda *_: tries.append(1) or 1 / 0)
        rig.start().settle()
    assert (rig.qualities, len(tries)) == (["unscored"] * 3, 1)

    assert rig.shoot().qualities[3:] == ["ok"] * 4


@pytest.fixture
def card(monkeypatch, tmp_path):
    """A 32 GB card whose free space is `room` less the frames on it."""
    card = SimpleNamespace(room=20_000 * MB)

    def usage(_):
        used = sum(path.stat().st_size for path in tmp_path.glob("state/frames/*/*"))
        return SimpleNamespace(total=32_000 * MB, free=card.room - used)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    return card


def test_a_filling_card_warns_early_then_loses_its_oldest_frames(card, online, connect, broker):
    def health():
        online.deliver()
        client = connect(broker.url, f"{TOPICS}/status")
        return decode(online.until(lambda: client.payloads("status"))[0], Status).health

    online.shoot(3)
    assert not health().disk_low
    card.room = 500 * MB
    frames = online.shoot().frames
    assert health().disk_low
    assert len(frames) == 4

    card.room = 200 * MB + sum(path.stat().st_size for path in frames[2:])
    online.shoot()

    assert online.frames[:-1] == frames[2:]
    assert online.qualities == ["ok"] * 5


@pytest.mark.parametrize("wrong_by_days", [3650, -3650])
def test_a_wrong_clock_does_not_change_which_frames_are_oldest(card, rig, wrong_by_days):
    wrong = MORNING + timedelta(days=wrong_by_days)
    rig.clock.set(max(wrong, MORNING))
    rig.shoot(2).clock.set(min(wrong, MORNING))
    rig.settle()
    rig.shoot()
    kept = [frame_path(rig.data_dir, row.capture) for row in rig.rows if not row.missed][2:]
    card.room = 200 * MB + sum(path.stat().st_size for path in kept)

    assert rig.shoot().frames[:-1] == kept


def test_no_room_for_the_frame_thins_older_ones_or_misses_the_slot(rig, monkeypatch):
    oldest = rig.shoot().frames[0]
    write = local.write_atomically

    def write_if_room(path, content):
        if is_full():
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    monkeypatch.setattr(local, "write_atomically", write_if_room)
    is_full = oldest.exists
    rig.shoot()
    assert not oldest.exists()
    is_full = lambda: True  # noqa: E731
    rig.shoot()

    assert rig.qualities == ["ok", "ok", "disk_full"]


def test_no_room_for_the_commit_thins_frames_and_loses_no_reading(rig):
    old_frames = rig.shoot(2).frames
    database = rig.daemon.store._database
    database.execute("PRAGMA max_page_count = 1")  # SQLite takes it as "no more pages"
    rig.shoot(8)
    assert len(rig.rows) < 10
    assert not any(path.exists() for path in old_frames)

    database.execute("PRAGMA max_page_count = 1000000")
    rig.settle()

    assert [(row.seq, row.quality) for row in rig.rows] == [(n + 1, "ok") for n in range(10)]
    assert frame_path(rig.data_dir, rig.rows[-1].capture).exists()


def test_a_second_daemon_refuses_and_names_the_first(rig, tmp_path):
    with pytest.raises(PlotcamError, match=f"in use by plotcam process {os.getpid()}$"):
        Rig(tmp_path).start()
    assert rig.shoot().qualities == ["ok"]


@pytest.mark.parametrize("power_cut", [False, True])
def test_a_pulled_card_is_read_whole_and_unchanged(rig, tmp_path, power_cut):
    rows = rig.shoot(2).rows
    if not power_cut:
        rig.stop()
    card = tmp_path / "card"
    shutil.copytree(rig.data_dir, card / "var/lib/plotcam")
    (log,) = find_logs(card)
    before = {path: path.read_bytes() for path in card.rglob("*.db*") if "shm" not in path.name}

    assert list(read_log(log)) == rows

    assert before == {p: p.read_bytes() for p in card.rglob("*.db*") if "shm" not in p.name}
    assert frame_path(log.parent, rows[0].capture).is_file()
    assert frame_path(log.parent, "../../etc/passwd") is None


def test_reading_a_damaged_log_names_it(tmp_path):
    (tmp_path / LOG_NAME).write_text("junk" * 100)
    with pytest.raises(PlotcamError, match=LOG_NAME):
        next(read_log(tmp_path / LOG_NAME))
