"""Several plots from one camera."""

import json

import jinja2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plotcam.camera import service
from plotcam.camera.check import Checkup
from plotcam.camera.uplink import discovery
from plotcam.camera.worker import local
from plotcam.core.camera_folder import LOG_NAME, frame_path
from plotcam.core.errors import PlotcamError
from plotcam.core.images import read_rgb
from plotcam.core.plot_views import View
from plotcam.core.protocol.messages import Request, decode_frame, encode
from plotcam.core.protocol.reading import ClockState
from plotcam.wilt import WiltModel
from plotcam.wilt.assess import assess
from tests.support.mosquitto import wait_until
from tests.support.rig import (
    MORNING,
    NIGHT,
    SLOT,
    TOPICS,
    TWO_VIEWS,
    assert_unbroken,
    canopy,
    make_config,
    two_canopies,
)


@pytest.fixture
def make_viewer(make_rig):
    def make(capture=None, **options):
        capture = {"views": TWO_VIEWS} | (capture or {})
        return make_rig(**{"camera": two_canopies, "capture": capture} | options)

    return make


def frame_of(rig, row):
    return read_rgb(frame_path(rig.data_dir, row.capture))


def difference(one, other):
    return np.abs(one.astype(int) - other).mean()


def test_each_view_has_its_own_frame_gate_and_score(make_viewer):
    rig = make_viewer({"region": [0, 0, 0.2, 0.2]}).shoot()
    rig.camera = lambda _: np.hstack([canopy(2), NIGHT])
    rig.shoot()

    assert [(row.plot, row.slot, row.quality, row.view) for row in rig.rows] == [
        ("101", MORNING, "ok", (0, 0, 0.5, 1)),
        ("102", MORNING, "ok", (0.5, 0, 1, 1)),
        ("101", MORNING + SLOT, "ok", (0, 0, 0.5, 1)),
        ("102", MORNING + SLOT, "dark", (0.5, 0, 1, 1)),
    ]
    model = WiltModel.load()
    for number, row in enumerate(rig.rows[:3]):
        assert difference(frame_of(rig, row), canopy(number)) < 5
        assert row.wilt == assess(frame_of(rig, row), model).score.wilt


def test_views_are_cut_once_the_still_is_upright(make_viewer):
    rig = make_viewer({"rotate_deg": 90}, camera=lambda job: np.rot90(two_canopies(job))).shoot()
    assert difference(frame_of(rig, rig.rows[1]), canopy(1)) < 5


@given(st.tuples(*[st.floats(0, 0.47)] * 4), st.integers(120, 5000), st.integers(120, 5000))
def test_what_is_cut_is_4_by_3_and_within_its_region(margins, height, width):
    view = View("p", (*margins[:2], 1 - margins[2], 1 - margins[3]))
    left, top, right, bottom = view.region
    rows, columns = view.slices(height, width)

    assert top * height - 1 <= rows.start < rows.stop <= bottom * height + 1
    assert left * width - 1 <= columns.start < columns.stop <= right * width + 1
    kept_height, kept_width = rows.stop - rows.start, columns.stop - columns.start
    assert kept_width == pytest.approx(kept_height * 4 / 3, abs=1.2)
    assert min((bottom - top) * height - kept_height, (right - left) * width - kept_width) < 1


def test_every_view_accounts_for_every_slot(make_viewer):
    rig = make_viewer(camera=lambda job: two_canopies(job) if job.number else 1 / 0).shoot()
    rig.stop()
    rig.clock.reboot(MORNING - 99 * SLOT, ClockState.UNSYNCED)
    rig.start().settle()
    rig.clock.set(MORNING + 3 * SLOT)
    rig.settle()

    for plot in ("101", "102"):
        rows = [row for row in rig.rows if row.plot == plot]
        assert [row.quality for row in rows] == ["camera_error", "ok", "off", "ok"]
        assert_unbroken(rows, rig.config.schedule)


def test_a_frozen_camera_is_stale_in_every_view(make_viewer):
    rig = make_viewer(camera=lambda _: np.hstack([canopy(0), canopy(0)])).shoot(2)
    assert rig.qualities == ["ok", "ok", "stale", "stale"]


def test_a_power_cut_between_two_frames_keeps_the_first(make_viewer, monkeypatch):
    rig, write = make_viewer(), local.write_atomically

    def write_once(path, jpeg):
        if rig.frames:
            raise KeyboardInterrupt
        write(path, jpeg)

    monkeypatch.setattr(local, "write_atomically", write_once)
    with pytest.raises(KeyboardInterrupt):
        rig.shoot()
    rig.restart().settle()

    assert {row.plot: row.quality for row in rig.rows} == {"101": "ok", "102": "interrupted"}


