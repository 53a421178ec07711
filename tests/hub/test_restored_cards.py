"""A card that was restored from an image uses its row numbers again."""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from plotcam.core.protocol.reading import ClockState
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.recording import Tally, record_readings
from plotcam.hub.db.store import DATABASE_NAME, Store
from plotcam.hub.mqtt.wants import want_of
from tests.support.released import released_hub
from tests.support.trial import (
    DAY,
    FIELD,
    NOON,
    day_of_readings,
    exported,
    problems,
    reading,
    status,
)

HOUR = timedelta(hours=1)


def after_a_restore(days=1, **fields):
    """Another day's frames, under the numbers that `day_of_readings` uses."""
    rows = day_of_readings(3.0, DAY + timedelta(days), **fields)
    return [reading(r.seq, r.slot, wilt=3.0, capture=f"{days}-{r.seq}", **fields) for r in rows]


def test_the_rows_from_before_and_after_each_restore_all_count(store):
    record_status(store, status())
    rows = day_of_readings(1.0) + after_a_restore(1) + after_a_restore(2)
    assert record_readings(store, rows) == Tally(new=len(rows))
    assert record_readings(store, rows) == Tally(repeats=len(rows))
    assert [day["midday_mean"] for day in exported(store, "days")] == [1.0, 3.0, 3.0]
    assert sorted(r["seq"] for r in exported(store, "readings")) == sorted(r.seq for r in rows)
    assert problems(store) == {}


def test_reused_numbers_hide_no_gap_and_are_corrected_like_any_other(store):
    unsynced = reading(3, NOON + HOUR, capture="x", slot=None, clock=ClockState.UNSYNCED)
    repair = reading(4, NOON + 2 * HOUR, capture="x", clock=ClockState.REPAIRED)
    record_readings(store, [reading(1), reading(3)])
    record_readings(store, [reading(1), unsynced, repair])
    assert want_of(store, (FIELD, "cam-1")).streams["s1"].missing == [(2, 2)]
    assert [r["clock"] for r in exported(store, "readings") if not r["current"]] == ["unsynced"]


def test_a_reused_number_that_the_broker_drops_is_asked_for(store):
    def missing():
        return want_of(store, (FIELD, "cam-1")).streams["s1"].missing

    before, after = day_of_readings()[:8], after_a_restore()[3:10]  # the image had three rows
    record_readings(store, before)
    record_readings(store, [after[1], after[2], *after[5:]])
    assert missing() == [(1, 4), (7, 8)]

    record_readings(store, before[:3] + after)

    assert (missing(), len(exported(store, "readings"))) == ([], 15)


@pytest.mark.parametrize("twin", [{"at": NOON + HOUR, "board": "b"}, {"board": "a"}])
def test_another_board_or_a_second_frame_of_one_slot_is_still_a_clash(store, twin):
    rows = [reading(board="a"), reading(capture="x", **twin)]
    assert record_readings(store, rows) == Tally(new=1, clashes=1)


def test_a_released_hub_gets_back_what_it_took_for_clashes(tmp_path):
    folder = released_hub(tmp_path / "hub")
    with closing(sqlite3.connect(folder / DATABASE_NAME)) as database, database:  # as 0.1.0 did it
        [(id, body)] = database.execute("SELECT id, body FROM readings WHERE id = 2")
        later = json.loads(body) | {"capture": "later", "slot": "2026-08-12T17:15:00Z"}
        database.execute("INSERT INTO clashes VALUES (?, ?, 0)", (id, json.dumps(later)))
        database.execute("UPDATE readings SET disputed = 1 WHERE id = ?", (id,))
    with Store(folder) as store:
        key = later["camera"], later["seq"]
        both = [r for r in exported(store, "readings") if (r["camera"], r["seq"]) == key]
        assert [(row["current"], row["disputed"]) for row in both] == [(True, False)] * 2
        assert len(exported(store, "clashes")) == 1  # the release's own, which is a clone's
