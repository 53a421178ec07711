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
        ("Idc (1 9)", (1, 9)),
        ("idc_1to9", (1, 9)),
        ("wilt_0_100", (0, 100)),
        ("Wilt.1.5.", (1, 5)),
        ("Canopy wilt 0\N{EN DASH}5|CO_336:0000561", (0, 5)),
        ("wilt (%)", (0, 100)),
        ("IDC 2026-1-5", None),
        ("IDC 1-5-2026", None),
        ("IDC_June20", None),
        ("wilting|X:1", None),
        ("SCORE_1", None),
    ],
)
def test_a_scale_in_a_header(header, scale):
    assert RaterScale.stated_in(header) == scale


@pytest.mark.parametrize("text", ["5", "3-3", "low-high", ""])
def test_what_is_no_scale_is_refused(text):
    with pytest.raises(PlotcamError, match="as 1-5"):
        RaterScale.parse(text)
