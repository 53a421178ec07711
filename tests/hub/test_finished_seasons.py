"""When a season is finished, and that its model then stays whatever the cameras run."""

from datetime import timedelta

import pytest

from plotcam.hub.analysis.model_choice import ranked_scores
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.seasons import is_finished, season_views
from tests.support.trial import DAY, NOON, day_of_readings, status


def shoot(store, days, model):
    for day in days:
        readings = day_of_readings(
            day=DAY + timedelta(days=day), stream=f"{model} {day}", model=model
        )
        record_readings(store, readings)
    refresh_days(store)


def wait_until_day(store, day):
    store.now = lambda: NOON + timedelta(days=day)


@pytest.mark.parametrize(
    ("days", "today", "finished"),
    [
        ([], 500, False),
        (range(3), 30, False),
        (range(3), 40, True),
        ([*range(9), 120, 121], 122, True),  # a test on the bench
        ([*range(9), *range(50, 57)], 58, False),  # it was only a pause
        ([*range(3), 300], 40, True),  # a clock that ran ahead
    ],
)
def test_a_season_is_finished_after_a_month_with_no_frame(store, days, today, finished):
    for day in days:
        wait_until_day(store, min(day, today))
        shoot(store, [day], "a")
    wait_until_day(store, today)
    assert is_finished(store) == finished


def test_a_season_that_the_hub_is_given_late_has_its_month_from_then(store):
    wait_until_day(store, 300)
    shoot(store, range(2), "a")
    assert not is_finished(store)
    wait_until_day(store, 331)
    shoot(store, [2], "a")
    assert is_finished(store)


def test_cameras_that_rescore_it_in_spring_leave_its_ranking_alone(store):
    record_status(store, status(model="a"))
    shoot(store, range(2), "a")
    wait_until_day(store, 240)
    record_status(store, status(model="b"))
    shoot(store, range(2), "b")
    assert ranked_scores(store).model == "a"


def test_a_season_that_resumes_follows_the_field_again_and_keeps_that_model(store):
    record_status(store, status(model="a"))
    shoot(store, [0], "a")
    wait_until_day(store, 40)
    record_status(store, status(model="b"))
    for model in "ba":
        shoot(store, [0, 40, 41], model)
    wait_until_day(store, 200)
    record_status(store, status(model="c"))
    assert ranked_scores(store).model == "b"


@pytest.mark.parametrize("models", ["ab", "ba"])
def test_next_years_readings_do_not_break_a_tie_between_last_years_models(store, models):
    wait_until_day(store, 400)
    for model in models:
        shoot(store, [0], model)
    shoot(store, [365], models[0])
    assert ranked_scores(season_views(store)[0]).model == models[1]
