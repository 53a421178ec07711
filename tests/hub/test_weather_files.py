"""Weather from loggers' and services' files, as people really save them."""

import csv
import io

import pytest
from xlsxwriter import Workbook

from plotcam.core.errors import PlotcamError
from plotcam.hub.imports.batch import Terms
from plotcam.hub.imports.undo import undo_import
from plotcam.hub.imports.weather import import_weather
from plotcam.hub.trial.location import known_zone
from tests.support.trial import exported

DAVIS = {"air_c": "Temp Out:C", "rh_pct": "Out Hum:%", "wind_m_s": "Hi Speed:km/h"}
GCNET = {"air_c": "Asp_temp_L:degC", "rh_pct": "Humidity_L:%", "wind_m_s": "WindSpeed_S_L:m/s"}


@pytest.fixture
def take(store, table):
    def run(text, zone="UTC", **options):
        file = table(text) if isinstance(text, str) else text
        return import_weather(store, file, terms=Terms(timezone=zone), **options)

    return run


def column(store, name):
    return [row[name] for row in exported(store, "weather")]


def times(store):
    return [at.isoformat() for at in column(store, "time")]


@pytest.mark.parametrize(
    ("name", "zone", "overrides", "count", "time", "air_rh_wind"),
    [
        ("toa5/hong*", "Asia/Seoul", {}, 400, "2022-10-25T15:00:00+09:00", (10.7, 55.19, 0.791)),
        ("toa5/gcnet*", "UTC", GCNET, 400, "2022-05-16T12:30:00+00:00", (18.1, 42.9, 0)),
        ("hobo/hobolink*", None, {}, 400, "2020-06-23T19:40:00-04:00", (27.75, 68.9, 0)),
        ("hobo/*logger*", None, {}, 396, "2016-06-21T12:50:13-04:00", (26.256, 52.572, None)),
        ("hobo/*yymmdd*", None, {}, 400, "2021-04-08T23:00:00+02:00", (18.771, 43.792, None)),
        ("davis/*", "Europe/Madrid", DAVIS, 260, "2021-02-12T00:10:00+01:00", (8.2, 99, 0)),
        ("zentra/*", "UTC-3", {}, 400, "2020-11-03T17:00:00-03:00", (24.8, 37.7, 2.6)),
        ("mesonet/*", "US/Eastern", {}, 400, "2019-11-01T00:24:00+00:00", (18.89, 100, 13.38)),
        ("nasa*/*", "Europe/Madrid", {}, 400, "2023-04-01T00:00:00+00:00", (12.23, 67.08, None)),
        ("open_meteo/*", None, {}, 24, "2024-11-14T00:00:00+00:00", (3, 96, 1.86)),
    ],
    ids=lambda value: value if isinstance(value, str) and "*" in value else "",
)  # fmt: skip
def test_real_files(data, store, take, name, zone, overrides, count, time, air_rh_wind):
    [file] = (data / "weather").glob(name)
    take(file, zone, overrides=overrides)
    rows = exported(store, "weather")
    assert (len(rows), times(store)[0]) == (count, time)
    first = tuple(rows[0][name] for name in ("air_c", "rh_pct", "wind_m_s"))
    assert first == pytest.approx(air_rh_wind, abs=0.006)
    assert not take(file, zone, overrides=overrides).counts


