from datetime import UTC, timedelta

import cv2
import msgspec
import numpy as np
import pytest

from plotcam.core.errors import PlotcamError
from plotcam.core.images import read_rgb
from plotcam.idc import Calibration, latest_before, rate_photo, rate_photos
from plotcam.idc.calibration import REFERENCE, carry
from plotcam.idc.hues import Hsv
from tests.support.scenes import NOON, chart, colour, file_bytes, lit, pasted, soil, with_plant

WARM, COLD = (1.12, 0.95, 0.8), (0.8, 0.95, 1.12)
PLOT = with_plant(soil(), {95: 0.3, 66: 0.7}, centre=(0.62, 0.5))  # rated 2; mean hue 74.7
CHART_SHOT = pasted(soil(), chart(70))


def beside_the_plant(card):
    return pasted(PLOT, card, (30, 20))


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("light", [WARM, COLD], ids=["warm", "cold"])
def test_a_chart_at_any_rotation_undoes_the_light_and_is_not_counted(rate, turns, light):
    result = rate(lit(beside_the_plant(np.rot90(chart(), turns)), light))
    assert (result.rating, result.calibrated) == (2, True)
    assert result.shares == pytest.approx((70, 0, 74.7), abs=1)


def test_without_a_chart_that_light_changes_the_rating(rate):
    assert [rate(lit(PLOT, light)).rating for light in (COLD, 1, WARM)] == [1, 2, 4]


