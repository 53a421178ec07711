"""A date in the wrong year is refused, and what is stored or forgotten is said back."""

from contextlib import nullcontext
from datetime import UTC, date, datetime

import pytest

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.plots import layout
from plotcam.hub.db.recording import record_readings
from plotcam.hub.trial.dates import DoubtfulDateError, check_date, check_takedown
from plotcam.hub.trial.seasons import (
    in_named_season,
    season_summaries,
    settle_seasons,
    start_season,
)
from tests.support.trial import NOON, day_of_readings, exported, status

TAKE_DOWN = "assign", "cam-1", "--taken-down", "--since"


def shoot(store, *days):
    record_status(store, status())
    for day in days:
        record_readings(store, day_of_readings(day=day, stream=str(day)))
    settle_seasons(store)


def spans(store):
    return [(one.name, one.first_day and one.first_day.year) for one in season_summaries(store)]


@pytest.mark.parametrize("years", [[2024], [2023, 2024]])
@pytest.mark.parametrize(
    "words",
    [
        (*TAKE_DOWN, "2023-08-20"),
        (*TAKE_DOWN, "2025-08-20"),
        ("assign", "cam-1", "p1", "--since", "2023-08-20 11:00"),
        ("log", "exclude", "2023-08-09", "--until", "2024-08-11"),
        ("log", "exclude", "2024-08-09", "--until", "2025-08-11"),
        ("season", "start", "late", "--since", "2023-09-01"),
        ("season", "start", "late", "--since", "2025-09-01"),
        ("season", "start", "2025", "--since", "2024-05-01"),
        ("season", "start", "2052", "--since", "2052-05-01"),
    ],
)
def test_a_command_with_the_wrong_year_changes_nothing(store, command, words, years):
    shoot(store, *(date(year, 8, 10) for year in years))
    with pytest.raises(PlotcamError, match=r"check the years?\. If you mean it, give --force"):
        command(*words)
    assert spans(store) == [(str(year), year) for year in years]
    assert exported(store, "days")[0]["midday_mean"] == 1


def test_an_event_in_the_wrong_year_is_refused_only_if_it_would_change_a_season(store, command):
    shoot(store, date(2023, 8, 10), date(2024, 8, 10))
    with pytest.raises(PlotcamError, match="check the year"):
        command("log", "irrigation", "2023-08-12 18:00")
    assert "check the year" in command("log", "irrigation", "2025-08-12 18:00").stderr
    assert "check the year" not in command("log", "irrigation", "2024-08-12 18:00").stderr
    assert len(exported(store, "events")) == 2


def test_an_earlier_season_is_corrected_by_its_name_or_by_force(store, command):
    shoot(store, date(2023, 8, 10), date(2024, 8, 10))
    command(*TAKE_DOWN, "2023-08-20", "--season", "2023")
    command("log", "exclude", "2023-08-10", "--force")
    last_year = in_named_season(store, "2023")
    assert [len(exported(last_year, what)) for what in ("assignments", "events")] == [1, 1]
    with pytest.raises(PlotcamError, match="2024-08-20 00:00 is not in season 2023"):
        command(*TAKE_DOWN, "2024-08-20", "--season", "2023", "--force")


@pytest.mark.parametrize("day", [date(2026, 3, 1), date(2026, 11, 30), date(2027, 6, 15)])
def test_dates_near_the_data_or_today_pass(store, day):
    store.now = lambda: datetime(2027, 5, 1, tzinfo=UTC)
    shoot(store, date(2026, 6, 1), date(2026, 9, 1))
    check_date(store, day)
    with pytest.raises(DoubtfulDateError):
        check_date(store, date(2027, 8, 20))


@pytest.mark.parametrize(
    ("next_start", "today", "passes"),
    [
        (date(2027, 1, 1), date(2027, 2, 1), True),  # only its layout is in
        (date(2026, 9, 15), date(2027, 2, 1), True),  # a late crop
        (date(2027, 1, 1), date(2027, 8, 20), False),  # its cards have yet to be imported
    ],
)
def test_an_earlier_seasons_date_passes_unless_a_later_year_may_be_meant(
    store, next_start, today, passes
):
    store.now = lambda: datetime.combine(today, NOON.timetz())
    shoot(store, date(2026, 6, 1), date(2026, 9, 1))
    start_season(store, "next", next_start)
    with nullcontext() if passes else pytest.raises(DoubtfulDateError):
        check_takedown(store, NOON)
    with pytest.raises(DoubtfulDateError):
        check_date(store, NOON.replace(year=2025))


def test_a_hub_with_no_data_takes_an_archives_dates_but_doubts_a_takedown(store):
    check_date(store, date(2019, 8, 10))
    check_takedown(store, NOON)
    with pytest.raises(DoubtfulDateError, match="395 days ago"):
        check_takedown(store, NOON.replace(year=2025))
    with pytest.raises(DoubtfulDateError, match="335 days from now"):
        check_date(store, date(2027, 8, 10))


def test_what_is_replaced_dropped_or_forgotten_is_said(store, command):
    shoot(store, date(2024, 8, 10))
    command("assign", "cam-1", "a")
    assert "on plot b from the season's start, and no longer on plot a" in (
        command("assign", "cam-1", "b").stderr
    )
    assert "none of this camera's will count" in command(*TAKE_DOWN, "2024-07-20").stderr
    assert "cam-1 is taken down from 2024-07-20 00:00" in command("forget", "assignment", 3).stderr
    command("log", "rain", "2024-08-10 15:00", "--plot", "b", "--amount-mm", 12, "--note", "hail")
    assert "Rain, 2024-08-10 15:00, plot b, 12 mm, “hail”" in command("forget", "event", 1).stderr


def test_a_layout_for_an_earlier_year_leaves_the_later_season_whole(store, command, table):
    command("import", "plots", table("plot,genotype\np1,A\n"))
    shoot(store, date(2024, 8, 10))
    command("import", "plots", table("plot,genotype\np1,B\n"), "--season", 2022)
    assert spans(store) == [("2022", None), ("2024", 2024)]
    assert [layout(in_named_season(store, name))[0].genotype for name in ("2022", "2024")] == [
        "B",
        "A",
    ]


def test_a_year_starts_no_season_within_another_or_far_ahead(store, command, table):
    shoot(store, date(2023, 12, 10), date(2024, 2, 10))
    for year, refusal in {2024: "would take data from season 2023", 2062: "too far"}.items():
        with pytest.raises(PlotcamError, match=refusal):
            command("import", "plots", table("plot\np1\n"), "--season", year)
    with pytest.raises(PlotcamError, match="no season '2025'"):
        command("assign", "cam-1", "p1", "--season", 2025)
    assert spans(store) == [("2023", 2023)]
