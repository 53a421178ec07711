from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import NameFacts, NamePattern, parse_name

NEW_YORK = ZoneInfo("America/New_York")
CLOCK = r"(?P<hour>..)(?P<minute>..)"

times = st.datetimes(datetime(1990, 1, 1), datetime(2099, 1, 1)).map(  # noqa: DTZ001
    lambda time: time.replace(microsecond=0)
)
zones = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
plots = st.from_regex(r"[a-z0-9é=][a-z0-9é_. -]{0,10}[a-z0-9]", fullmatch=True)
suffixes = st.sampled_from([".jpg", ".JPG", ".jpeg", ".cr2", " (1).jpg", ""])


@pytest.mark.parametrize(
    ("name", "plot", "time"),
    [
        ("images/04_07_2020_14_15_38.jpg", None, "2020-07-04T14:15:38-04:00"),
        ("3-106_12_08_2019_06_30_40.jpg", "3-106", "2019-08-12T06:30:40-04:00"),
        ("2019-08-12-06:30:40.jpg", None, "2019-08-12T06:30:40-04:00"),
        ("dukehw_2015_01_15_120109.jpg", "dukehw", "2015-01-15T12:01:09-05:00"),
        ("dukehw_2015_07_15_120110.jpg", "dukehw", "2015-07-15T13:01:10-04:00"),
        ("P101_idc_2026-06-20 10_15_03.120-05_00.jpg", "P101", "2026-06-20T11:15:03.120000-04:00"),
        ("A_1_idc_2_2026-06-20 10_15_03.000Z.jpg", "A_1", "2026-06-20T06:15:03-04:00"),
    ],
)
def test_each_tools_names(name, plot, time):
    facts = parse_name(name)
    assert (facts.plot, facts.in_zone(NEW_YORK).isoformat()) == (plot, time)


@pytest.mark.parametrize(
    "name", ["IMG_0042.jpg", "31_02_2020_14_15_38.jpg", "07_24_2020_14_15_38.jpg", ".jpg", ""]
)
def test_other_names_and_impossible_dates_say_nothing(name):
    assert parse_name(name) == NameFacts()
    assert parse_name(name).in_zone(NEW_YORK) is None


@given(st.none() | plots, times, suffixes)
def test_day_first_names(plot, time, suffix):
    name = f"{plot}_" * bool(plot) + f"{time:%d_%m_%Y_%H_%M_%S}{suffix}"
    assert parse_name(name) == NameFacts(plot, time)


@given(times, st.sampled_from([":", "_", "-", "", "\uf03a"]), suffixes)
def test_ibm_names_however_their_colons_were_replaced(time, colon, suffix):
    name = f"{time:%Y-%m-%d-%H:%M:%S}".replace(":", colon) + suffix
    assert parse_name(name) == NameFacts(None, time)


@given(plots, times, st.booleans(), suffixes)
def test_phenocam_names(site, time, infrared, suffix):
    name = f"{site}{'_IR' * infrared}_{time:%Y_%m_%d_%H%M%S}{suffix}"
    assert parse_name(name) == NameFacts(site, time, standard_time=True, infrared=infrared)


@given(plots, st.sampled_from(["IDC", "IDC_Photo", "IDC_Photo_3"]), times, zones, suffixes)
def test_field_book_names_match_the_longest_known_plot(plot, trait, time, zone, suffix):
    time = time.replace(tzinfo=zone, microsecond=120_000)
    stamp = time.isoformat(" ", "milliseconds").replace(":", "_")
    facts = parse_name(f"{plot}_{trait}_{stamp}{suffix}", {plot, plot.split("_")[0], plot[:-1]})
    assert (facts.plot, facts.taken_at.isoformat()) == (plot, time.isoformat())


def test_a_known_plot_may_be_the_whole_name():
    assert parse_name("007.jpg", {"7", "007"}) == NameFacts("007")