@pytest.mark.parametrize("name", ["toa5/hong*", "hobo/*logger*", "mesonet/*", "open_meteo/*"])
@pytest.mark.parametrize("saved_as", ["semicolons", "utf-16 tabs", "workbook"])
def test_a_file_saved_again_changes_nothing(data, store, take, tmp_path, name, saved_as):
    [file] = (data / "weather").glob(name)
    rows = list(csv.reader(io.StringIO(file.read_text("utf-8-sig"))))[:80]
    take("\n".join(",".join(f'"{cell}"' for cell in row) for row in rows))
    copy = tmp_path / "copy"
    if saved_as == "workbook":
        with Workbook(copy, {"strings_to_numbers": True}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    elif saved_as == "semicolons":
        commas = ([c.replace(".", ",") if c[:1].isdigit() else c for c in row] for row in rows)
        copy.write_text("\r\n".join(map(";".join, commas)), "cp1252")
    else:
        copy.write_text("Our station\n\n" + "\n".join(map("\t".join, rows)), "utf-16")
    receipt = take(copy)
    assert (receipt.counts, receipt.problems) == ({}, [])


@pytest.mark.parametrize(
    "header",
    [
        "Timestamp,Air temp (°F),Humidity [%],Wind speed (mph),Rain (in)",
        "DATE TIME,TEMPERATURE_F,RH_PCT,WIND_MPH,PRECIP_IN",
        "time,AirT,RH,WS,Rain\n,Deg F,%,miles/hour,inches",
    ],
)
def test_units_are_converted(store, take, header):
    take(f"{header}\n2026-08-10 13:00,86,40,10,0.5\n")
    [row] = exported(store, "weather")
    found = [row[name] for name in ("air_c", "rh_pct", "vpd_kpa", "wind_m_s", "rain_mm")]
    assert found == pytest.approx([30, 40, 2.546, 4.470, 12.7], abs=0.001)


def test_other_temperatures_and_running_totals_are_not_taken(store, take):
    header = "time,Soil temp (C),PTemp_C,Max temp (C),Dew point (C),Temp (C),Rain cum (mm)"
    take(f"{header}\n2026-08-10 13:00,22,41,33,15,30,250\n")
    [row] = exported(store, "weather")
    assert (row["air_c"], round(row["rh_pct"]), row["rain_mm"]) == (30, 40, None)


def test_totals_and_rates_are_converted_by_their_period(store, take):
    take("time,Solar (MJ/m2),Rain (mm/h)\n2026-08-10 13:00,1.44,6\n2026-08-10 13:30,0.9,2\n")
    assert (column(store, "solar_w_m2"), column(store, "rain_mm")) == ([800, 500], [3, 1])


def test_the_export_imports_again_as_it_is(data, store, take, command):
    take(next((data / "weather").glob("zentra/*")), "UTC-3")
    before, text = exported(store, "weather"), command("export", "weather").stdout
    undo_import(store)
    assert column(store, "time") == []
    take(text, None)
    assert exported(store, "weather") == before


@pytest.mark.parametrize(
    ("text", "zone", "message"),
    [
        ("time,temp\n2026-08-10 13:00,30\n", "UTC", "no unit for temp.*air_c=temp:UNIT"),
        ("time,temp (deg)\n2026-08-10 13:00,30\n", "UTC", "no unit for temp"),
        ("time,air_c\n2026-08-10 13:00,30\n", None, "give --timezone"),
        ("time,air_c\n2026-08-10 13:00,30\n", "Mars", "not a time zone"),
        ("time,air_c\n01/02/2026 13:00,30\n", "UTC", "dmy or mdy: give --date-order"),
        ("date,rain_mm\n01/02/2026,3\n01/03/2026,0\n", "UTC", "give --date-order"),
        ("time,air_c\n2026-03-08 02:30,3\n", "America/New_York", "fixed offset.*UTC-0500"),
        ("time,air_c\n2026-08-10 13:00,3O\n", "UTC", "line 2: air_c '3O' is not a number"),
        ("time,solar (W/m2)\n2026-08-10 13:00,\"1,024\"\n", "UTC", "could be 1024 or 1.024"),
        ("time,air_c\n2026-08-10 13:00,-999\n", "UTC", "no usable value"),
        ("plot,genotype\n1,A\n", "UTC", "no column holds the time"),
        ("station,valid,tmpf\nA,2026-08-10 13:00,80\nB,2026-08-10 13:00,80\n", "UTC", "mixes"),
        ("", "UTC", "empty"),
    ],
    ids=lambda value: str(value)[:24],
)  # fmt: skip
def test_nothing_is_guessed(store, take, text, zone, message):
    with pytest.raises(PlotcamError, match=message):
        take(text, zone)
    assert column(store, "time") == []


def test_the_command_takes_columns_a_date_order_and_a_zone_that_is_not_the_fields(
    store, command, table
):
    file = table("When;X;Wind\n01/02/26 13:00;86;4\n")
    options = ["--column", "time=When", "--column", "air_c=X:degF", "--date-order", "dmy"]
    done = command("import", "weather", file, "--timezone", "UTC", *options)
    assert (times(store), column(store, "air_c")) == (["2026-02-01T13:00:00+00:00"], [30])
    assert "Wind, for want of a unit" in done.stderr
    assert known_zone(store) is None


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_the_hour_that_autumn_repeats_is_kept_twice(store, take, step):
    rows = [f"2026-11-01 0{hour}:00,{air}" for air, hour in enumerate([0, 1, 1, 2])]
    take("\n".join(["time,air_c", *rows[::step]]), "America/New_York")
    assert column(store, "air_c") == [0, 1, 2, 3]
    assert [time[-6:] for time in times(store)] == ["-04:00", "-04:00", "-05:00", "-05:00"]


def test_impossible_values_are_dropped_and_counted(store, take):
    rows = "2026-08-10 23:00,-143,40", "2026-08-10 24:00,NAN,140", "2026-08-11 01:00,20,M"
    receipt = take("\n".join(["time,air_c,rh_pct", *rows, "Mean,20,40"]))
    assert (column(store, "air_c"), column(store, "rh_pct")) == ([None, 20], [40, None])
    assert receipt.problems == [
        "1 row with no time: line 5",
        "1 impossible value of air_c, such as -143 on line 2",
        "1 impossible value of rh_pct, such as 140 on line 3",
    ]


def test_overlapping_files_fill_each_other_and_count_no_shower_twice(store, take):
    quarters = (f"2026-08-10 12:{minute},30,1" for minute in (15, 30, 45))
    take("\n".join(["time,air_c,rain_mm", *quarters, "2026-08-10 13:00,30,1"]))
    take("time,rh_pct,rain_mm\n2026-08-10T09:00-04:00,40,4.5\n2026-08-10T10:00-04:00,40,0\n")
    assert column(store, "rain_mm") == [None, None, None, 4.5, 0]
    assert column(store, "vpd_kpa")[3] == pytest.approx(2.546, abs=0.001)
    undo_import(store)
    assert column(store, "rain_mm") == [1, 1, 1, 1]


def test_asos_rain_is_counted_once_however_many_reports_an_hour_has(store, take):
    totals = {"04:51": "T", "05:20": 0.1, "05:40": 0.3, "05:51": 0.4, "06:10": 0.1, "06:51": 0.1}
    rows = (f"RDU,2026-08-10 {clock},{total}" for clock, total in totals.items())
    take("\n".join(["station,valid,p01i", *rows]))
    assert column(store, "rain_mm") == [0, 2.54, 5.08, 2.54, 2.54, 0]


def test_a_second_table_in_the_file_is_not_read_under_the_first_ones_header(store, take):
    hourly = "time,temperature_2m (°C),rain (mm)\n2026-08-10T00:00,20,0\n"
    receipt = take(f"{hourly}\ntime,temperature_2m_max (°C),rain_sum (mm)\n2026-08-10,33,9\n")
    assert column(store, "air_c") == [20]
    assert receipt.problems == ["another table, from line 4 on"]


def test_a_heading_that_names_standard_time_keeps_it_in_summer(store, take):
    take("Date-Time (EST),Temp (°C),RH (%)\n08/13/2026 12:00,#DIV/0!,40%\n", "America/New_York")
    assert (times(store), column(store, "rh_pct")) == (["2026-08-13T12:00:00-05:00"], [40])
