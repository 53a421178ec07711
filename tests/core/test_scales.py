import pytest

from plotcam.core.errors import PlotcamError
from plotcam.core.scales import OUR_IDC, OUR_WILT, RaterScale


@pytest.mark.parametrize(
    ("scale", "written", "wilt", "idc"),
    [
        ("1-5", 2.5, 1.5, 2.5),
        ("1-9", 8, 3.5, 4.5),
        ("0-100", 30, 1.2, 2.2),
        ("0-5", 3, 3, 3.4),
        ("0-5", 5, 4, 5),
        ("9 to 1", 9, 0, 1),
    ],
)
def test_conversions(scale, written, wilt, idc):
    scale = RaterScale.parse(scale)
    assert (scale.converted(written, OUR_WILT), scale.converted(written, OUR_IDC)) == (wilt, idc)


@pytest.mark.parametrize(
    ("header", "scale"),
    [
        ("Wilting (1-5)", (1, 5)),
        ("Wilting (1=none, 5=dead)", (1, 5)),
        ("IDC 1 = green; 5 = yellow; 9 = dead", (1, 9)),
        ("IDC (1=dead, 9=green)", (9, 1)),
        ("Wilt (5=none, 1=dead)", (5, 1)),
        ("Wilt (5=dead, 1=none)", (1, 5)),
        ("Wilt (1=wilted, 5=not wilted)", (5, 1)),
        ("Wilt (0=no wilting, 5=dead, 9=missing)", (0, 5)),
        ("IDC 1-9 (9=best)", (9, 1)),
        ("IDC 1-9, higher is better", (9, 1)),
        ("IDC (dead=1, green=9)", (9, 1)),
        ("Wilt none=5, dead=1", (5, 1)),
        ("IDC 1 (dead) to 9 (green)", (9, 1)),
        ("wilt % (100=healthy)", (100, 0)),
        ("IDC 1-5 green leaves", (1, 5)),
        ("wilt (0=none)", None),
        ("wilt day 3: noon", None),
        ("Idc (1 9)", (1, 9)),
        ("idc_1to9", (1, 9)),
        ("wilt_0_100", (0, 100)),
        ("Wilt.1.5.", (1, 5)),
        ("Canopy wilt 0\N{EN DASH}5|CO_336:0000561", (0, 5)),
        ("wilt (%)", (0, 100)),
        ("IDC (9-1)", (9, 1)),
        ("Wilt [5\N{EN DASH}1]", (5, 1)),
        ("idc_9to1", (9, 1)),
        ("Wilt 4-0", (4, 0)),
        ("wilt 100-0 %", (100, 0)),
        ("IDC 9-1 (9=dead)", (1, 9)),
        ("IDC 9-1 (9=green)", (9, 1)),
        ("IDC 7-1 (1-9)", (1, 9)),
        ("IDC 1 to 7", (1, 7)),
        ("IDC 7-15", None),
        ("IDC 7/1", None),
        ("IDC 9-1-2026", None),
        ("IDC 2026-1-5", None),
        ("IDC 1-5-2026", None),
        ("IDC_June20", None),
        ("wilting|X:1", None),
        ("SCORE_1", None),
    ],
)
def test_a_scale_in_a_header(header, scale):
    assert RaterScale.stated_in(header) == RaterScale.to_read(header) == scale


@pytest.mark.parametrize(
    "legend",
    [
        "1=low, 9=high",
        "1-9, 1=tot, 9=vital",
        "1=dead, 9=severe",
        "1=dead",
        "9=green",
        "higher=better",
    ],
)
def test_a_legend_that_leaves_doubt_is_refused(legend):
    with pytest.raises(PlotcamError, match=r"legend in 'IDC .*--scale BEST-WORST"):
        RaterScale.to_read(f"IDC ({legend})")


@pytest.mark.parametrize("header", ["Wilt 5-1", "IDC_9_1", "IDC.9.1.", "IDC (7-1)", "IDC 1-7"])
def test_a_range_that_may_be_a_date_is_refused(header):
    with pytest.raises(PlotcamError, match="a scale or a date: give --scale"):
        RaterScale.to_read(header)


@pytest.mark.parametrize("text", ["5", "3-3", "low-high", ""])
def test_what_is_no_scale_is_refused(text):
    with pytest.raises(PlotcamError, match="as 1-5"):
        RaterScale.parse(text)
