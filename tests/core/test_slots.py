from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plotcam.core.protocol.slots import SUNRISE_ELEVATION_DEG, Schedule

SANDHILLS = Schedule(latitude=35.18, longitude=-79.68, timezone="America/New_York")
SVALBARD = Schedule(latitude=78.2, longitude=15.6, timezone="Arctic/Longyearbyen")

schedules = st.builds(
    Schedule,
    latitude=st.floats(-90, 90),
    longitude=st.floats(-180, 180),
    timezone=st.just("UTC"),
    interval_s=st.sampled_from([420, 900, 3600]),
)
moments = st.integers(1_500_000_000, 2_500_000_000).map(lambda s: datetime.fromtimestamp(s, UTC))


def test_an_august_day_runs_from_sunrise_to_sunset():
    times = [f"{slot.astimezone(SANDHILLS.zone):%H:%M}" for slot in SANDHILLS.on(date(2019, 8, 13))]
    assert (times[0], times[-1], len(times)) == ("06:45", "20:00", 54)


def test_polar_day_and_night():
    assert len(list(SVALBARD.on(date(2026, 6, 21)))) == 96
    assert list(SVALBARD.on(date(2026, 12, 21))) == []
    assert SVALBARD.after(datetime(2026, 12, 21, tzinfo=UTC)).month == 2


@pytest.mark.parametrize(("day", "hours"), [(date(2026, 11, 1), 25), (date(2026, 3, 8), 23)])
def test_daylight_saving_neither_repeats_nor_skips(day, hours):
    always = Schedule(latitude=35, longitude=-80, timezone="America/New_York", daylight_only=False)
    assert len(set(always.on(day))) == hours * 4


@pytest.mark.parametrize(
    ("latitude", "longitude", "timezone"),
    [
        (1.87, -157.4, "Pacific/Kiritimati"),
        (-13.8, -171.8, "Pacific/Apia"),
        (42, -88, "US/Central"),
    ],
)
def test_a_solar_day_is_one_unbroken_run(latitude, longitude, timezone):
    place = Schedule(latitude=latitude, longitude=longitude, timezone=timezone)
    slots = list(place.on(date(2026, 3, 18)))
    assert 47 <= len(slots) <= 50
    assert {later - earlier for earlier, later in pairwise(slots)} == {timedelta(minutes=15)}


@given(schedules, moments)
def test_leaping_through_the_night_skips_no_slot(schedule, start):
    first_s = int(start.timestamp())
    multiples_s = range(
        first_s + -first_s % schedule.interval_s, first_s + 86_400, schedule.interval_s
    )
    candidates = [datetime.fromtimestamp(second, UTC) for second in multiples_s]
    sunlit = [at for at in candidates if schedule.sun_elevation_deg(at) > SUNRISE_ELEVATION_DEG]
    assert list(schedule.between(start, start + timedelta(days=1))) == sunlit
    for earlier, later in pairwise(sunlit):
        assert schedule.after(earlier) == later
