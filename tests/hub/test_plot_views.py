"""A camera with several plots, at the hub."""

from datetime import timedelta

import numpy as np
import pytest
from fastapi.testclient import TestClient

from plotcam.core.errors import PlotcamError
from plotcam.core.images import encode_jpeg, read_rgb
from plotcam.core.protocol.link import Received
from plotcam.core.protocol.messages import FrameHeader, encode_frame
from plotcam.hub.analysis.counting import CLAIMED_TWICE
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.frames import frame_state, request_preview
from plotcam.hub.db.recording import record_readings
from plotcam.hub.morning import morning_list
from plotcam.hub.mqtt.inbox import take_messages
from plotcam.hub.trial.assignments import assign
from plotcam.hub.web import create_app
from tests.support.rig import NIGHT, canopy
from tests.support.trial import FIELD, NOON, day_of_readings, exported, reading, status

HOUR = timedelta(hours=1)
REGIONS = {"101": (0, 0, 0.5, 1), "102": (0.5, 0, 1, 1)}


def record_stills(store, hours, qualities=("ok", "ok")):
    rows = [
        reading(10 + 2 * hour + n, NOON + hour * HOUR, plot=plot, view=region, quality=qualities[n])
        for hour in hours
        for n, (plot, region) in enumerate(REGIONS.items())
    ]
    record_readings(store, rows)


def plots_counted(store):
    return [row["plot"] for row in exported(store, "readings")]


def test_views_are_never_pooled_on_the_plot_that_their_camera_had(store):
    assign(store, "cam-1", "7")
    record_readings(store, [reading(1, NOON - HOUR)])
    record_stills(store, [0])
    assert plots_counted(store) == ["7", "101", "102"]


def test_each_view_has_its_own_dated_assignment(store, command):
    record_stills(store, [0, 1])
    command("assign", "cam-1", "205", "--view", "102", "--since", (NOON + HOUR).isoformat())

    assert plots_counted(store) == ["101", "102", "101", "205"]
    assert [(one["plot"], one["view"]) for one in exported(store, "assignments")] == [
        ("205", "102")
    ]


def test_views_are_taken_down_with_their_camera_or_alone(store):
    assign(store, "cam-1", "7", NOON + 3 * HOUR)
    record_stills(store, range(4))
    assign(store, "cam-1", None, NOON, view="101")
    assign(store, "cam-1", None, NOON + HOUR)
    assign(store, "cam-1", "9", NOON + 2 * HOUR, view="101")
    assert plots_counted(store) == [None, "102", None, None, "9", None, "9", "102"]


def test_an_assignment_that_no_reading_would_follow_is_refused(store):
    record_stills(store, [0])
    with pytest.raises(PlotcamError, match="has a view for each of 101, 102"):
        assign(store, "cam-1", "7")
    with pytest.raises(PlotcamError, match="has no view 1: its views are 101, 102"):
        assign(store, "cam-1", "7", view="1")


@pytest.mark.parametrize("has_status", [True, False])
def test_the_morning_list_names_the_one_view_that_is_spoilt(store, has_status):
    store.now = lambda: NOON + 2 * HOUR
    record_stills(store, range(3), ("ok", "covered"))
    if has_status:
        record_status(store, status(views=list(REGIONS)))

    [visit] = morning_list(store).visits

    assert (visit.plot, visit.plots) == ("101", ["101", "102"])
    [problem] = visit.problems
    assert (problem.kind, problem.detail[:17]) == ("fogged", "plot 102: covered")


def test_stills_are_imported_view_by_view_and_can_be_corrected(store, command, tmp_path):
    (tmp_path / "in").mkdir()
    still = np.hstack([canopy(0), NIGHT]).repeat(2, axis=0).repeat(2, axis=1)
    (tmp_path / "in/still.jpg").write_bytes(encode_jpeg(still, NOON))

    def import_as(left, right):
        views = f"--view={left}=0,0,0.5,1", f"--view={right}=0.5,0,1,1"
        command("import", "frames", tmp_path / "in", *views)
        return [row for row in exported(store, "readings") if row["current"]]

    first, second = import_as("101", "102")
    assert [(row["plot"], row["quality"]) for row in (first, second)] == [
        ("101", "ok"),
        ("102", "dark"),
    ]
    frame = read_rgb(frame_state(store, "folder", first["capture"]).path)
    assert np.abs(frame.astype(int) - canopy(0)).mean() < 5
    assert [(row["plot"], row["capture"]) for row in import_as("101", "202")] == [
        ("101", first["capture"]),
        ("202", second["capture"]),
    ]


def test_stills_of_several_cameras_are_not_pooled_unsaid(command, tmp_path):
    (tmp_path / "in").mkdir()
    for number, name in enumerate(("11-46", "4-228")):
        (tmp_path / f"in/{name}_13_08_2019_11_31_06.jpg").write_bytes(encode_jpeg(canopy(number)))
    options = "--view=101=0,0,1,1", "--timezone=America/New_York"
    assert "named for 11-46, 4-228" in command("import", "frames", tmp_path / "in", *options).output


def test_one_views_assignment_does_not_vouch_for_anothers_plot(store):
    record_status(store, status())
    assign(store, "cam-1", "205", view="102")
    assign(store, "cam-2", "101")
    record_readings(store, day_of_readings(plot="101", view=REGIONS["101"]))
    record_readings(store, day_of_readings(camera="cam-2"))
    [day] = exported(store, "days")
    assert (day["midday_mean"], day["note"]) == (None, CLAIMED_TWICE)


def test_the_aim_page_outlines_each_view(store):
    record_status(store, status())
    request_preview(store, "cam-1")
    header = FrameHeader(request="r", capture=None, views={"<b>": (0.25, 0, 0.75, 0.5)})
    message = encode_frame(header, encode_jpeg(NIGHT))
    take_messages(
        store, [Received(f"plotcam/{FIELD}/cam-1/frame", message, False, 1, 1)], are_prompt=True
    )
    client = TestClient(create_app(store), "http://127.0.0.1")

    for _ in range(2):  # the last picture stays while another is asked for
        page = client.get("/aim?camera=cam-1").text
        assert '<rect x="25.00%" y="0.00%" width="50.00%" height="50.00%"/>' in page
        assert ">&lt;b&gt;</text>" in page
        request_preview(store, "cam-1")
