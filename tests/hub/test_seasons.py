"""Last year's wilt is never credited to this year's genotypes."""

import csv
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest

from plotcam.core.errors import PlotcamError
from plotcam.core.images import encode_jpeg
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.assignments import assignments
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.events import EventKind, events
from plotcam.hub.db.idc_ratings import idc_ratings
from plotcam.hub.db.plots import Plot, layout, store_plots
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.store import Store
from plotcam.hub.imports.plots import import_layout
from plotcam.hub.trial.assignments import assign
from plotcam.hub.trial.events import log_event
from plotcam.hub.trial.seasons import (
    in_named_season,
    join_with_earlier,
    season_summaries,
    settle_seasons,
    start_season,
)
from tests.support.idc_ratings import add_idc_rating
from tests.support.released import released_hub
from tests.support.rig import canopy
from tests.support.trial import NOON, day_of_readings, exported, reading, status

LINES = ["A", "B", "C", "D"]  # from the least wilted to the most, in every year
SOWN = {2025: LINES * 2, 2026: LINES[::-1] * 2}


def set_clock(store, *day):
    store.now = lambda: datetime(*day, tzinfo=UTC)


@pytest.fixture
def sow(store, table):
    def import_for(year, into=store):
        rows = "".join(f"{n},{line},{n // 4}\n" for n, line in enumerate(SOWN[year]))
        return import_layout(into, table(f"plot,genotype,rep\n{rows}"), replace=True).notes

    return import_for


def shoot(store, year):
    for n, line in enumerate(SOWN[year]):
        wilt, names = 1 + LINES.index(line) / 2 + n % 3 / 50, {"camera": f"cam-{n}", "plot": str(n)}
        record_status(store, status(camera=f"cam-{n}"))
        record_readings(store, day_of_readings(wilt, date(year, 8, 10), stream=str(year), **names))


def order(store, season=None):
    return [row["genotype"] for row in exported(in_named_season(store, season), "ranking")]


def names(store):
    settle_seasons(store)
    return [season.name for season in season_summaries(store)]


def test_a_layouts_receipt_names_the_season_once_that_is_known(store, table):
    set_clock(store, 2028, 1, 1)
    path = table("plot,genotype\n0,A\n")
    assert "Season" not in import_layout(store, path).assumed
    shoot(store, 2025)
    assert import_layout(store, path).assumed["Season"] == "2025"


@pytest.mark.parametrize("is_live", [True, False])
def test_each_year_is_ranked_on_its_own_layout(store, sow, is_live):
    for year in SOWN:
        set_clock(store, *((year, 6, 1) if is_live else (2028, 1, 1)))
        notes = sow(year)
        set_clock(store, *((year, 8, 11) if is_live else (2028, 1, 1)))
        shoot(store, year)
    assert "This started a new season: 2025 ended on 2025-08-1" in notes[0]
    assert names(store) == ["2025", "2026"]
    assert order(store) == order(store, "2026") == order(store, "2025") == LINES
    assert {row["day"].year for row in exported(store, "days")} == {2026}


def test_a_new_year_is_not_ranked_on_the_old_layout(store, sow):
    set_clock(store, 2025, 6, 1)
    sow(2025)
    set_clock(store, 2026, 8, 11)
    shoot(store, 2025)
    shoot(store, 2026)
    assert (order(store), order(store, "2025")) == ([], LINES)
    assert sow(2026) == []
    assert order(store) == LINES


def test_a_new_hub_that_is_sent_last_year_keeps_its_layout_for_this_one(store, sow):
    set_clock(store, 2026, 6, 1)
    sow(2026)
    assign(store, "cam-0", "0")
    set_clock(store, 2026, 8, 11)
    for year in SOWN:
        shoot(store, year)
        settle_seasons(store)
    assert (order(store), order(store, "2025")) == (LINES, [])
    assert len(assignments(store)) == 1


def test_a_layout_corrects_a_season_that_is_recent_or_named(store, sow):
    set_clock(store, 2025, 11, 1)
    shoot(store, 2025)
    sow(2025)
    sow(2026)
    assert (names(store), order(store)) == (["2025"], LINES[::-1])
    set_clock(store, 2028, 1, 1)
    sow(2025, in_named_season(store, "2025"))
    assert (names(store), order(store)) == (["2025"], LINES)


def test_the_same_layout_under_longer_ids_starts_no_season(store, sow, table):
    shoot(store, 2025)
    sow(2025)
    rows = "".join(f"T-{n},{n},{line},{n // 4}\n" for n, line in enumerate(SOWN[2025]))
    import_layout(store, table(f"unique_id,plot,genotype,rep\n{rows}"), replace=True)
    assert (names(store), order(store)) == (["2025"], LINES)


