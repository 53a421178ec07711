"""A plot's traits depend on its own frames and its season's place, and on nothing else."""

from datetime import UTC, date, datetime, timedelta

import pytest
from msgspec.structs import replace

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.recording import record_readings
from plotcam.hub.trial.location import set_timezone
from plotcam.hub.trial.seasons import in_named_season
from tests.support.trial import DAY, SCHEDULE, day_of_readings, exported, reading, status

ZONE = "America/New_York"
OLD_DAY = date(2019, 8, 10)
FURTHER_WEST = replace(SCHEDULE, longitude=-95.0)


def rising(hours):
    """So that the midday mean shows where the hub put noon: 2 is solar noon, and 0.2 an hour."""
    return min(max(2 + hours / 5, 0), 4)


def midday_mean(store, season):
    days = exported(in_named_season(store, season), "days")
    [value] = [day["midday_mean"] for day in days if day["plot"] == "p1"]
    return value


@pytest.fixture
def archive(store):
    """A day of 2019, of which no camera has stated the place."""
    set_timezone(store, ZONE)
    record_readings(store, day_of_readings(rising, OLD_DAY))


def test_with_no_place_midday_is_noon_by_standard_time_and_the_hub_says_so(store, archive, command):
    assert midday_mean(store, "2019") == 1.95  # 13:00 by the summer's clock
    for what in ("days", "ranking"):
        assert f"midday is 12:00 standard time in {ZONE}" in command("export", what).stderr


@pytest.mark.parametrize(("day", "simulated"), [(OLD_DAY, True), (DAY, True), (DAY, False)])
def test_other_cameras_leave_an_archives_days_alone(store, archive, day, simulated):
    before = midday_mean(store, "2019")
    bench = {"camera": "bench", "simulated": simulated}
    record_status(store, status(schedule=FURTHER_WEST, **bench))
    assert midday_mean(store, "2019") == before
    record_readings(store, day_of_readings(day=day, plot="desk", **bench))
    assert midday_mean(store, "2019") == before


def test_the_hours_of_other_plots_frames_move_no_midday(store, archive):
    before, evening = midday_mean(store, "2019"), datetime(2019, 8, 10, 21, tzinfo=UTC)
    times = [evening + timedelta(minutes=n) for n in range(300)]
    late = [reading(seq, at, camera="cam-2", plot="p2") for seq, at in enumerate(times, 1)]
    record_readings(store, late)
    assert midday_mean(store, "2019") == before


def test_a_season_keeps_its_place_when_its_cameras_go_to_another_field(store):
    record_status(store, status())
    record_readings(store, day_of_readings(rising, date(2025, 8, 10)))
    before = midday_mean(store, "2025")
    record_status(store, status(schedule=FURTHER_WEST))
    assert midday_mean(store, "2025") == before
    record_readings(store, day_of_readings(rising, first_seq=100))
    assert midday_mean(store, "2025") == before
    assert midday_mean(store, "2026") == pytest.approx(before + 0.2, abs=0.03)


def test_the_users_place_wins_in_its_own_season(store, archive, command):
    record_status(store, status(camera="cam-2"))
    record_readings(store, day_of_readings(rising, camera="cam-2"))
    command("season", "place", "--season", 2019, "--latitude", 35.2, "--longitude", -95)
    assert midday_mean(store, "2019") == pytest.approx(2.22, abs=0.03)
    assert midday_mean(store, "2026") == pytest.approx(2.02, abs=0.03)
    assert command("export", "days", "--season", 2019).stderr == ""


@pytest.mark.parametrize(
    ("latitude", "longitude", "cause"),
    [(35.2, 79.7, "to the west is negative"), (135, -79.7, "-90 to 90"), ("nan", 0, "-90 to 90")],
)
def test_a_senseless_place_is_refused(archive, command, latitude, longitude, cause):
    with pytest.raises(PlotcamError, match=cause):
        command("season", "place", "--latitude", latitude, "--longitude", longitude)


def test_half_a_place_is_refused(archive, command):
    assert "give both" in command("season", "place", "--latitude", 35, status=2).stderr
