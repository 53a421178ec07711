"""The morning list empties as the walk goes on."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from plotcam.core.protocol.messages import Health
from plotcam.hub.db import frames
from plotcam.hub.db.cameras import record_heard, record_status
from plotcam.hub.morning import mark_checked, morning_list
from plotcam.hub.trial.assignments import assign
from tests.support.browser import FAULTS, double_tap
from tests.support.pages import NOW, jpeg, record
from tests.support.trial import FIELD, NOON, problems, reading, status

SLOT = timedelta(minutes=15)


def shoot(store, slots, **last):
    """`cam-1` reports those slots after noon, the last of them just now."""
    *earlier, newest = slots
    store.now = lambda: NOON + newest * SLOT
    readings = [reading(n + 1, NOON + n * SLOT) for n in earlier]
    record_status(store, status())
    record(store, [*readings, reading(newest + 1, store.now(), **last)])
    record_heard(store, [(FIELD, "cam-1")])


def test_the_list_empties_as_cameras_are_checked(visit, store, trial):
    for camera in ("cam-1", "cam-2"):
        record_status(store, status(camera=camera, health=Health(cpu_temp_c=85, disk_free_mb=9000)))
    record_status(store, status(camera="cam-3", state="lost", at=NOW))
    page = visit("/morning")
    expect(page.get_by_text("Working well: 21 cameras")).to_be_visible()
    expect(page.get_by_text("Lost, but not yet").locator("..")).to_contain_text("cam-3")
    assert page.evaluate(FAULTS) == []
    double_tap(page.get_by_role("button", name="Checked").first)
    expect(page.locator("#visits h3")).to_have_text(["cam-2"])
    page.get_by_role("link", name="cam-2").tap()
    expect(page.locator(".figures")).to_contain_text(re.compile(r"9\.0 GB.*85 °C", re.DOTALL))
    expect(page.get_by_role("heading", name="Last frame")).to_be_visible()
    page.get_by_role("button", name="Checked").tap()
    expect(page.get_by_text("No camera needs a visit")).to_be_visible()
    page.get_by_text("2 cameras checked").tap()
    page.get_by_role("button", name="Not checked").first.tap()
    expect(page.locator("#visits h3")).to_have_text(["cam-1"])


def test_a_check_hides_neither_a_new_problem_nor_a_lasting_one_for_long(store):
    record_status(store, status(plot="p1", health=Health(cpu_temp_c=85)))
    mark_checked(store, "cam-1")
    assert (problems(store), morning_list(store).fine) == ({}, [])
    store.now = lambda: NOW + timedelta(hours=13)
    assert problems(store) == {"cam-1": ["hot"]}
    mark_checked(store, "cam-1")
    record_status(store, status(plot="p1", health=Health(cpu_temp_c=85, undervoltage=True)))
    assert problems(store) == {"cam-1": ["hot", "power"]}


@pytest.mark.parametrize(
    "tend",
    [
        lambda store: mark_checked(store, "cam-1"),
        lambda store: frames.store_frame(store, "cam-1", frames.PREVIEW, jpeg()),
    ],
    ids=["checked", "aimed"],
)
def test_putting_a_camera_back_is_no_move_but_a_later_knock_is(store, tend):
    shoot(store, range(2), moved=True)
    assert problems(store) == {"cam-1": ["moved"]}
    store.now = lambda: NOON + 1.5 * SLOT
    tend(store)
    shoot(store, range(2, 5), moved=True)
    assert problems(store) == {}
    shoot(store, range(5, 25), moved=True)
    assert problems(store) == {"cam-1": ["moved"]}


def test_aiming_says_whether_the_camera_can_answer_and_keeps_the_last_picture(visit, store):
    shoot(store, range(1))
    frames.store_frame(store, "cam-1", frames.PREVIEW, jpeg())
    record_status(store, status(state="lost"))
    page = visit("/plot?id=p1")
    page.get_by_role("link", name="cam-1").first.tap()
    page.get_by_role("link", name="Aim").tap()
    notice = page.locator("#preview .notice").last
    expect(notice).to_contain_text(re.compile(r"is lost.*Last heard 10 Aug, 13:15", re.DOTALL))
    page.get_by_role("button", name="Take a picture").tap()
    expect(notice).to_contain_text("cannot answer unless it comes back")
    expect(page.get_by_alt_text("What the camera sees")).to_have_js_property("naturalWidth", 640)
    record_status(store, status(state="asleep", next_wake=NOON + SLOT))
    expect(notice).to_contain_text("asleep until 10 Aug, 13:30")
    page.get_by_role("button", name="Cancel").tap()
    expect(page.get_by_text("request was cancelled")).to_be_visible()
    assert frames.waiting_frames(store) == 0


def test_a_slot_that_had_no_frame_cannot_be_fetched(client, store):
    shoot(store, range(2), quality="camera_error", missed=True)
    assert "Fetch the frame" in client.get("/plot?id=p1&shot=1").text
    assert "Fetch the frame" not in client.get("/plot?id=p1&shot=2").text
    assert client.post("/plot/fetch", data={"shot": 2}).status_code == 404


def test_a_camera_that_was_taken_down_keeps_its_page(client, store):
    shoot(store, range(1))
    assign(store, "cam-1", None)
    assert "No plot" in client.get("/camera?name=cam-1").text
    assert client.get("/camera?name=cam-2").status_code == 404