def test_a_layout_that_is_drawn_up_in_winter_is_next_years(store, sow):
    shoot(store, 2025)
    sow(2025)
    set_clock(store, 2025, 12, 1)
    sow(2026)
    set_clock(store, 2026, 8, 11)
    shoot(store, 2026)
    assert names(store) == ["2025", "2026"]
    assert order(store) == order(store, "2025") == LINES


def test_a_ranking_warns_of_a_layout_that_two_years_share(store, sow, command):
    set_clock(store, 2028, 1, 1)
    sow(2026)
    for year in SOWN:
        shoot(store, year)
    warning = "Seasons 2026 and 2025 have the same layout"
    assert warning in command("export", "ranking", "--season", 2025).stderr
    sow(2025, in_named_season(store, "2025"))
    assert warning not in command("export", "ranking", "--season", 2025).stderr


def test_joining_takes_back_a_season_that_a_correction_started(store, sow):
    sow(2026)
    shoot(store, 2025)
    assert "plotcam hub season join" in sow(2025)[0]
    join_with_earlier(store)
    assert (names(store), order(store)) == (["2025"], LINES)


def trial_as_stored(store):
    refresh_days(store)
    tables = "seasons", "plots", "assignments", "idc_ratings", "events"
    return [set(store.rows(f"SELECT * FROM {table}")) for table in tables]


def test_undoing_a_join_brings_back_both_layouts_and_all_assignments(store, sow, command):
    shoot(store, 2025)
    sow(2025)
    assign(store, "cam-0", "0")
    command(
        "season", "start", "2026", "--since", "2026-05-01", "--latitude", 35, "--longitude", -79
    )
    sow(2026)
    assign(store, "cam-0", "1")
    assign(store, "cam-1", "0")
    add_idc_rating(store, "0", 2)
    assert order(store, "2025") == LINES
    before = trial_as_stored(store)

    said = command("season", "join").stderr
    assert "Its layout replaces the one that 2025 had" in said
    assert order(store) == LINES[::-1]
    command(*said.partition("To take it back: plotcam hub ")[2].split())

    assert trial_as_stored(store) == before
    assert order(store, "2025") == LINES


def test_an_assignment_made_while_seasons_were_joined_stays_in_force(store, command):
    shoot(store, 2025)
    shoot(store, 2026)
    command("season", "join")
    assign(store, "cam-0", "elsewhere", NOON)
    command("undo")
    assert [one.plot for one in assignments(store)] == ["elsewhere"]
    assert "elsewhere" in {row["plot"] for row in exported(store, "days")}


def test_a_start_is_undone_whole_or_not_at_all(store, sow, command):
    shoot(store, 2026)
    sow(2026)
    before = names(store), layout(store)
    command("season", "start", "main", "--since", "2026-08-01")
    id = assign(store, "cam-0", "0")
    with pytest.raises(PlotcamError, match="gained a layout or assignments"):
        command("undo")
    assert (names(store), order(store)) == (["main"], LINES)
    command("forget", "assignment", id)
    command("undo")
    assert (names(store), layout(store)) == before


def test_a_join_is_not_undone_into_a_season_that_starts_on_the_same_day(store, command):
    shoot(store, 2026)
    for words in (["start", "a", "--since", "2026-09-01"], ["join"]) * 2:
        command("season", *words)
    command("undo")
    with pytest.raises(PlotcamError, match="the seasons have changed"):
        command("undo", 2)


def test_an_exclusion_by_number_still_holds_when_a_join_brings_the_ids(store, command):
    shoot(store, 2026)
    log_event(store, EventKind.EXCLUDE, date(2026, 8, 10), plot="3")
    store_plots(start_season(store, "late", date(2026, 9, 1)), [Plot("north-3", number="3")])
    command("season", "join")
    assert {row["plot"] for row in exported(store, "days") if not row["usable"]} == {"north-3"}


def test_joined_seasons_stay_one_unless_their_layouts_differ(store, sow):
    shoot(store, 2025)
    shoot(store, 2026)
    for year in SOWN:
        sow(year, in_named_season(store, str(year)))
    with pytest.raises(PlotcamError, match="different layouts"):
        join_with_earlier(store)
    sow(2025)
    join_with_earlier(store)
    assert names(store) == ["2025"]
    assert {row["day"].year for row in exported(store, "days")} == {2025, 2026}


def test_assignments_exclusions_and_the_model_end_with_their_season(store):
    set_clock(store, 2025, 9, 1)
    record_status(store, status())
    for n in range(3):
        day = date(2025, 8, 10 + n)
        record_readings(store, day_of_readings(day=day, first_seq=100 * n + 1, model="old"))
    assign(store, "cam-1", None, datetime(2025, 8, 20, tzinfo=UTC))
    log_event(store, EventKind.EXCLUDE, datetime(2025, 8, 15, tzinfo=UTC), plot="p1")
    set_clock(store, 2026, 9, 1)
    record_readings(store, day_of_readings(2.0, first_seq=1000, model="new"))
    [day] = exported(store, "statgenhtp")
    assert (day["plotId"], day["midday_mean"], day["model"]) == ("p1", 2.0, "new")
    last_year = in_named_season(store, "2025")
    assert [len(rows(one)) for rows in (assignments, events) for one in (last_year, store)] == [
        1,
        0,
    ] * 2


