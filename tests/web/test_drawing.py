import re
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plotcam.hub.db.plots import Plot
from plotcam.hub.web.charts import WILT_AXIS, Chart, Point, day_axis, hour_axis, number_axis
from plotcam.hub.web.colours import style_sheet, wilt_class
from plotcam.hub.web.fieldmap import Grid, Tiles, arrange
from plotcam.wilt.maps import WILT_COLOURS

CHART = Chart(number_axis(0, 10), WILT_AXIS)


def ids(section):
    if isinstance(section, Tiles):
        return [plot.id for plot in section.plots]
    return [place.plot.id for row in section.rows.values() for place in row]


def test_a_curve_breaks_at_a_gap_and_keeps_a_lone_point():
    points = [Point(0, 0), Point(1, 4), Point(2, None), Point(3, 2)]
    assert CHART.line(points) == "M0,100 10,0h0M30,50h0"


def test_a_band_runs_out_along_the_highs_and_back_along_the_lows():
    points = [Point(0, 1, 0, 2), Point(5, 2, 1, 3), Point(6, 2)]
    assert CHART.band(points) == "M0,50 50,25 50,75 0,100Z"


@given(st.floats(-50, 50), st.floats(0, 50))
def test_an_axis_holds_its_values_with_a_few_distinct_ticks(low, span):
    axis = number_axis(low, low + span)
    assert axis.low - 1e-9 <= low <= low + span <= axis.high + 1e-9
    assert 2 <= len(axis.ticks) <= 8


def test_time_axes_cover_a_polar_day_and_a_season_of_one_day():
    assert [tick.label for tick in hour_axis([0, 23.75]).ticks][::2] == ["00:00", "12:00", "24:00"]
    day = date(2026, 8, 13)
    assert day_axis(day, day).share_pct(day.toordinal()) == 50
    assert [tick.label for tick in day_axis(day, day).ticks] == ["13 Aug"]


@pytest.mark.parametrize("rating", range(5))
def test_pages_use_the_heat_maps_colours(rating):
    [colour] = re.findall(rf"\.{wilt_class(rating)} {{ --colour: #(\w+)", style_sheet())
    assert tuple(bytes.fromhex(colour)) == pytest.approx(WILT_COLOURS[rating], abs=1)


def test_a_ragged_field_keeps_its_gaps():
    places = {"a": (1, 101), "b": (1, 103), "c": (2, 102), "d": (2, 103)}
    [grid] = arrange([Plot(id, row=row, column=column) for id, (row, column) in places.items()])
    assert grid.columns == [101, 102, 103]
    assert [[place.gap for place in row] for row in grid.rows.values()] == [[0, 1], [1, 0]]


def test_reps_that_number_their_rows_afresh_get_a_grid_each():
    plots = [Plot(f"{rep}{c}", rep=rep, row=1, column=c) for rep in "12" for c in (1, 2)]
    sections = arrange([*plots, Plot("border")])
    assert [(type(section), section.title, ids(section)) for section in sections] == [
        (Grid, "Rep 1", ["11", "12"]),
        (Grid, "Rep 2", ["21", "22"]),
        (Tiles, "No row or column", ["border"]),
    ]


def test_a_long_field_wraps_into_even_strips():
    strips = arrange([Plot(f"{r}/{c}", row=r, column=c) for r in (1, 2) for c in range(1, 61)])
    assert [(strip.columns[0], len(ids(strip))) for strip in strips] == [
        (1, 40),
        (21, 40),
        (41, 40),
    ]


def test_places_that_would_be_all_gaps_become_tiles():
    [section] = arrange([Plot(str(n), row=n, column=n) for n in range(50)])
    assert isinstance(section, Tiles)


@given(st.lists(st.tuples(*[st.none() | st.integers(0, 3)] * 3), max_size=30))
def test_every_plot_is_on_the_map_exactly_once(facts):
    plots = [
        Plot(str(index), block=str(block), row=row, column=column)
        for index, (block, row, column) in enumerate(facts)
    ]
    shown = [id for section in arrange(plots) for id in ids(section)]
    assert sorted(shown) == sorted(plot.id for plot in plots)
