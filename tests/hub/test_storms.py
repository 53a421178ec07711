"""Wind and rain are not drought."""

import csv
from datetime import date, timedelta

import pytest

from plotcam.hub.analysis.counting import STORMY
from plotcam.hub.analysis.ranking import ranking_of
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.alerts import active_alerts
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.rankings import revision
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.storms import storms_between
from plotcam.hub.db.weather import WeatherRow
from plotcam.hub.imports.undo import undo_import
from plotcam.hub.imports.weather import import_weather
from plotcam.hub.times import moment
from plotcam.hub.trial.weather import record_weather
from tests.support.trial import NOON, SCHEDULE, day_of_readings, exported, status


def bent(hours):
    return 2.5 if 2 <= hours <= 3 else 0


def field_of(*wilts):
    readings = (
        reading
        for number, wilt in enumerate(wilts)
        for reading in day_of_readings(wilt, plot=str(number), camera=f"cam-{number}")
    )
    return sorted(readings, key=lambda reading: reading.slot)


@pytest.fixture
def grow(store):
    record_status(store, status())
    return lambda *wilts: record_readings(store, field_of(*wilts))


@pytest.fixture
def station(store, table):
    def run(header, during, otherwise, step_min=15):
        rows = (
            f"{(NOON + timedelta(minutes=at)).isoformat()},{during if bent(at / 60) else otherwise}"
            for at in range(-480, 480, step_min)
        )
        import_weather(store, table("\n".join([f"time,{header}", *rows])))

    return run


def hours_wilted(store):
    return [day["hours_wilted"] for day in exported(store, "days")]


@pytest.mark.parametrize(
    ("header", "during", "otherwise"), [("wind_m_s", 9, 2), ("gust_m_s", 14, 5), ("rain_mm", 1, 0)]
)
def test_a_stations_storm_is_left_out_and_comes_back_with_undo(
    store, grow, station, header, during, otherwise
):
    grow(bent, 3)
    before = hours_wilted(store)
    station(header, during, otherwise)
    assert hours_wilted(store) == [0, before[1]]
    assert "Left out for wind or rain: 10 frames, on 2026-08-10." in ranking_of(store).notes
    undo_import(store)
    assert hours_wilted(store) == before != [0, before[1]]


@pytest.mark.parametrize(("hours", "is_kept"), [(2.5, True), (4, False)])
def test_a_day_outlives_a_short_storm_only(store, grow, table, hours, is_kept):
    grow(3)
    times = (NOON + timedelta(hours=2 + step / 4) for step in range(round(4 * hours)))
    import_weather(store, table("time,rain_mm\n" + "".join(f"{at},1\n" for at in times)))
    [day] = exported(store, "days")
    assert (day["hours_wilted"], day["note"]) == ((13.5, None) if is_kept else (None, STORMY))


def test_a_days_total_of_rain_spoils_no_frame(store, grow, table):
    grow(bent)
    import_weather(store, table("date (UTC),rain_mm\n2026-08-10,40\n2026-08-11,0\n"))
    assert hours_wilted(store) == [1.25]


def test_with_no_station_a_jump_of_most_of_the_field_is_a_gust(store, grow, station):
    grow(bent, bent, bent, 0, 3)
    assert hours_wilted(store)[:4] == [0] * 4
    station("air_c", 30, 30)
    assert hours_wilted(store)[:4] == [0] * 4
    station("wind_m_s", 1, 1)  # it was calm after all
    assert hours_wilted(store)[:4] == [1.25, 1.25, 1.25, 0]


@pytest.mark.parametrize(
    "wilts",
    [
        [bent, bent, bent, 0, 0, 0],
        [bent, bent],
        [lambda hours: 3 * (0 <= hours < 4)] * 4,
        [lambda hours: max(3 - 1.5 * abs(hours), 0)] * 4,
    ],
    ids=["half of the field", "two plots", "it lasts", "it comes on slowly"],
)
def test_true_wilt_is_no_gust(store, grow, wilts):
    grow(*wilts)
    assert hours_wilted(store)[0] > 1
    assert storms_between(store, 0, 2**40) == []


def test_a_gust_raises_no_alert_as_it_happens(store):
    record_status(store, status())
    readings, alerted = field_of(bent, bent, bent, 3), set()
    for start in range(0, len(readings), 4):
        store.now = lambda at=readings[start].slot: at
        record_readings(store, readings[start : start + 4])
        refresh_days(store)
        alerted |= {alert.plot for alert in active_alerts(store)}
    assert alerted == {"3"}


def test_an_alert_is_withdrawn_when_the_weather_explains_it(store, grow, station):
    store.now = lambda: NOON + timedelta(hours=4)
    grow(bent)
    refresh_days(store)
    assert active_alerts(store)
    station("wind_m_s", 9, 2, step_min=60)
    refresh_days(store)
    assert not active_alerts(store)


def test_the_real_storm_goes_and_the_real_wilt_stays(data, store, command):
    with (data / "wilt/labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["time"].startswith("2019-08-13")]
    chosen = [row for row in rows if row["plot"] in ("4-228", "5-27", "5-180", "7-130", "15-29")]
    frames = [data / "wilt" / row["file"] for row in chosen]
    command(
        "import",
        "frames",
        *frames,
        "--no-frames",
        "--model",
        "fast",
        "--timezone",
        SCHEDULE.timezone,
    )
    command("season", "place", "--latitude", 35.18, "--longitude", -79.68)
    days = {day["plot"]: day for day in exported(store, "days") if day["day"] == date(2019, 8, 13)}
    [storm] = storms_between(store, 0, 2**40)
    start, end = (f"{moment(at).astimezone(SCHEDULE.zone):%H:%M}" for at in storm[:2])
    assert "16:15" < start < "16:45" < "17:45" < end < "19:00"
    wilted = days.pop("4-228")
    assert wilted["hours_wilted"] > 6
    assert wilted["onset"].hour < 13
    assert [(day["onset"], day["hours_wilted"] < 0.5) for day in days.values()] == [
        (None, True)
    ] * 4


def test_only_weather_that_the_frames_have_reached_outdates_a_ranking(store, grow):
    grow(1)
    refresh_days(store)
    before = revision(store)
    for hours, is_outdated in ((12, False), (0, True)):
        record_weather(store, [WeatherRow.of(NOON + timedelta(hours=hours), {"air_c": 30})])
        refresh_days(store)
        assert (revision(store) > before) == is_outdated
