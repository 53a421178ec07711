"""The camera, the picture and the scorer go wrong."""

import csv
from datetime import timedelta

import cv2
import numpy as np
import psutil
import pytest

from plotcam.camera.check import Checkup
from plotcam.camera.worker.process import ChildWorker
from plotcam.core.images import encode_jpeg, exif_time, read_rgb
from plotcam.wilt import WiltModel
from plotcam.wilt.assess import assess
from plotcam.wilt.region import Region
from tests.support.rig import MORNING, NIGHT, SLOT, canopy, child_command, write_config

HANG_ON_THIRD = """
import time
real = sources.grab
sources.grab = lambda job: time.sleep(600) if job.number == 2 else real(job)
"""
ILLEGAL_INSTRUCTION = """
import os, resource, signal
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
if os.path.exists({flag!r}):
    local.WiltModel.load = lambda path: signal.raise_signal(signal.SIGILL)
"""


def test_each_slot_is_one_row_and_one_jpeg_with_its_time(rig):
    rows = rig.shoot(3).rows

    assert [(row.seq, row.slot, row.quality) for row in rows] == [
        (number + 1, MORNING + number * SLOT, "ok") for number in range(3)
    ]
    assert [exif_time(path) for path in rig.frames] == [row.taken_at for row in rows]
    assert exif_time(rig.frames[0]).utcoffset() == timedelta(hours=-4)
    assert (rows[0].field, rows[0].camera, rows[0].plot) == ("sandhills", "cam-07", "11-46")
    assert np.shape(rows[0].patches) == (7, 6)
    assert np.min(rows[0].patches) <= rows[0].wilt <= np.max(rows[0].patches)
    assert rows[0].wilt_low <= rows[0].wilt <= rows[0].wilt_high
    assert rows[0].cover_pct > 20
    assert rows[0].gcc > 0.34
    assert rows[0].yellow_pct is None


def test_a_capture_that_never_returns_is_killed_and_the_next_slot_runs(
    make_rig, tmp_path, monkeypatch
):
    write_config(tmp_path)
    monkeypatch.setattr(
        "plotcam.camera.worker.process.deadline_s",
        lambda job: 1 if getattr(job, "number", 0) == 2 else 60,
    )
    worker = ChildWorker(child_command(HANG_ON_THIRD))
    others = set(psutil.Process().children())

    rig = make_rig(worker=worker, capture={"source": "replay:frames"}).shoot(4)

    assert rig.qualities == ["ok", "ok", "camera_timeout", "ok"]
    assert (rig.rows[2].missed, rig.rows[2].slot) == (True, MORNING + 2 * SLOT)
    assert set(psutil.Process().children()) <= others


def test_a_camera_plugged_in_late_is_found_and_nothing_leaks(make_rig, tmp_path):
    rig = make_rig(worker=ChildWorker(), capture={"source": "replay:frames"}).shoot()
    descriptors = psutil.Process().num_fds()
    rig.shoot(2)
    assert psutil.Process().num_fds() <= descriptors

    write_config(tmp_path)
    rig.shoot()

    assert rig.qualities == ["camera_error"] * 3 + ["ok"]
    assert [row.missed for row in rig.rows] == [True, True, True, False]
    assert "frames" in rig.rows[0].detail


def test_the_same_frame_again_is_stale_even_across_a_restart(make_rig):
    rig = make_rig(camera=lambda job: canopy(0 if job.number < 3 else 1))

    rig.shoot(2).restart().shoot(2)

    assert rig.qualities == ["ok", "stale", "stale", "ok"]
    assert rig.rows[1].wilt is None


def test_a_frame_has_one_score_live_stored_and_replayed(make_rig, data, tmp_path):
    original = min(data.glob("wilt/frames/4-228_13_08_2019_12_*"))
    model = WiltModel.load()
    rig = make_rig(camera=lambda job: original if job.number else read_rgb(original)).shoot(2)
    live, replayed = rig.rows

    stored = [assess(read_rgb(path), model).score.wilt for path in rig.frames]
    as_file = assess(read_rgb(original), model)

    assert [live.wilt, replayed.wilt] == stored
    assert (replayed.wilt, replayed.gcc) == (as_file.score.wilt, as_file.gcc)
    assert live.wilt == pytest.approx(as_file.score.wilt, abs=0.15)
    assert read_rgb(rig.frames[0]).mean((0, 1)) == pytest.approx(
        read_rgb(original).mean((0, 1)), abs=1
    )