@pytest.mark.parametrize(
    ("name", "plot"),
    [
        *((f"102{rest}.jpg", "102") for rest in ("-p", " a", "-2", "_b", "a", "(2)", ".left")),
        ("5-27-p.jpg", "5-27"),
        ("1020.jpg", None),
        ("102.0.0.5_01_20260813130000250.jpg", None),
        ("102fa85.jpg", None),
        ("2026-06-20 walk.jpg", None),
        ("5-28_idc_2026-06-20 10_15_03.jpg", "5-28"),
    ],
)
def test_a_name_belongs_to_the_known_plot_that_it_starts_with(name, plot):
    assert parse_name(name, {"102", "5", "5-27", "2026"}).plot == plot


@given(st.text() | st.text("0123456789_-: .+Z", max_size=40))
def test_no_name_raises(name):
    assert parse_name(name).plot != ""


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("10.0.0.5_01_20260813130000250_TIMING.jpg", "13:00:00"),
        ("polecam_01_20260813131500.jpg", "13:15:00"),
        ("IMG_20260813_131500.jpg", "13:15:00"),
        ("20260813-131500-0001.jpg", "13:15:00"),
        ("cam_202608131315.jpg", "13:15:00"),
        ("20260813T171500Z.jpg", "13:15:00"),
        ("cam-20260813T121500-0500.jpg", "13:15:00"),
        ("2026-08-13T19-15-00+02-00_left.jpg", "13:15:00"),
        ("2026_08_13_13_15_07.jpg", "13:15:07"),
        ("cam 2026-08-13_13h15m07s.jpg", "13:15:07"),
        ("2026-08-13_13-15.jpg", "13:15:00"),
        ("Image 2026-08-13 at 1.15.07 PM.jpg", "13:15:07"),
    ],
)
def test_a_time_with_its_year_first_is_found_anywhere_and_names_no_plot(name, time):
    facts = parse_name(name)
    assert (facts.plot, facts.in_zone(NEW_YORK).isoformat()) == (None, f"2026-08-13T{time}-04:00")


@pytest.mark.parametrize("name", ["IMG_20260813_0001.jpg", "20260813.jpg", "920260813131500.jpg"])
def test_a_date_with_a_counter_is_no_time(name):
    assert parse_name(name).taken_at is None


@pytest.mark.parametrize(("written", "hour"), [("02", 14), ("10", 10), ("12", 12), ("07", None)])
def test_field_book_5s_clock_is_read_by_daylight_if_that_settles_it(written, hour):
    facts = parse_name(f"T1_101_canopy_1_2026-08-13-{written}-10-05.jpg")
    assert (facts.plot, facts.taken_at and facts.taken_at.hour) == ("T1_101", hour)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("A7@260813.1315.jpg", r"(?P<plot>.+)@(?P<year>..)(?P<month>..)(?P<day>..)." + CLOCK),
        ("20260813_1315 A7.jpg", r"(?P<date>\d+)_(?P<time>\d+) (?P<plot>\w+)"),
        ("A7 13-08-2026 13.15.jpg", r"(?P<plot>\w+) (?P<date>\S+) (?P<time>\d+\.\d+)"),
        ("A7 13Aug2026 131500.jpg", r"(?P<plot>\w+) (?P<date>\S+) (?P<time>\d+)"),
        ("plot A7/IMG_20260813_131500.jpg", r"plot (?P<plot>\w+)/"),
    ],
)
def test_a_users_pattern(name, pattern):
    facts = parse_name(name, pattern=NamePattern(pattern))
    assert (facts.plot, facts.taken_at.isoformat()) == ("A7", "2026-08-13T13:15:00")


def test_what_a_pattern_cannot_read_is_said():
    pattern = NamePattern(r"(?P<date>\S+) (?P<time>\d+)")
    assert "does not match" in parse_name("x.jpg", pattern=pattern).fault
    assert "day first or month first" in parse_name("01-02-2026 1315.jpg", pattern=pattern).fault
    for bad, cause in [
        ("(", "not a regular"),
        ("(?P<pot>.)", "name its"),
        ("(?P<day>.)", "all of"),
    ]:
        with pytest.raises(PlotcamError, match=cause):
            NamePattern(bad)
