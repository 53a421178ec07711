"""From a plot's frames to its day."""

from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from msgspec.structs import replace

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.slots import Schedule
from plotcam.hub import views
from plotcam.hub.analysis.counting import CLAIMED_TWICE
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.alerts import active_alerts
from plotcam.hub.db.assignments import assignments, remove_assignment
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.days import stale_days
from plotcam.hub.db.events import EventKind, remove_event
from plotcam.hub.db.recording import record_readings
from plotcam.hub.imports.plots import import_layout
from plotcam.hub.trial.assignments import assign
from plotcam.hub.trial.events import log_event
from plotcam.hub.trial.location import Place, set_place, set_timezone, site_of
from tests.support.trial import DAY, NOON, day_of_readings, exported, reading, status

HOUR = timedelta(hours=1)
NEXT_DAY = DAY + timedelta(days=1)


def afternoon_wilt(hours):
    """3 from an hour before noon until three hours after it, and otherwise 1."""
    return 3.0 if -1 <= hours < 3 else 1.0


def days_of(store, readings):
    record_status(store, status())
    record_readings(store, readings)
    return exported(store, "days")


def means(store):
    return {(row["plot"], row["day"]): row["midday_mean"] for row in exported(store, "days")}


def test_the_traits_of_a_known_curve(store):
    readings = day_of_readings(afternoon_wilt) + day_of_readings(0.5, NEXT_DAY, 100)
    first, second = days_of(store, readings)
    assert first["midday_mean"] == (3 * 1.0 + 13 * 3.0) / 16
    assert (first["p90"], first["hours_wilted"], first["morning_mean"]) == (3.0, 4.0, 1.0)
    assert first["onset"].isoformat() == "2026-08-10T12:15:00-04:00"
    assert (first["usable"], first["expected"], first["recovery"]) == (54, 54, None)
    assert (second["recovery"], second["onset"], second["hours_wilted"]) == (2.125, None, 0)


def test_scattered_losses_cost_no_wilted_hours(store):
    [day] = days_of(store, [r for r in day_of_readings(afternoon_wilt) if r.seq % 4])
    assert day["hours_wilted"] == pytest.approx(4, abs=0.25)
    assert (day["usable"], day["expected"]) == (41, 54)


@pytest.mark.parametrize(
    "keep",
    [
        lambda at: at < NOON - 2 * HOUR,
        lambda at: at < NOON,
        lambda at: abs(at - NOON) > HOUR * 1.5,
        lambda at: at == NOON,
        lambda at: at.hour % 2 == at.minute == 0,
    ],
    ids=["morning", "until noon", "all but midday", "one frame", "one in eight"],
)
def test_a_thin_day_gives_no_value(store, keep):
    [day] = days_of(store, [r for r in day_of_readings(afternoon_wilt) if keep(r.slot)])
    assert {day[trait] for trait in ("midday_mean", "p90", "hours_wilted", "onset")} == {None}
    assert (day["note"], day["expected"]) == ("too few frames at midday", 54)


def test_a_lost_afternoon_keeps_the_midday_mean_but_no_trait_of_the_whole_day(store):
    [day] = days_of(store, [r for r in day_of_readings(2.5) if r.slot <= NOON + 2 * HOUR])
    assert (day["midday_mean"], day["p90"], day["hours_wilted"]) == (2.5, None, None)


@pytest.mark.parametrize(("wilt", "hours"), [(3.0, None), (afternoon_wilt, 4.0)])
def test_a_late_start_gives_no_hours_if_the_plot_had_wilted_by_then(store, wilt, hours):
    [day] = days_of(store, [r for r in day_of_readings(wilt) if r.slot >= NOON - 4 * HOUR])
    assert (day["hours_wilted"], day["onset"] is None) == (hours, hours is None)


def test_rejected_frames_and_misses_are_not_zeros(store):
    fogged = [
        replace(r, quality="fogged", wilt=None) if r.seq % 3 == 0 else r
        for r in day_of_readings(2.0)
    ]
    missed = reading(99, NOON + 24 * HOUR, quality="off", missed=True, model=None)
    first, second = days_of(store, [*fogged, missed])
    assert (first["midday_mean"], first["usable"]) == (2.0, 36)
    assert (second["midday_mean"], second["usable"]) == (None, 0)


