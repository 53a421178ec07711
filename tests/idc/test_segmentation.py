import cv2
import numpy as np
import pytest

from plotcam.core.images import read_rgb
from plotcam.idc import colour_shares, rate_photo
from plotcam.idc.hues import Hsv
from plotcam.idc.segment import plant_tissue, threshold
from plotcam.idc.shares import shares_of
from tests.support.scenes import (
    black,
    colour,
    lit,
    pasted,
    real_soil,
    soil,
    with_cut_out,
    with_plant,
)

SICK = {100: 0.5, 65: 0.3, 35: 0.2}
BARE_SOILS = ["049_RGB1_20170222_104502", "367_RGB1_20170222_133314", "640_RGB1_20170222_153629"]


@pytest.mark.parametrize(
    "ground",
    [black(), soil(), soil(hue_deg=55, saturation=0.15), black() + 255, black() + 20],
    ids=["black", "brown soil", "yellowish soil", "white", "dark cloth"],
)
def test_shares_are_of_the_canopy_whatever_lies_behind(rate, ground):
    assert rate(with_plant(ground, SICK)).shares == pytest.approx((30, 20, 74), abs=1)


def test_no_hue_falls_between_bins():
    hues_deg = np.linspace(20.5, 80.49, 6000, dtype=np.float32)
    assert shares_of(hues_deg)[:2] == (50, 50)
    bins = {hue: shares_of(np.float32([hue]))[:2] for hue in (50, 50.4, 50.6, 80, 80.4, 80.6)}
    assert list(bins.values()) == [(0, 100)] * 2 + [(100, 0)] * 3 + [(0, 0)]


def test_soil_seen_through_the_canopy_is_not_necrosis(rate):
    picture = with_plant(soil(), {100: 1})
    picture[260:340, 360:440] = soil()[260:340, 360:440] // 2
    assert rate(picture).brown_pct == 0


def test_sunlit_soil_beside_shaded_soil_is_not_necrosis(rate):
    ground = soil(saturation=0.2)
    ground[:, 520:] = lit(ground[:, 520:], (1.5, 1.3, 0.9))
    assert rate(with_plant(ground, {100: 1})).brown_pct == 0


@pytest.mark.parametrize("name", ["049_RGB1_20170303_133243", "520_RGB1_20170222_145859"])
@pytest.mark.parametrize("sun", [(1.5, 1.3, 1), (1.9, 1.6, 1.2)])
def test_a_patch_of_sun_against_a_green_plant_is_not_necrosis(data, rate, name, sun):
    ground = real_soil(data, name)
    ground[180:420, 480:680] = lit(ground[180:420, 480:680], sun)
    result = rate(with_plant(ground, {100: 1}))
    assert result.rating == 1
    assert result.brown_pct < 4


def test_a_smooth_tan_leaf_on_a_green_plant_is_not_taken_for_sunlit_soil(data, rate):
    picture = with_plant(real_soil(data, "049_RGB1_20170303_133243"), {100: 0.8, 35: 0.2})
    picture[(picture == colour(35)).all(axis=2)] = colour(35, saturation=0.5)
    assert rate(picture).brown_pct == pytest.approx(20, abs=1)


def test_a_weed_is_left_out_of_a_photo_but_a_pole_frame_counts_every_plant(rate):
    picture = with_plant(with_plant(soil(), {100: 1}), {65: 1}, (0.87, 0.2), radius=0.1)
    assert rate(picture).yellow_pct == 0
    assert colour_shares(picture).yellow_pct == pytest.approx(10, abs=0.5)
    assert colour_shares(soil()) is None
    assert colour_shares(black()) is None


def test_a_photo_padded_or_rotated_onto_black_is_no_cut_out(rate):
    photo = with_plant(soil(), {100: 1})
    rotated = cv2.warpAffine(photo, cv2.getRotationMatrix2D((400, 300), 30, 1), (800, 600))
    for picture in (pasted(black((800, 800)), photo), rotated):
        assert rate(picture).brown_pct < 1


@pytest.mark.parametrize("rating", [2, 5])
def test_the_real_photos_keep_their_ratings_on_black_and_on_real_soil(data, model, rate, rating):
    path = data / f"idc/photos/crop_rating{rating}.png"
    assert rate_photo(path, model).rating == rating
    for name in BARE_SOILS:
        assert rate(with_cut_out(real_soil(data, name), path), minutes=0).rating == rating


def test_it_beats_the_papers_thresholds_on_photos_it_was_not_tuned_on(data):
    ours, papers, soil_as_brown = [], [], []
    for path in sorted((data / "soil/img").iterdir())[1::2]:
        hsv = Hsv.of(read_rgb(path))
        truth = read_rgb(data / "soil/mask" / path.name)[..., 0] > 0
        found = plant_tissue(hsv).mask
        for scores, mask in ((ours, found), (papers, threshold(hsv, 0.15))):
            scores.append((mask & truth).sum() / (mask | truth).sum())
        soil_as_brown.append((found & ~truth & (hsv.hue_deg < 50.5)).sum() / found.sum())
    assert np.mean(ours) > np.mean(papers) + 0.15
    assert np.mean(soil_as_brown) < 0.02


def test_the_overlay_shows_what_was_counted(rate):
    picture = with_plant(soil(), SICK)
    overlay = rate(picture).overlay().astype(int)
    green, yellow, brown, ground = (400, 400), (200, 380), (260, 500), (20, 20)
    assert (overlay[green] == picture[green]).all()
    assert overlay[yellow][0] > picture[yellow][0] + 30
    assert overlay[brown][1] < picture[brown][1] - 30
    assert (overlay[ground] < picture[ground] / 2).all()