def test_a_scorer_that_fails_is_tried_once_a_slot_and_catches_up(make_viewer, monkeypatch):
    rig, tries = make_viewer(), []
    with monkeypatch.context() as patch:
        patch.setattr(local, "assess", lambda *_: tries.append(1) or 1 / 0)
        rig.shoot()
    assert (len(tries), rig.qualities) == (1, ["unscored"] * 2)

    rig.shoot()

    assert [row.plot for row in rig.rows if row.slot == MORNING and row.wilt] == ["101", "102"]


def test_rows_that_are_rebuilt_from_frames_get_their_own_plots(make_viewer):
    rig = make_viewer().shoot(2)
    before = {(row.capture, row.plot, row.view, row.slot, row.wilt) for row in rig.rows}
    rig.stop()
    (rig.data_dir / LOG_NAME).write_bytes(b"\xff" * 8192)

    rig = make_viewer({"views": []}, clock=rig.clock)
    rig.settle()
    rig.daemon.scorer.find_model()
    rig.settle()

    assert {(r.capture, r.plot, r.view, r.slot, r.wilt) for r in rig.rows if r.wilt} == before


def test_each_view_keeps_its_own_watch_for_a_move(make_viewer):
    rig = make_viewer().shoot()
    trackers = dict(rig.daemon.store.trackers)
    rig.restart()
    assert rig.daemon.store.trackers == trackers
    assert trackers["101"] != trackers["102"]


def test_once_gives_every_views_reading(make_viewer):
    assert [row.plot for row in service.once(make_viewer().daemon)] == ["101", "102"]


def test_latest_has_each_view_and_a_preview_shows_where_they_lie(make_viewer, broker, connect):
    client = connect(broker.url, "plotcam/#")
    views = [TWO_VIEWS[0], {"plot": "102", "region": [0.5, 0, 1, 0.5]}]
    rig = make_viewer({"views": views}, mqtt={"url": broker.url}).deliver().shoot()
    client.publish(f"{TOPICS}/request", encode(Request(id="r", preview=True)))
    rig.until(lambda: client.payloads("frame"))

    header, jpeg = decode_frame(client.payloads("frame")[0])
    assert header.views == {"101": (0, 0, 0.5, 1), "102": (0.625, 0, 0.875, 0.5)}
    assert read_rgb(jpeg).shape == (384, 1024, 3)
    assert [json.loads(one)["plot"] for one in client.payloads("latest")] == ["101", "102"]
    status = json.loads(wait_until(lambda: client.payloads("status"))[-1])
    assert (status["plot"], status["views"]) == (None, ["101", "102"])


def test_home_assistant_has_sensors_for_each_view(tmp_path):
    plot = "\"}}{{ 1/0 }}'\\é"
    views = [TWO_VIEWS[0], TWO_VIEWS[1] | {"plot": plot}]
    message = json.loads(discovery.message(make_config(tmp_path, capture={"views": views})))
    reading = {"plot": plot, "wilt": 2.5, "quality": "ok"}

    shown = {
        one["name"]: jinja2.Template(one["val_tpl"]).render(
            value_json=reading, this={"state": "as it was"}
        )
        for one in message["cmps"].values()
    }

    assert (shown[f"Plot {plot} wilt"], shown[f"Plot {plot} frame quality"]) == ("2.5", "ok")
    assert (shown["Plot 101 wilt"], shown["Plot 101 frame quality"]) == ("", "as it was")


def test_check_judges_each_view_and_warns_of_one_with_few_pixels(make_viewer):
    views = [TWO_VIEWS[0], {"plot": "102", "region": [0.5, 0, 1, 0.5]}]
    rig = make_viewer({"views": views}, camera=lambda _: np.hstack([canopy(0), NIGHT]))

    found = {one.check: one for one in Checkup(rig.config, rig.clock, rig.worker).run()}

    assert "plot 102 has 320x240 pixels" in found["camera"].detail
    assert "station.plot does not apply to views" in found["camera"].detail
    assert found["frame"].detail.startswith("plot 101: wilt")
    assert found["frame"].detail.endswith("plot 102: it would be rejected as dark")


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"plot": "101"}, "plot 101 has 2 views"),
        ({"plot": 102}, "got `int` - at `views[1].plot`"),
        ({"plot": " "}, "a view's plot is one line"),
        ({"region": [0, 0, 0.5, 1]}, "plots 101 and 102 have the same region"),
        ({"region": [640, 0, 1280, 480]}, "<= 1.0 - at `views[1].region[0]`"),
        ({"region": [0.5, 0.5, 0.5, 0.5]}, "the region of plot 102 must be left, top, right"),
        ({"region": [0.5, 0, 1]}, "length 4"),
        ({"regoin": [0.5, 0, 1, 1]}, "unknown field `regoin`"),
    ],
)
def test_a_wrong_view(tmp_path, second, message):
    with pytest.raises(PlotcamError, match=r"^capture\.views") as refusal:
        make_config(tmp_path, capture={"views": [TWO_VIEWS[0], TWO_VIEWS[1] | second]})
    assert message in str(refusal.value)