def spoilt(kind):
    frame = canopy(0).copy()
    noise = np.random.default_rng(1).normal(0, 12, (480, 640, 1))
    match kind:
        case "night":
            return NIGHT
        case "fog":
            return (cv2.GaussianBlur(frame, (0, 0), 6) * 0.25 + 150).astype(np.uint8)
        case "cover":
            return np.full_like(frame, (70, 60, 55))
        case "soil":
            return (noise + np.array([150, 120, 90])).clip(0, 255).astype(np.uint8)
    frame[200:290] = (230, 20, 220)
    return frame


@pytest.mark.parametrize("kind", ["night", "fog", "cover", "soil", "band"])
def test_a_spoilt_frame_is_kept_and_rejected_with_the_gates_reason(make_rig, kind):
    rig = make_rig(camera=lambda _: spoilt(kind)).shoot(2)

    reason = assess(read_rgb(rig.frames[0]), WiltModel.load()).quality
    assert reason != "ok"
    assert rig.qualities == [reason, reason]
    assert {(row.wilt, row.rating, row.patches, row.missed) for row in rig.rows} == {
        (None, None, None, False)
    }


@pytest.mark.parametrize(("plot", "reports"), [("3-106", 1), ("4-228", 0)])
def test_a_camera_that_was_re_aimed_says_so_once_and_scores_on(make_rig, data, plot, reports):
    with (data / "wilt/labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["plot"] == plot]
    rows = [row for row in rows if "2019-08-13T08" <= row["time"] < "2019-08-13T15"]
    files = [data / "wilt" / row["file"] for row in sorted(rows, key=lambda row: row["time"])]
    rig = make_rig(camera=lambda job: files[job.number])

    rig.shoot(len(files) // 2).restart().shoot(len(files) - len(files) // 2)

    assert sum(row.moved for row in rig.rows) == reports
    assert rig.qualities[-5:] == ["ok"] * 5


def test_frames_outlive_a_scorer_that_dies_and_are_scored_later(make_rig, tmp_path):
    write_config(tmp_path)
    flag = tmp_path / "broken"
    flag.touch()
    worker = ChildWorker(child_command(ILLEGAL_INSTRUCTION.format(flag=str(flag))))
    rig = make_rig(worker=worker, capture={"source": "replay:frames"}).shoot(2)
    assert (rig.qualities, len(rig.frames)) == (["unscored", "unscored"], 2)
    findings = {finding.check: finding for finding in Checkup(rig.config, rig.clock, worker).run()}
    assert findings["model"].result == "failed"
    assert "illegal instruction" in findings["model"].detail
    assert "illegal instruction" in rig.rows[0].detail

    flag.unlink()
    rows = rig.shoot().rows

    assert rig.qualities[2:] == ["ok", "ok", "ok"]
    assert [(row.capture, row.slot) for row in rows[3:]] == [
        (row.capture, row.slot) for row in rows[:2]
    ]
    assert rows[3].detail is None


def test_region_and_colour_shares_come_from_the_config(make_rig):
    frame = canopy(0).copy()
    frame[:, 320:, 0] = frame[:, 320:, 1]  # the right half turns yellow
    halves = {"left": [0, 0, 0.5, 1], "right": [0.5, 0, 1, 1]}
    rows = {}
    for name, region in halves.items():
        capture = {"region": region, "colour_shares": True}
        rig = make_rig(camera=lambda _: frame, capture=capture, station={"data_dir": name}).shoot()
        rows[name] = rig.rows[0]

    expected = assess(read_rgb(encode_jpeg(frame)), WiltModel.load(), Region(*halves["left"]))
    assert rows["left"].wilt == expected.score.wilt
    assert rows["right"].yellow_pct > rows["left"].yellow_pct + 40
    assert rows["left"].brown_pct is not None
    assert rows["right"].region == (0.5, 0, 1, 1)