@pytest.mark.parametrize("span", [0.08, 0.05, 0.035])
def test_a_small_chart_is_read(data, rate, span):
    card = read_rgb(data / "charts/plantcv/colorchecker-classic-mini.jpg")
    scale = span * 2400 / len(card)
    card = cv2.resize(card, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    plot = cv2.resize(PLOT, (2400, 1800))
    results = [rate(lit(pasted(plot, card, (99, 99)), light), 0) for light in (1, WARM)]
    assert all(result.chart for result in results)
    assert results[0].hue_deg == pytest.approx(results[1].hue_deg, abs=1)


def test_a_small_chart_that_is_half_covered_is_not_passed_over(rate):
    card = pasted(chart(14), soil((70, 30)), (0, 0))
    assert rate(pasted(cv2.resize(PLOT, (2400, 1800)), card, (99, 99)), 0).quality == "bad_chart"


def test_coloured_stakes_are_no_chart(rate):
    picture = PLOT.copy()
    picture[40:70, 40:70], picture[40:70, 90:120] = (200, 60, 150), (50, 70, 190)
    result = rate(picture)
    assert (result.quality, result.chart) == ("ok", None)


def test_hue_drift_that_leaves_grey_alone_is_corrected(rate):
    hue, saturation, value = Hsv.of(beside_the_plant(chart()))
    drifted = cv2.cvtColor(cv2.merge([(hue + 8) % 360, saturation, value]), cv2.COLOR_HSV2RGB)
    result = rate(np.rint(drifted).astype(np.uint8))
    assert result.chart.drifts_deg == pytest.approx((8,) * 4, abs=1)
    assert result.hue_deg == pytest.approx(74.7, abs=0.7)


def test_a_real_chart_gives_one_rating_at_four_rotations(data, rate):
    card = cv2.resize(read_rgb(data / "charts/plantcv/colorchecker-classic-mini.jpg"), (180, 279))
    results = [rate(beside_the_plant(np.rot90(card, turns))) for turns in range(4)]
    assert all(result.calibrated for result in results)
    assert np.ptp([result.hue_deg for result in results]) < 1
    assert len({result.rating for result in results}) == 1


def test_a_chart_that_touches_the_plant_adds_nothing_to_it(rate):
    result = rate(pasted(with_plant(soil(), {100: 1}, centre=(0.55, 0.5)), chart(), (200, 40)))
    assert result.shares == pytest.approx((0, 0, 95), abs=0.5)


def shaded(card, part, gains):
    card[part] = lit(card[part], gains)
    return card


def leaf_on(card, square, rgb):
    """It hides all of one square, and none of the others' middles."""
    row, column = divmod(square, 6)
    return cv2.circle(card, (29 + 40 * column, 29 + 40 * row), 24, rgb, -1)


@pytest.mark.parametrize(
    "picture",
    [
        beside_the_plant(shaded(chart(), np.s_[:, :130], 0.55)),
        beside_the_plant(shaded(chart(), np.s_[90:], (0.6, 0.68, 0.8))),
        beside_the_plant(pasted(chart(), soil((70, 110)), (0, 0))),
        beside_the_plant(chart(colours=np.random.default_rng(0).permutation(REFERENCE))),
        pasted(soil(), chart(90), (100, 480)),
        pasted(soil(), chart(90), (390, 100)),
        beside_the_plant(leaf_on(chart(), 15, colour(62, 0.6, 0.7))),
        beside_the_plant(leaf_on(chart(), 21, colour(90, 0.6, 0.5))),
        beside_the_plant(shaded(chart(), np.s_[49:89, 169:209], (0.7, 0.77, 0.88))),
    ],
    ids=[
        *("half shaded", "greys in blue shade", "covered", "foreign", "half out", "greys out"),
        *("a yellow leaf on yellow", "a leaf on a grey", "yellow-green in blue shade"),
    ],
)
def test_a_chart_that_cannot_be_trusted_is_refused(rate, picture):
    result = rate(picture)
    assert (result.quality, result.rating, result.chart) == ("bad_chart", None, None)


@pytest.mark.parametrize(
    ("name", "quality"),
    [
        ("charts/macduff/below_fishbox.jpg", "chart"),
        ("charts/plantcv_binder/source1_img.jpg", "chart"),
        ("formats/raw/colorchart.dng", "chart"),
        ("charts/plantcv/tobacco_leaves.jpg", "ok"),
        ("charts/plantcv_binder/source1_img_partial.jpg", "bad_chart"),
        ("charts/plantcv/partial_card_rgb.png", "bad_chart"),
        ("charts/plantcv/seedhead-rgb.jpg", "bad_chart"),  # glare
        ("charts/pedrodiamel/img-colorchecker.jpg", "bad_chart"),  # a thumb shades the brown
        ("charts/pliman/colorcheck.jpg", "bad_chart"),  # another make
    ],
)
def test_real_charts(data, model, name, quality):
    result = rate_photo(data / name, model)
    assert result.quality == quality
    assert (result.chart is None) == (quality == "bad_chart")


def test_a_yellow_square_that_jpeg_brought_back_from_clipping_gives_no_drift(data, model):
    chart = rate_photo(data / "charts/plantcv/tobacco_leaves.jpg", model).chart
    brown_deg, yellow_deg, yellow_green_deg, _ = chart.drifts_deg
    assert brown_deg < yellow_deg < yellow_green_deg


def test_each_photo_takes_the_chart_of_its_own_light_whatever_its_name(tmp_path, model):
    shots = {
        "f": (PLOT, WARM, -5),
        "e": (CHART_SHOT, WARM, 0),
        "d": (PLOT, WARM, 20),
        "c": (PLOT, WARM, 21),
        "b": (CHART_SHOT, COLD, 30),
        "a": (PLOT, COLD, 31),
    }
    for name, (picture, light, minutes) in shots.items():
        (tmp_path / f"{name}.jpg").write_bytes(file_bytes(lit(picture, light), minutes))
    results = {p.stem: r for p, r in rate_photos(sorted(tmp_path.iterdir()), model, workers=3)}
    assert list(results) == list(shots)
    assert [result.rating for result in results.values()] == [2, None, 2, 2, None, 2]
    assert all(result.calibrated for result in results.values())
    assert [results[name].detail for name in "da"] == [None, None]
    assert "21 minutes old" in results["c"].detail


def test_a_calibration_survives_json_and_applies_to_uploaded_bytes(rate):
    stored = msgspec.json.encode(rate(lit(CHART_SHOT, WARM), minutes=0).chart)
    calibration = msgspec.json.decode(stored, type=Calibration)
    assert calibration.taken_at == NOON
    assert rate(lit(PLOT, WARM), minutes=5, chart=calibration).rating == 2


@pytest.mark.parametrize(
    ("taken_at", "camera", "why"),
    [
        (NOON - timedelta(seconds=1), "A", "after this photo"),
        (NOON + timedelta(days=1), "A", "another day"),
        (None, "A", "no capture time"),
        (NOON, "B", "another camera"),
    ],
)
def test_a_chart_that_does_not_fit_the_photo_is_not_applied(taken_at, camera, why):
    calibration = Calibration(gains=(1, 1, 1), drifts_deg=(0,) * 4, taken_at=NOON, camera="A")
    applied, notice = carry(calibration, taken_at, camera)
    assert applied is None
    assert why in notice


def test_each_camera_has_its_own_latest_chart():
    first = Calibration(gains=(1, 1, 1), drifts_deg=(0,) * 4, taken_at=NOON, camera="A")
    second = msgspec.structs.replace(first, taken_at=NOON + timedelta(minutes=1), camera="B")
    later = (NOON + timedelta(minutes=2)).replace(tzinfo=UTC)
    assert [latest_before([first, second], later, c) for c in "ABC"] == [first, second, None]


def test_without_the_detector_plants_are_rated_and_a_chart_names_the_extra(
    data, monkeypatch, tmp_path, model, rate
):
    monkeypatch.delattr(cv2, "mcc")
    assert rate(PLOT).rating == 2
    with pytest.raises(PlotcamError, match="'photos' extra"):
        rate_photo(data / "charts/plantcv/partial_card_rgb.png", model)
    for minutes, picture in enumerate([PLOT, CHART_SHOT, PLOT, PLOT]):
        (tmp_path / f"{minutes}.jpg").write_bytes(file_bytes(picture, minutes))
    with pytest.raises(PlotcamError, match="'photos' extra"):
        list(rate_photos(tmp_path.iterdir(), model))