def test_models_and_simulations_have_days_of_their_own(store):
    readings = day_of_readings(1.0)
    readings += [replace(r, seq=r.seq + 100, model="m2", wilt=2.0) for r in readings]
    readings += day_of_readings(4.0, camera="fake", simulated=True)
    rows = [(d["model"], d["simulated"], d["midday_mean"]) for d in days_of(store, readings)]
    assert rows == [("m1", False, 1.0), ("m1", True, 4.0), ("m2", False, 2.0)]
    assert [day.midday_mean for day in views.plot_season(store, "p1", "m2")] == [2.0]
    assert {shot.wilt for shot in views.plot_day(store, "p1", DAY, "m1")} == {1.0}
    assert views.field_map(store, NOON).cells[0].wilt in (1.0, 2.0)


@pytest.mark.parametrize(
    ("latitude", "longitude", "zone"),
    [
        (35.2, -79.7, "America/New_York"),
        (-43.6, 172.5, "Pacific/Auckland"),
        (21.3, -157.9, "Pacific/Honolulu"),
    ],
)
@pytest.mark.parametrize("clue", ["status", "offset", "place"])
def test_a_day_is_whole_wherever_the_field_is(store, latitude, longitude, zone, clue):
    schedule = Schedule(latitude=latitude, longitude=longitude, timezone=zone)
    slots = [slot for day in (DAY, NEXT_DAY) for slot in schedule.on(day)]
    if clue == "status":
        record_status(store, status(schedule=schedule))
    elif clue == "place":
        set_place(store, Place(latitude, longitude))
    spelled = [at.astimezone(schedule.zone if clue == "offset" else UTC) for at in slots]
    record_readings(store, [reading(seq, at, wilt=2.5) for seq, at in enumerate(spelled, 1)])
    days = exported(store, "days")
    assert [(d["day"], d["midday_mean"]) for d in days] == [(DAY, 2.5), (NEXT_DAY, 2.5)]
    assert bool(site_of(store).caveat) == (clue == "offset")
    if clue != "offset":
        assert all(d["p90"] == 2.5 and abs(d["usable"] - d["expected"]) <= 1 for d in days)


def test_hourly_readings_with_no_status_make_a_day(store):
    start = datetime(2026, 8, 10, 10, tzinfo=timezone(-4 * HOUR))
    record_readings(store, [reading(n + 1, start + n * HOUR, wilt=2.0) for n in range(5)])
    assert means(store) == {("p1", DAY): 2.0}


def test_days_are_made_again_when_the_zone_becomes_known(store):
    record_readings(store, day_of_readings(3.0))
    refresh_days(store)
    set_timezone(store, "Asia/Tokyo")
    assert [day["usable"] for day in exported(store, "days")] == [17, 37]
    with pytest.raises(PlotcamError, match="IANA"):
        set_timezone(store, "Eastern")


def test_a_changed_interval_leaves_no_thin_day(store):
    hourly = [r for r in day_of_readings(2.0) if r.slot.minute == 0]
    [day] = days_of(store, hourly)
    assert (day["midday_mean"], day["usable"], day["expected"]) == (2.0, 14, 14)


def test_a_dated_assignment_wins_and_can_be_corrected_afterwards(store):
    days_of(store, day_of_readings(1.0) + day_of_readings(3.0, NEXT_DAY, 100))
    moved = NOON + 12 * HOUR
    assign(store, "cam-1", "wrong", moved)
    assert means(store) == {("p1", DAY): 1.0, ("wrong", NEXT_DAY): 3.0}
    id = assign(store, "cam-1", "007", moved)
    assert means(store) == {("p1", DAY): 1.0, ("007", NEXT_DAY): 3.0}
    assert len(assignments(store)) == 1
    last = exported(store, "readings")[-1]
    assert (last["plot"], last["camera_plot"]) == ("007", "p1")
    remove_assignment(store, id)
    assert means(store) == {("p1", DAY): 1.0, ("p1", NEXT_DAY): 3.0}
    assign(store, "cam-1", None, moved)
    assert means(store) == {("p1", DAY): 1.0}


def test_clones_count_again_once_their_boards_are_assigned(store):
    clone = day_of_readings(3.0, stream="s2", board="b")
    days_of(store, day_of_readings(1.0, board="a") + clone)
    assert means(store) == {("p1", DAY): None}
    assign(store, "cam-1", "p2", board="b")
    assert means(store) == {("p1", DAY): 1.0, ("p2", DAY): 3.0}


def test_a_clone_with_a_name_of_its_own_is_averaged_only_once_both_are_assigned(store):
    [day] = days_of(store, day_of_readings(1.0) + day_of_readings(3.0, camera="cam-2"))
    assert (day["midday_mean"], day["note"]) == (None, CLAIMED_TWICE)
    assign(store, "cam-1", "p1")
    assert means(store) == {("p1", DAY): None}
    id = assign(store, "cam-2", "p1")
    assert means(store) == {("p1", DAY): 2.0}
    remove_assignment(store, id)
    assert means(store) == {("p1", DAY): None}