def test_chlorosis_ratings_go_by_their_dates_or_stay_where_they_were_stored(store):
    add_idc_rating(store, "p1", 1, taken_at=NOON - timedelta(days=365))
    add_idc_rating(store, "p1", 2)
    add_idc_rating(store, "p1", 3, taken_at=NOON)
    by_season = [idc_ratings(in_named_season(store, name)) for name in names(store)]
    assert [[one.rating for one in ratings] for ratings in by_season] == [[1, 2], [3]]


@pytest.mark.parametrize(
    "stray",
    [
        {"simulated": True},
        {"quality": "dark"},
        {"field": "bench"},
        {"at": NOON + timedelta(days=9000)},
    ],
)
def test_a_stray_reading_starts_no_season(store, stray):
    record_readings(store, day_of_readings(day=date(2025, 8, 10)))
    record_readings(store, [reading(camera="stray", **stray)])
    assert names(store) == ["2025"]


def test_a_reading_in_winter_does_not_bridge_two_seasons(store):
    times = [NOON - timedelta(days=days) for days in (330, 290, 145, 0)]
    record_readings(store, [reading(seq, at) for seq, at in enumerate(times, 1)])
    assert names(store) == ["2025", "2026"]


def test_a_user_starts_a_second_season_in_one_year(store):
    record_readings(store, [reading(1, NOON - timedelta(days=90)), reading(2, NOON)])
    late = start_season(store, "late crop", date(2026, 7, 1))
    assert names(store) == ["2026", "late crop"]
    assert [row["seq"] for row in exported(late, "readings")] == [2]
    with pytest.raises(PlotcamError, match="already a season 'late crop'"):
        start_season(store, "Late crop", date(2026, 8, 1))
    assert len(names(store)) == 2


def test_the_commands_name_seasons(store, command, table):
    for year in SOWN:
        rows = "".join(f"{n},{line}\n" for n, line in enumerate(SOWN[year]))
        command("import", "plots", table(f"plot,genotype\n{rows}"), "--season", year)
    for year in SOWN:
        shoot(store, year)
    command("season", "rename", "dry year", "--season", "2025")
    listed = csv.DictReader(command("season", "list", "--format", "csv").stdout.splitlines())
    assert [(row["name"], row["plots"]) for row in listed] == [("dry year", "8"), ("2026", "8")]
    for options in (["--season", "dry year"], ["--until", "2025-12-31"], []):
        rows = csv.DictReader(command("export", "ranking", *options).stdout.splitlines())
        assert [row["genotype"] for row in rows] == LINES
    with pytest.raises(PlotcamError, match="no season '2024'; the hub has: dry year, 2026"):
        command("export", "ranking", "--season", "2024")


def test_a_released_hub_of_two_years_loses_nothing(tmp_path):
    folder = released_hub(tmp_path / "hub")
    with closing(sqlite3.connect(folder / "hub.sqlite")) as database, database:
        database.execute("UPDATE readings SET at = at - 365 * 86400 WHERE id % 2")
        [(plots, assigned)] = database.execute(
            "SELECT count(*), (SELECT count(*) FROM assignments) FROM plots"
        )
    with Store(folder) as store:
        assert names(store) == ["2025", "2026"]
        assert len(layout(store)) == len(layout(in_named_season(store, "2025"))) == plots
        assert len(assignments(store)) == assigned


def test_a_layouts_other_columns_and_checks_are_kept_and_updated(store):
    plot = Plot("1", "A", is_check=True, extras={"MG": "4", "Seed lot": "007"})
    store_plots(store, [plot, Plot("2", "B")])
    store_plots(store, [Plot("1", extras={"MG": "5"})])
    assert layout(store)[0] == replace(plot, extras={"MG": "5", "Seed lot": "007"})
    assert [(row["check"], row["MG"]) for row in exported(store, "plots")] == [
        (True, "5"),
        (None, None),
    ]


def test_a_folder_of_frames_may_be_named_for_a_plot_of_an_earlier_season(command, table, tmp_path):
    for year, plot in {2025: "old-plot", 2026: "new-plot"}.items():
        command("import", "plots", table(f"plot\n{plot}\n"), "--season", year)
    (folder := tmp_path / "old-plot").mkdir()
    (folder / "2025-08-10T12-00-00.jpg").write_bytes(encode_jpeg(canopy(0)))
    assert "1 scored" in command("import", "frames", folder, "--timezone", "UTC").stderr
