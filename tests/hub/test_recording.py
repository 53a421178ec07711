"""Each reading is stored once, corrections replace what they correct, and gaps are found."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.messages import encode
from plotcam.core.protocol.ranges import merged, without
from plotcam.core.protocol.reading import MAX_SEQ, ClockState
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.assignments import remove_assignment
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.placing import set_field
from plotcam.hub.db.recording import Tally, record_readings
from plotcam.hub.db.store import DATABASE_NAME, Store
from plotcam.hub.morning import morning_list
from plotcam.hub.mqtt.wants import QUIET_S, WantTimer, coarsened, want_of
from plotcam.hub.trial.assignments import assign
from plotcam.hub.trial.location import set_timezone
from plotcam.hub.views import field_map
from tests.support.trial import FIELD, NOON, day_of_readings, exported, held, reading, status

CAMERA = FIELD, "cam-1"


def current(store):
    return sorted(row["seq"] for row in exported(store, "readings") if row["current"])


def numbers(ranges):
    return {number for first, last in ranges for number in range(first, last + 1)}


def test_a_repeat_is_not_stored_again(store):
    tally = record_readings(store, [reading(1), reading(2), reading(1)])
    assert tally == Tally(new=2, repeats=1)
    assert record_readings(store, [reading(2)]) == Tally(repeats=1)
    assert held(store) == 2


def test_a_repeat_may_spell_its_times_in_another_zone(store):
    local = datetime.fromisoformat("2026-08-10T13:15:00-04:00")
    assert record_readings(store, [reading(1), reading(1, local)]) == Tally(new=1, repeats=1)


def test_one_key_with_two_contents_keeps_both(store):
    record_readings(store, [reading(1, wilt=1.0), reading(1, wilt=3.0), reading(1, wilt=3.0)])
    assert [(r["wilt"], r["disputed"]) for r in exported(store, "readings")] == [(1.0, True)]
    assert [row["wilt"] for row in exported(store, "clashes")] == [3.0]


def test_a_second_board_in_one_stream_is_not_merged_where_it_runs_ahead(store):
    record_readings(store, [reading(1, board="a"), reading(2, board="b"), reading(3, board="a")])
    assert [row["disputed"] for row in exported(store, "readings")] == [False, True, False]


CORRECTIONS = [
    reading(1, capture="a", quality="unscored", model=None),
    reading(2, capture="a", wilt=1.0),
    reading(3, capture="a", wilt=2.0, model="m2"),
    reading(4, capture="a", wilt=1.0, clock=ClockState.REPAIRED),
    reading(5, capture="a", quality="off", missed=True, model=None),
    reading(6, capture="b", quality="off", missed=True, model=None),
]


@settings(max_examples=20)
@given(st.permutations(CORRECTIONS), st.integers(0, 6))
def test_in_any_order_the_last_row_of_each_model_counts_and_a_frame_beats_a_miss(rows, split):
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        record_readings(store, rows[:split])
        record_readings(store, rows[split:])
        assert current(store) == [3, 4, 6]


def test_a_repaired_time_moves_the_reading_to_its_true_day(store):
    record_status(store, status())
    wrong = reading(1, NOON - timedelta(days=3), slot=None, clock=ClockState.UNSYNCED)
    record_readings(store, [wrong])
    assert [(str(d["day"]), d["usable"]) for d in exported(store, "days")] == [("2026-08-07", 0)]
    record_readings(store, [reading(2, capture="c1", clock=ClockState.REPAIRED)])
    assert [(str(d["day"]), d["usable"]) for d in exported(store, "days")] == [("2026-08-10", 1)]


@pytest.mark.parametrize("year", [1, 1970, 9999])
def test_an_absurd_time_is_kept_but_makes_no_day(store, year):
    record_readings(store, [reading(1, datetime(year, 1, 1, tzinfo=UTC))])
    assert len(exported(store, "readings")) == 1
    assert exported(store, "days") == []
    assert len(exported(store, "cameras")) == 1


def test_another_fields_plots_are_kept_but_never_pooled(store):
    set_timezone(store, "America/New_York")
    record_readings(store, day_of_readings(1.0) + day_of_readings(3.0, field="north"))
    assert {row["field"] for row in exported(store, "readings")} == {FIELD, "north"}
    assert [day["midday_mean"] for day in exported(store, "days")] == [1.0]
    assert any("north" in notice for notice in morning_list(store).notices)
    set_field(store, "north")
    assert [day["midday_mean"] for day in exported(store, "days")] == [3.0]


def test_the_map_follows_a_change_of_field(store):
    last_week = NOON - timedelta(days=7)
    record_readings(store, [reading(wilt=1.0), reading(1, last_week, field="north", wilt=3.0)])
    for field, at, wilt in [("north", last_week, 3.0), (FIELD, NOON, 1.0)]:
        set_field(store, field)
        refresh_days(store)
        shown = field_map(store)
        assert (shown.at, [cell.wilt for cell in shown.cells]) == (at, [wilt])


def test_the_map_returns_when_a_camera_is_no_longer_taken_down(store):
    id = assign(store, "cam-1", None, NOON)
    record_readings(store, [reading()])
    assert field_map(store).at is None
    remove_assignment(store, id)
    assert field_map(store).at == NOON


@pytest.mark.parametrize(("on_bench", "is_told", "kept"), [(1, 0, 0), (1, 1, 1), (60, 0, 1)])
def test_a_test_on_the_bench_gives_way_to_the_field(store, on_bench, is_told, kept):
    record_readings(store, [reading(seq + 1, field="bench") for seq in range(on_bench)])
    if is_told:
        set_field(store, "bench")
    for start in range(0, 600, 200):
        record_readings(store, [reading(start + seq + 1) for seq in range(200)])
    assert store.field == ("bench" if kept else FIELD)


def test_a_real_field_takes_over_from_a_simulated_one(store):
    set_timezone(store, "America/New_York")
    record_readings(store, day_of_readings(1.0, field="demo", simulated=True))
    record_readings(store, day_of_readings(3.0))
    assert [day["midday_mean"] for day in exported(store, "days")] == [3.0]


def test_a_want_names_gaps_and_the_tail_but_not_what_is_gone(store):
    record_readings(store, map(reading, (3, 4, 8)))
    record_status(store, status(streams={"s1": 11, "s0": 2}, gone={"s1": [(6, 6)]}))
    streams = want_of(store, CAMERA).streams
    assert (streams["s1"].have, streams["s1"].missing) == (8, [(1, 2), (5, 5), (7, 7), (9, 11)])
    assert (streams["s0"].have, streams["s0"].missing) == (0, [(1, 2)])


def test_a_clone_cannot_write_off_the_rows_of_its_original(store):
    record_readings(store, [reading(3, board="a")])
    record_status(store, status(board="b", gone={"s1": [(1, 2)]}))
    assert want_of(store, CAMERA).streams["s1"].missing == [(1, 2)]


def test_a_want_stays_under_a_kilobyte(store):
    seqs = range(MAX_SEQ - 300, MAX_SEQ, 2)
    record_readings(store, [reading(n, stream=f"{s}" * 64) for s in range(9) for n in seqs])
    timer = WantTimer(store)
    timer.connected(0)
    [(_, want)] = timer.due(1)
    assert want.streams
    assert len(encode(want)) < 1000


@given(st.sets(st.integers(1, 60)), st.sets(st.integers(1, 60)), st.integers(1, 8))
def test_ranges_lose_no_number(wanted, gone, limit):
    ranges = list(without(merged((n, n) for n in wanted), merged((n, n) for n in gone)))
    assert numbers(ranges) == wanted - gone
    assert len(coarsened(ranges, limit)) <= limit
    assert numbers(coarsened(ranges, limit)) >= wanted - gone


def test_an_unmet_want_is_repeated_ever_less_often_and_a_met_one_never(store):
    record_readings(store, [reading(2)])
    timer = WantTimer(store)
    timer.heard(CAMERA, 0)
    assert not list(timer.due(QUIET_S / 2))
    asked = [(second, want.id) for second in range(1, 60) for _, want in timer.due(second)]
    assert [second for second, _ in asked] == [1, 6, 16, 36]
    assert len({id for _, id in asked}) == 4

    record_readings(store, [reading(1)])
    timer.heard(CAMERA, 60)
    wants = [want for second in range(61, 3000) for _, want in timer.due(second)]
    assert [json.loads(encode(want))["streams"] for want in wants] == [
        {"s1": {"have": 2, "missing": []}}
    ]


def test_only_the_cameras_of_the_hubs_own_field_are_asked(store):
    for field in (FIELD, "north"):
        record_status(store, status(field=field, streams={"s1": 5}))
    timer = WantTimer(store)
    timer.connected(0)
    assert not list(timer.due(1))  # either field may yet be the hub's
    record_readings(store, [reading(5), reading(5, field="north")])
    assert {camera for second in range(2, 60) for camera, _ in timer.due(second)} == {CAMERA}


def test_a_store_from_a_later_release_is_refused(store):
    store.write("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('hub', 'later')")
    with pytest.raises(PlotcamError, match="newer plotcam"):
        Store(store.data_dir)


def test_a_damaged_store_is_named_and_left_alone(tmp_path):
    (tmp_path / DATABASE_NAME).write_bytes(b"not a database" * 100)
    with pytest.raises(PlotcamError, match="restore a backup"):
        Store(tmp_path)
    assert (tmp_path / DATABASE_NAME).read_bytes() == b"not a database" * 100


def test_a_reading_that_an_older_hub_stored_without_its_region_is_a_repeat(store):
    record_readings(store, [reading(1), reading(2, region=(0, 0, 0.5, 1))])
    tally = record_readings(store, [reading(seq, region=(0, 0, 1, 1)) for seq in (1, 2)])
    assert (tally.repeats, tally.clashes) == (1, 1)