def test_a_card_in_a_replacement_board_is_no_clone(store):
    readings = day_of_readings(2.0, board="a")
    swapped = [r if r.slot < NOON else replace(r, stream="s2", board="b") for r in readings]
    assert days_of(store, swapped)[0]["midday_mean"] == 2.0


def test_an_excluded_period_leaves_the_traits_until_it_is_removed(store, table):
    import_layout(store, table("plot,treatment\np1,dry\np2,wet\n"))
    days_of(store, day_of_readings(2.0) + day_of_readings(1.0, camera="cam-2", plot="p2"))
    id = log_event(store, EventKind.EXCLUDE, NOON - 2 * HOUR, NOON + HOUR, treatment="dry")
    log_event(store, EventKind.RAIN, NOON, amount_mm=12)
    assert [(d["midday_mean"], d["note"]) for d in exported(store, "days")] == [
        (None, "excluded"),
        (1.0, None),
    ]
    import_layout(store, table("plot,treatment\np1,wet\np2,dry\n"))
    assert means(store) == {("p1", DAY): 2.0, ("p2", DAY): None}
    remove_event(store, id)
    assert means(store) == {("p1", DAY): 2.0, ("p2", DAY): 1.0}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"plot": "p9"}, "no plot"),
        ({"treatment": "dyr"}, "treatment"),
        ({"end": NOON - HOUR}, "end after"),
        ({"amount_mm": float("nan")}, "amount"),
    ],
)
def test_a_senseless_event_is_refused(store, options, cause):
    with pytest.raises(PlotcamError, match=cause):
        log_event(store, EventKind.EXCLUDE, NOON, **options)


def test_a_backlog_raises_no_alert_but_todays_wilt_does(store):
    store.now = lambda: NOON + 26 * HOUR
    days_of(store, day_of_readings(3.0))
    assert active_alerts(store) == []
    today = day_of_readings(afternoon_wilt, NEXT_DAY, 100)
    days_of(store, [r for r in today if r.slot <= store.now()])
    [alert] = active_alerts(store)
    assert (alert.plot, alert.since, alert.wilt) == ("p1", NOON + 23 * HOUR, 3.0)


def test_the_map_shows_each_plots_last_reading_of_the_hour(store, table):
    import_layout(store, table("plot\np1\np2\n"))
    days_of(store, day_of_readings(afternoon_wilt))

    def wilts(at):
        return [cell.wilt for cell in views.field_map(store, at).cells]

    assert wilts(NOON - HOUR - timedelta(seconds=1)) == [1.0, None]
    assert wilts(NOON - HOUR) == [3.0, None]
    assert wilts(NOON + 9 * HOUR) == [None, None]
    assert [cell.wilt for cell in views.day_map(store, DAY, "hours_wilted").cells] == [4.0, None]
    assert views.day_slots(store, DAY) == [r.slot for r in day_of_readings()]
    assert views.day_slots(store, date(2020, 1, 1)) == []


def test_a_few_hours_of_frames_are_no_whole_day_though_no_camera_has_said_when_it_shoots(store):
    set_timezone(store, "America/New_York")
    times = [NOON + timedelta(minutes=minutes) for minutes in range(-150, 91, 15)]
    record_readings(store, [reading(seq, at, wilt=3.0) for seq, at in enumerate(times, 1)])
    [day] = exported(store, "days")
    assert (day["midday_mean"], day["hours_wilted"], day["onset"]) == (3.0, None, None)
    assert (day["usable"], day["expected"]) == (17, 48)


@pytest.mark.parametrize("zone", ["America/New_York", "Pacific/Kiritimati", "Pacific/Pago_Pago"])
@pytest.mark.parametrize("hours_after_noon", [-6, 5])
def test_an_exclusion_outdates_its_own_day_and_no_more(store, zone, hours_after_noon):
    set_timezone(store, zone)
    record_readings(store, [reading(n + 1, NOON + n * HOUR, slot=None) for n in range(120)])
    usable = sum(row["usable"] for row in exported(store, "days"))
    start = NOON + (48 + hours_after_noon) * HOUR
    log_event(store, EventKind.EXCLUDE, start, start + HOUR)
    assert len(stale_days(store, 10)) == 1
    assert sum(row["usable"] for row in exported(store, "days")) == usable - 1
