"""Ratings on people's own scales, and tables of them that are imported on top of each other."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.store import Store
from plotcam.hub.imports.idc import import_idc_ratings
from plotcam.hub.imports.plots import import_layout
from plotcam.hub.rating.review import review
from plotcam.hub.trial.location import set_timezone
from tests.support.released import released_hub
from tests.support.trial import DAY, day_of_readings, exported, status

AT = "--at", "2026-08-10 13:15"


@pytest.fixture
def field(store):
    record_status(store, status())
    for plot in ("p1", "p2", "p3"):
        for n in range(2):
            day = DAY + timedelta(days=n)
            record_readings(store, day_of_readings(1.5, day, 100 * n + 1, camera=plot, plot=plot))


def listed(store, what, *columns):
    rows = exported(store, what)
    return sorted(" ".join(str(row[column]) for column in columns) for row in rows)


def visit(values, header="plot,idc", after=""):
    return "\n".join([header, *(f"p{n},{value}{after}" for n, value in enumerate(values, 1))])


@pytest.mark.usefixtures("field")
@pytest.mark.parametrize(
    ("header", "values", "options", "ratings"),
    [
        ("Wilting (1-5)", "1 2.5 4", (), [0, 1.5, 3]),
        ("wilt", "0 3 5", ("--scale", "0-5"), [0, 3, 4]),
        ("wilt", "1 4 9", ("--scale", "1-9"), [0, 1.5, 4]),
        ("wilt", "9 5 1", ("--scale", "9-1"), [0, 2, 4]),
        ("Wilt (5=none; 1=dead)", "5 4 1", (), [0, 1, 4]),
        ("Wilt (5-1)", "5 4 1", (), [0, 1, 4]),
        ("Wilt 5-1", "5 4 1", ("--scale", "5-1"), [0, 1, 4]),
        ("wilt %", "0 35 100", (), [0, 1.4, 4]),
        ("wilt %", "0.5% 35% 100%", (), [0.02, 1.4, 4]),
        ("wilt %", "0 0.35 1", ("--scale", "0-1"), [0, 1.4, 4]),
        ("wilt", "0 0.5 4", (), [0, 0.5, 4]),
    ],
)
def test_wilt_is_converted_and_kept_as_written(
    store, command, table, header, values, options, ratings
):
    command("import", "ratings", table(visit(values.split(), f"plot,{header}")), *AT, *options)
    rows = exported(store, "ratings")
    assert [(row["rating"], row["as_written"]) for row in rows] == [
        *zip(ratings, values.split(), strict=True)
    ]
    assert review(store).overall


@pytest.mark.usefixtures("field")
def test_a_value_off_the_stated_scale_is_refused(command, table):
    with pytest.raises(PlotcamError, match="line 2: the rating 0 is not on the scale 1-5"):
        command("import", "ratings", table("plot,wilt 1-5\np1,0\n"), *AT)


@pytest.mark.usefixtures("field")
def test_percentages_that_a_workbook_holds_as_fractions_are_refused(command, table):
    with pytest.raises(PlotcamError, match=r"line 2: the rating 0\.35 may mean 35 %"):
        command("import", "ratings", table("plot,wilt %\np1,0.35\n"), *AT)


@pytest.mark.usefixtures("field")
def test_a_serial_date_beside_a_time_is_read_and_an_unrated_row_is_named(store, command, table):
    text = "plot,date,time,wilt\np1,46244,13:15,2\np2,46244,13:15,NA\n"
    assert "No rating in 1 row: line 3." in command("import", "ratings", table(text)).stderr
    assert listed(store, "ratings", "rated_at") == ["2026-08-10 13:15:00-04:00"]


@pytest.mark.parametrize("header", ["idc", "IDC by eye"])
def test_ratings_added_to_the_commands_table_are_not_the_models(store, command, table, header):
    text = f"plot,file,rating,model,score,anchor,{header}\np1,a.jpg,2,idc-1,2.2,walk,4\n"
    command("import", "idc", table(text), "--trait", header)
    assert listed(store, "idc", "rating", "model", "score", "anchor") == ["4.0 None None None"]


def test_a_corrected_rating_is_not_overruled_by_its_old_score(command, table):
    with pytest.raises(PlotcamError, match=r"line 2: the score 2\.2 does not round to"):
        command("import", "idc", table("plot,file,rating,model,score\np1,a.jpg,4,idc-1,2.2\n"))


def test_a_reversed_idc_legend_is_converted(store, command, table):
    receipt = command("import", "idc", table(visit("19", 'plot,"IDC (1=dead, 9=green)"'))).stderr
    assert "9-1, converted" in receipt
    assert listed(store, "idc", "as_written", "rating") == ["1 5.0", "9 1.0"]


def test_an_unclear_legend_needs_a_scale(store, command, table):
    file = table(visit("19", 'plot,"IDC (1=low, 9=high)"'))
    with pytest.raises(PlotcamError, match="cannot tell from the legend"):
        command("import", "idc", file)
    command("import", "idc", file, "--scale", "9-1")
    assert listed(store, "idc", "as_written", "rating") == ["1 5.0", "9 1.0"]


def test_idc_tables_of_one_season_share_a_scale(store, command, table):
    june, july = table(visit("19"), "june.csv"), table(visit("73"), "july.csv")
    assert "kept as written" in command("import", "idc", june).stderr
    with pytest.raises(PlotcamError, match="again with --scale first"):
        command("import", "idc", july, "--scale", "1-9")
    command("import", "idc", june, "--scale", "1-9")
    assert "as this season's other" in command("import", "idc", july).stderr
    assert listed(store, "idc", "as_written", "rating") == ["1 1.0", "3 2.0", "7 4.0", "9 5.0"]


@pytest.mark.parametrize(
    ("june", "june_scale", "july", "july_scale"),
    [
        ("19", None, "25", None),
        ("25", None, "19", None),
        ("19", None, "25", "1-5"),
        ("25", None, "24", "1-9"),
        ("25", None, "24", "5-1"),
        ("19", "1-9", "25", None),
        ("19", "0-100", "28", None),
    ],
)
def test_idc_tables_that_may_be_on_two_scales_are_not_pooled(
    store, command, table, june, june_scale, july, july_scale
):
    def given(scale):
        return ("--scale", scale) if scale else ()

    command("import", "idc", table(visit(june), "june.csv"), *given(june_scale))
    with pytest.raises(PlotcamError, match=r"(?s)no scale.*--scale"):
        command("import", "idc", table(visit(july), "july.csv"), *given(july_scale))
    assert len(exported(store, "idc")) == 2


def test_tables_that_were_kept_as_written_can_be_converted_one_by_one(store, command, table):
    files = table(visit("19"), "june.csv"), table(visit("73"), "july.csv")
    for options in ((), ("--scale", "1-9")):
        for file in files:
            command("import", "idc", file, *options)
    assert listed(store, "idc", "as_written", "rating") == ["1 1.0", "3 2.0", "7 4.0", "9 5.0"]


def test_a_mild_visit_keeps_its_scale_when_it_is_imported_again(store, command, table):
    command("import", "idc", file := table(visit("13")), "--scale", "1-9")
    command("import", "idc", file)
    assert listed(store, "idc", "rating") == ["1.0", "2.0"]


def test_columns_that_are_named_for_dates_are_two_visits(store, command, table):
    path = table("plot,IDC 7-1,IDC 8-1\n1,2,2\n2,4,5\n")
    for trait in ("IDC 7-1", "IDC 8-1"):
        command("import", "idc", path, "--trait", trait, "--scale", "1-5")
    assert listed(store, "idc", "plot", "rating") == ["1 2.0", "1 2.0", "2 4.0", "2 5.0"]


@pytest.mark.usefixtures("field")
def test_wilt_that_fits_the_seasons_other_scale_must_state_its_own(store, command, table):
    later = "--at", "2026-08-11 13:15"
    command("import", "ratings", table(visit("135", "plot,wilt")), *AT, "--scale", "1-5")
    with pytest.raises(PlotcamError, match="could be on 0-4, or on 1-5 as import 1"):
        command("import", "ratings", table(visit("124", "plot,wilt"), "next.csv"), *later)
    command("import", "ratings", table(visit("024", "plot,wilt"), "next.csv"), *later)
    assert len(exported(store, "ratings")) == 6


@pytest.mark.usefixtures("field")
def test_breedbase_cells_hold_their_times(store, command, table):
    cells = '"0,2026-08-10 13:02:00-0400|2,2026-08-11 09:00:00-0400"'
    command("import", "ratings", table(f"observationunit_name,wilting|X:1\np1,{cells}\np2,\n"))
    assert listed(store, "ratings", "rating", "rated_at") == [
        "0 2026-08-10 13:02:00-04:00",
        "2 2026-08-11 09:00:00-04:00",
    ]


def test_a_second_column_stands_beside_the_first(store, command, table):
    path = table("plot,IDC_June20,IDC_July05\n1,2,2\n2,4,5\n")
    for trait in ("IDC_June20", "IDC_July05", "IDC_June20"):
        command("import", "idc", path, "--trait", trait)
    assert listed(store, "idc", "plot", "as_written") == ["1 2", "1 2", "2 4", "2 5"]


def test_files_of_one_name_in_two_folders_are_two_visits(store, table, tmp_path):
    for month, values in {"june": "24", "july": "24"}.items():
        (tmp_path / month).mkdir()
        import_idc_ratings(store, table(visit(values), f"{month}/idc.csv"))
    assert len(exported(store, "idc")) == 4


@pytest.mark.usefixtures("field")
@pytest.mark.parametrize("second_name", ["table.csv", "next.csv"])
def test_a_second_day_with_the_same_cells_is_added(store, command, table, second_name):
    text = visit("123", "plot,wilt")
    command("import", "ratings", table(text), *AT)
    command("import", "ratings", table(text, second_name), "--at", "2026-08-11 13:15")
    assert len(exported(store, "ratings")) == 6


@pytest.mark.usefixtures("field")
def test_a_wrong_day_is_mended_when_asked(store, command, table):
    command("import", "ratings", path := table(visit("1", "plot,wilt")), *AT)
    command("import", "ratings", path, "--at", "2026-08-11 13:15", "--replace")
    assert listed(store, "ratings", "at") == ["2026-08-11 13:15:00-04:00"]


@pytest.mark.usefixtures("field")
@pytest.mark.parametrize("kind", ["ratings", "idc"])
@pytest.mark.parametrize(
    "slip",
    [
        "p3,2026-08-10 13:00,1,Ana",
        "p2,2026-08-10 13:00,3,Ana",
        "p3,2026-08-11 13:00,3,Ana",
        "p3,2026-08-10 15:00,3,Ana",
        "p3,2026-08-10 13:00,3,Anna",
        "p1,2026-08-10 15:00,4,Bo",
    ],
)
def test_a_mended_slip_leaves_no_wrong_rating(store, command, table, kind, slip):
    good = "plot,time,rating,rater\np1,2026-08-10 13:00,1,Ana\np2,2026-08-10 13:00,2,Ana\n"
    command("import", kind, table(good + slip))
    command("import", kind, table(f"{good}p3,2026-08-10 13:00,3,Ana"))
    when = "taken_at" if kind == "idc" else "at"
    assert listed(store, kind, "plot", "as_written", "rater", when) == [
        f"p{n} {n} Ana 2026-08-10 13:00:00-04:00" for n in (1, 2, 3)
    ]


def test_a_later_export_extends_the_earlier_and_a_rolling_one_erases_nothing(store, table):
    def days(*numbers):
        rows = (f"p{p},2026-06-{d:02},{(p + d) % 5 + 1}\n" for d in numbers for p in range(4))
        return "plot,date,idc\n" + "".join(rows)

    import_idc_ratings(store, table(days(1), "first.csv"))
    assert import_idc_ratings(store, table(days(1, 6))).counts == {"added": {"IDC rating": 4}}
    assert import_idc_ratings(store, table(days(6, 11))).counts == {"added": {"IDC rating": 4}}


def test_two_raters_on_one_day_both_count(store, table):
    for name, values in {"ana.csv": "1234", "bo.csv": "1345"}.items():
        receipt = import_idc_ratings(store, table(visit(values), name), at="2026-06-20")
    assert (len(exported(store, "idc")), receipt.notes[0][:10]) == (8, "Both count")


@pytest.mark.parametrize(("option", "count"), [("--replace", 4), ("--add", 8)])
def test_a_table_that_could_be_either_is_refused_until_told(store, command, table, option, count):
    command("import", "idc", table(visit("1234")))
    with pytest.raises(
        PlotcamError, match="1 of these 4 ratings are the same as those of import 1"
    ):
        command("import", "idc", path := table(visit("1345")))
    command("import", "idc", path, option)
    command("import", "idc", path)
    assert len(exported(store, "idc")) == count


def test_restarting_numbers_are_told_apart_by_the_site(store, table):
    import_layout(store, table("site,plot\nNorth,1\nNorth,2\nSouth,1\nSouth,2\n"))
    import_idc_ratings(store, table("Location,Plot,IDC\nsouth,1,2\nNorth,1,3\nEast,1,4\n"))
    assert listed(store, "idc", "plot", "as_written") == ["East_1 4", "North_1 3", "South_1 2"]
    with pytest.raises(PlotcamError, match="line 2: plot 1 could be North_1, South_1"):
        import_idc_ratings(store, table("plot,idc\n1,2\n"))


def test_an_idc_date_is_the_same_in_any_zone(store, table):
    path = table("plot,date,idc\np1,20 June 2026,3\n")
    for zone in (None, "America/Chicago", "Australia/Sydney"):
        if zone:
            set_timezone(store, zone)
        import_idc_ratings(store, path)
        assert [row["taken_at"].isoformat()[:16] for row in exported(store, "idc")] == [
            "2026-06-20T00:00"
        ]


def test_a_date_keeps_its_day_when_the_first_camera_tells_the_zone(store, table):
    import_idc_ratings(store, table("plot,date,idc\np1,2026-06-20,3\n"))
    record_status(store, status())
    record_readings(store, day_of_readings())
    assert listed(store, "idc", "taken_at") == ["2026-06-20 00:00:00-04:00"]


def test_what_the_release_read_as_utc_becomes_a_date_and_does_not_double(tmp_path, table):
    hub = released_hub(tmp_path / "released")
    with closing(sqlite3.connect(hub / "hub.sqlite")) as database, database:
        database.execute("UPDATE idc_ratings SET taken_at = unixepoch('2026-06-20') WHERE id = 1")
    with Store(hub) as store:
        before = listed(store, "idc", "plot", "rating", "taken_at")
        import_idc_ratings(store, table("plot,date,idc\nU11,2026-06-20,2.5\n", "other.csv"))
        assert listed(store, "idc", "plot", "rating", "taken_at") == before
    assert "U11 2.5 2026-06-20 00:00:00-04:00" in before


@pytest.mark.usefixtures("field")
def test_correcting_the_zone_keeps_what_people_typed(store, command, table):
    set_timezone(store, "America/Chicago")
    command("import", "ratings", table("plot,wilt\np1,2\n"), *AT)
    command("log", "exclude", "2026-08-11", "--plot", "p2")
    command("log", "rain", "2026-08-11T08:00-05:00")
    command("assign", "p3", "p9", "--since", "2026-08-11 12:00", "--new")
    set_timezone(store, "America/New_York")
    assert listed(store, "ratings", "at") == ["2026-08-10 13:15:00-04:00"]
    assert listed(store, "assignments", "since") == ["2026-08-11 12:00:00-04:00"]
    assert listed(store, "events", "start", "end") == [
        "2026-08-11 00:00:00-04:00 2026-08-12 00:00:00-04:00",
        "2026-08-11 09:00:00-04:00 None",
    ]


def test_the_hubs_own_export_is_not_converted_twice(store, command, table):
    command(
        "import",
        "idc",
        table(visit("19", "plot,yellowing")),
        "--trait",
        "yellowing",
        "--scale",
        "1-9",
        *AT,
    )
    command("import", "idc", table(command("export", "idc").stdout, "ours.csv"), "--add")
    assert listed(store, "idc", "rating") == ["1.0", "1.0", "5.0", "5.0"]
