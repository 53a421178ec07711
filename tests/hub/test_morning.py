"""Which cameras to walk to."""

from datetime import timedelta

import pytest

from plotcam.core.advice import AIMING_ADVICE
from plotcam.core.protocol.messages import Health, State
from plotcam.core.protocol.reading import ClockState
from plotcam.hub.db.cameras import record_heard, record_status
from plotcam.hub.db.recording import record_readings
from plotcam.hub.imports.plots import import_layout
from plotcam.hub.morning import morning_list
from plotcam.hub.trial.assignments import assign
from tests.support.trial import FIELD, NOON, SCHEDULE, problems, reading, status

SLOT, HOUR = timedelta(minutes=15), timedelta(hours=1)
DUSK = NOON + 6.75 * HOUR  # the day's last slot
DAWN = SCHEDULE.after(DUSK)


def hear(store, at, qualities=("ok",), camera="cam-1", plot="p1", row=None, **fields):
    """A camera sends its rows, the last of them at `at`, and its status."""
    store.now = lambda: at
    record_readings(
        store,
        [
            reading(
                seq,
                at - (len(qualities) - seq) * SLOT,
                quality=quality,
                camera=camera,
                plot=plot,
                **row or {},
            )
            for seq, quality in enumerate(qualities, 1)
        ],
    )
    record_status(store, status(camera=camera, **{"at": at} | fields), is_prompt=True)
    record_heard(store, [(FIELD, camera)])


def problems_at(store, now):
    store.now = lambda: now
    return problems(store).get("cam-1", [])


def test_asleep_is_not_dead(store):
    hear(store, DUSK, state=State.ASLEEP, next_wake=DAWN)
    assert problems_at(store, DAWN + SLOT) == []
    assert problems_at(store, DAWN + HOUR) == ["silent"]
    [problem] = morning_list(store).visits[0].problems
    assert problem.detail == "last heard yesterday at 20:00; it did not wake"


def test_a_camera_may_promise_a_long_sleep(store):
    hear(store, NOON, state=State.ASLEEP, next_wake=NOON + 4 * HOUR)
    assert problems_at(store, NOON + 4 * HOUR) == []


def test_a_camera_that_fell_silent_yesterday_is_listed_before_dawn(store):
    hear(store, NOON, state=State.LOST)
    assert problems_at(store, NOON + SLOT) == []
    assert problems_at(store, DAWN - HOUR) == ["silent"]


def test_a_client_with_no_status_is_silent_by_the_fields_hours(store):
    store.now = lambda: DUSK
    record_readings(store, [reading(n + 1, DUSK - n * SLOT) for n in range(54)])
    record_heard(store, [(FIELD, "cam-1")])
    assert problems_at(store, DAWN - HOUR) == []
    assert problems_at(store, DAWN + 4 * HOUR) == ["silent"]


@pytest.mark.parametrize(
    ("news", "expected"),
    [
        ({}, []),
        ({"qualities": ["ok", "fogged", "fogged", "blurred"]}, ["fogged"]),
        ({"qualities": ["ok", "fogged", "fogged"]}, []),
        ({"qualities": ["fogged", "fogged", "fogged", "ok"]}, []),
        ({"qualities": ["ok"] + ["dark"] * 3}, ["failing"]),
        ({"qualities": ["camera_error"] * 3}, ["failing"]),
        ({"row": {"moved": True}}, ["moved"]),
        ({"health": Health(cpu_temp_c=84.0)}, ["hot"]),
        ({"health": Health(cpu_temp_c=60.0, disk_free_mb=9000)}, []),
        ({"health": Health(disk_low=True)}, ["full"]),
        ({"health": Health(undervoltage=True)}, ["power"]),
        ({"health": Health(clock=ClockState.UNSYNCED)}, ["clock"]),
        ({"row": {"clock": ClockState.UNSYNCED}}, ["clock"]),
        ({"plot": None}, ["unassigned"]),
    ],
)
def test_each_trouble_is_named(store, news, expected):
    hear(store, NOON, **news)
    assert problems_at(store, NOON + SLOT) == expected


@pytest.mark.parametrize(("by_day", "expected"), [("ok", []), ("fogged", ["fogged"])])
def test_nightfall_is_no_fault_and_hides_none(store, by_day, expected):
    hear(store, DUSK, [by_day] * 3 + ["dark"] * 4)
    assert problems_at(store, DAWN - HOUR) == expected


def test_a_clock_that_is_wrong_but_believes_itself(store):
    hear(store, NOON)
    record_status(store, status(at=NOON - 3 * HOUR), is_prompt=True)
    [problem] = morning_list(store).visits[0].problems
    assert problem.detail == "its clock is 3.0 hours behind the hub's"


def test_a_status_that_waited_at_the_broker_shows_no_wrong_clock(store):
    hear(store, NOON)
    record_status(store, status(at=NOON - 3 * HOUR))
    assert problems(store) == {}


def test_a_move_leaves_the_list_after_two_days(store):
    hear(store, NOON, row={"moved": True})
    assert "moved" not in problems_at(store, NOON + 49 * HOUR)


def test_a_clash_is_a_clone(store):
    hear(store, NOON)
    record_readings(store, [reading(1, wilt=3.0)])
    assert problems(store) == {"cam-1": ["cloned"]}


def test_a_new_board_that_rescores_the_old_ones_frames_is_no_clone(store):
    hear(store, NOON, ["ok"] * 3, row={"board": "old"})
    hear(store, NOON, ["ok"] * 3, row={"board": "new", "stream": "s2", "model": "m2"})
    assert problems(store) == {}


def test_two_cameras_on_one_plot_are_clones_until_assigned(store):
    hear(store, NOON)
    hear(store, NOON, camera="cam-2")
    assert problems(store) == {"cam-1": ["cloned"], "cam-2": ["cloned"]}
    assign(store, "cam-2", "p2")
    assert problems(store) == {}


def test_visits_are_in_walking_order_and_skip_what_was_taken_down(store, table):
    import_layout(store, table("plot,row,column\na,1,1\nb,1,2\nc,2,1\nd,2,2\ne,3,1\n"))
    for number, plot in enumerate("cadbez"):
        hear(store, NOON, camera=f"cam-{number}", plot=plot, health=Health(disk_low=plot != "z"))
    assign(store, "cam-4", None, NOON)
    visits = morning_list(store).visits
    assert [visit.plot for visit in visits] == list("abdcz")
    assert visits[-1].problems[0].detail == "plot z is not in the layout"


def test_an_assigned_camera_that_never_came_up_is_silent_until_it_is_taken_down(store):
    assign(store, "cam-9", "p9")
    assert problems(store) == {"cam-9": ["silent"]}
    assign(store, "cam-9", None, NOON)
    assert problems(store) == {}


def test_a_change_of_model_that_is_under_way_is_noted(store):
    for camera in ("cam-1", "cam-2"):
        hear(store, NOON, camera=camera, plot=camera, model="new", health=Health(to_rescore=600))
    hear(store, NOON, camera="cam-3", model="old")

    odd, rescoring = morning_list(store).notices

    assert "Most cameras run model new, but not cam-3." in odd
    assert "1,200 frames are still to be rescored, on cam-1, cam-2." in rescoring


@pytest.mark.parametrize("reason", AIMING_ADVICE)
def test_a_camera_that_shows_what_cannot_be_rated_is_listed_with_the_remedy(store, reason):
    hear(store, NOON, [reason] * 3)
    [[problem]] = [visit.problems for visit in morning_list(store).visits]
    assert problem.kind == "misaimed"
    assert problem.detail.endswith(AIMING_ADVICE[reason])
