"""Photos whose white balance is off: in a walk, and alone."""

import csv
from io import BytesIO

import msgspec
import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from plotcam.core.images import read_rgb
from plotcam.idc import Clues, Photo, balance_walks, batch, rate_photos
from plotcam.idc.casts import casts_of, warming
from tests.support.scenes import (
    chart,
    file_bytes,
    lit,
    pasted,
    real_soil,
    soil,
    wetted,
    with_plant,
    with_rendering,
)

SIZE = (300, 400)
GROUND = soil(SIZE)
HUES_DEG = [89, 74, 64, 58.5, 50] * 2
RATINGS = [1, 2, 3, 4, 5] * 2
WARMTHS = [0.1, -0.1, 0.06, -0.08, -0.1, -0.06, 0.1, -0.02, 0.08, 0.02]


def shot(picture, warmth=0, minutes=0):
    return file_bytes(lit(picture, warming(warmth)), minutes)


def walk(warmths=WARMTHS, grounds=(GROUND,), start=1):
    return [
        shot(with_plant(grounds[index % len(grounds)], {hue_deg: 1}), warmth, start + index)
        for index, (hue_deg, warmth) in enumerate(zip(HUES_DEG, warmths, strict=False))
    ]


@pytest.fixture
def rate_walk(model):
    def rate(files, healthy=()):
        photos = [Photo.open(file) for file in files]
        balances = balance_walks({i: photo.clues for i, photo in enumerate(photos)}, model, healthy)
        return [photo.rate(model, balances[index]) for index, photo in enumerate(photos)]

    return rate


def each(results, name):
    return [getattr(result, name) for result in results]


def test_the_ground_takes_out_casts_that_change_lone_ratings(model, rate_walk):
    assert [Photo.open(file).rate(model).rating for file in walk()[:5]] != RATINGS[:5]
    results = rate_walk(walk())
    assert each(results, "rating") == RATINGS
    assert each(results, "hue_deg") == pytest.approx(HUES_DEG, abs=1)
    assert set(each(results, "anchor")) == {"walk"}


def test_a_few_bad_casts_do_not_move_the_good_photos(rate_walk):
    results = rate_walk(walk([0] * 9 + [0.1]))
    assert each(results, "hue_deg") == pytest.approx(HUES_DEG, abs=0.6)


def test_one_chart_anywhere_anchors_a_walk_that_is_warm_throughout(rate_walk):
    warmths = [0.1 + warmth / 2 for warmth in WARMTHS]
    *results, _ = rate_walk([*walk(warmths), shot(pasted(GROUND, chart(30)), 0.02, 15)], [0])
    assert each(results, "hue_deg") == pytest.approx(HUES_DEG, abs=1.5)
    assert set(each(results, "anchor")) == {"chart"}
    assert (results[0].rating_low, results[0].rating_high, results[0].detail) == (1, 1, None)


def test_a_chart_on_a_tailgate_does_not_pass_for_ground(rate_walk):
    tailgate = np.full_like(GROUND, (125, 112, 96))  # within a cast of the soil's colour
    _, *results = rate_walk([shot(pasted(tailgate, chart(30))), *walk()])
    assert each(results, "rating") == RATINGS
    assert "may have changed since the chart" in results[2].detail


def test_with_white_balance_fixed_the_chart_is_trusted_over_the_ground(rate_walk):
    def fixed(file):
        image, saved = Image.open(BytesIO(file)), BytesIO()
        exif = image.getexif()
        exif.get_ifd(IFD.Exif)[Base.WhiteBalance] = 1
        image.save(saved, "JPEG", exif=exif, quality=95)
        return saved.getvalue()

    redder_soil = lit(GROUND, warming(0.08))
    files = [shot(pasted(GROUND, chart(30))), shot(with_plant(redder_soil, {64: 1}), 0, 1)]
    assert rate_walk(files)[1].hue_deg > 68
    assert rate_walk(map(fixed, files))[1].hue_deg == pytest.approx(64, abs=1)


@pytest.mark.parametrize("shared", [0.1, -0.1])
def test_healthy_plots_take_out_most_of_a_cast_that_the_whole_walk_shares(rate_walk, shared):
    files = walk([shared] * 10)
    unanchored, anchored = (rate_walk(files, healthy) for healthy in ([], [0, 5]))
    errors = [abs(results[2].hue_deg - 64) for results in (unanchored, anchored)]
    assert errors[1] < errors[0] / 2
    assert set(each(anchored, "anchor")) == {"healthy"}
    for results in (unanchored, anchored):
        for result, rating in zip(results, RATINGS, strict=True):
            assert result.rating_low <= rating <= result.rating_high


def test_a_healthy_plot_of_a_usual_green_leaves_true_colour_alone(rate_walk):
    files = [*walk([0] * 5), shot(with_plant(GROUND, {93: 1}), 0, 9)]
    assert each(rate_walk(files, [5]), "hue_deg") == each(rate_walk(files), "hue_deg")


def test_a_sick_plot_named_as_healthy_is_not_believed(rate_walk):
    results = rate_walk(walk(), healthy=[3])
    assert each(results, "rating") == RATINGS
    assert "The healthy plot was not used" in results[0].detail


def test_wet_soil_among_dry_is_not_taken_for_a_cast(rate_walk):
    results = rate_walk(walk([0] * 10, grounds=(GROUND, wetted(GROUND))))
    assert each(results, "hue_deg") == pytest.approx(HUES_DEG, abs=0.6)


def test_soil_of_another_colour_starts_a_stretch_whose_range_allows_for_it(rate_walk):
    warmths, redder = [warmth / 5 for warmth in WARMTHS], lit(GROUND, warming(0.09))
    files = [*walk(warmths), *walk(warmths, (redder,), start=11)]
    assert each(rate_walk(files), "stretch") == [1] * 10 + [2] * 10

    _, *results = rate_walk([shot(pasted(GROUND, chart(30))), *files])
    assert each(results, "stretch") == [None] * 10 + [1] * 10
    assert each(results[10:], "rating") != RATINGS
    for result, rating in zip(results, RATINGS * 2, strict=True):
        assert result.rating_low <= rating <= result.rating_high
    assert "another colour here than at the anchor" in results[12].detail

    second_chart = shot(pasted(redder, chart(30)), 0, 21)
    _, *results, _ = rate_walk([shot(pasted(GROUND, chart(30))), *files, second_chart])
    assert (each(results, "rating"), set(each(results, "stretch"))) == (RATINGS * 2, {None})


def test_casts_that_come_and_go_leave_a_walk_one_stretch(rate_walk):
    assert set(each(rate_walk([*walk(), *walk(start=11)]), "stretch")) == {1}


def test_a_photo_on_other_ground_stands_alone(rate_walk):
    red_clay = soil(SIZE, hue_deg=15, saturation=0.5)
    *results, odd = rate_walk([*walk(), shot(with_plant(red_clay, {64: 1}), 0, 20)])
    assert each(results, "rating") == RATINGS
    assert (odd.anchor, odd.rating) == ("none", 3)
    assert "fewer than 4 photos show ground like this" in odd.detail


def test_cut_outs_have_no_ground_even_if_dead_leaves_reach_the_edge(data, rate_walk):
    picture = read_rgb(data / "idc/photos/crop_rating5.png")
    results = rate_walk(shot(picture, warmth) for warmth in WARMTHS[:5])
    assert set(each(results, "anchor")) == {"none"}


def test_another_days_ground_is_not_compared(rate_walk):
    dried = lit(GROUND, warming(-0.06))
    results = rate_walk([*walk([0] * 5), *walk([0] * 5, (dried,), start=24 * 60)])
    assert each(results, "hue_deg") == pytest.approx(HUES_DEG, abs=0.6)


def test_real_canopies_on_real_soil_keep_their_ratings(data, rate_walk):
    ground = real_soil(data, "640_RGB1_20170222_153629", (300, 700))
    pictures = [
        with_rendering(ground[:, 10 * index :][:, :400], path)
        for index, path in enumerate(sorted((data / "idc/renderings").iterdir())[::6])
    ]
    warmths = np.random.default_rng(0).permutation(np.linspace(-0.1, 0.1, len(pictures)))
    true, cast = (
        np.array(each(rate_walk(map(shot, pictures, lights)), "score"))
        for lights in (0 * warmths, warmths)
    )
    assert abs(true - cast).max() < 0.2


def test_photos_that_arrive_one_by_one_are_rated_again_from_what_was_kept(model, rate_walk):
    files = [*walk()[:4], shot(pasted(GROUND, chart(30)), 0.05, 9)]
    kept, anchors = [], []
    for photo in map(Photo.open, files):
        kept.append((photo.as_png(), msgspec.json.encode(photo.clues)))
        clues = [msgspec.json.decode(stored, type=Clues) for _, stored in kept]
        balances = balance_walks(dict(enumerate(clues)), model)
        anchors.append(balances[0].anchor)
    assert anchors == ["none", "none", "none", "walk", "chart"]
    again = [
        Photo.reopen(png, clues[i]).rate(model, balances[i]) for i, (png, _) in enumerate(kept)
    ]
    assert again == rate_walk(files)


def test_photos_that_are_not_held_in_memory_get_the_same_results(tmp_path, model, monkeypatch):
    bad_chart = shot(pasted(GROUND, chart(45), (50, 240)), 0, 30)
    for index, file in enumerate([*walk()[:5], bad_chart, b"no photo"]):
        (tmp_path / f"{index}.jpg").write_bytes(file)
    held = dict(rate_photos(tmp_path.iterdir(), model))
    monkeypatch.setattr(batch, "_HELD_PHOTOS", 1)
    assert dict(rate_photos(tmp_path.iterdir(), model)) == held
    assert each(held.values(), "quality")[-3:] == ["ok", "bad_chart", "unreadable"]


@pytest.mark.parametrize("rating", [2, 5])
def test_no_cast_moves_a_real_lone_canopy_by_two_or_out_of_its_range(data, rate, rating):
    picture = read_rgb(data / f"idc/photos/crop_rating{rating}.png")
    for result in (rate(lit(picture, cast)) for cast in casts_of(0.1)):
        assert abs(result.rating - rating) <= 1
        assert result.rating_low <= rating <= result.rating_high
        assert round(result.score) == result.rating


def test_casts_hardly_ever_move_a_lone_rendering_by_two(data, rate):
    with (data / "idc/labels.csv").open() as file:
        paths = [data / "idc" / row["file"] for row in csv.DictReader(file)][::2]
    lights = 1, warming(0.1), warming(-0.1)
    ratings = np.array([[rate(lit(read_rgb(path), by)).rating for by in lights] for path in paths])
    assert (abs(ratings - ratings[:, :1]) > 1).sum() <= 1


def test_a_lone_photo_gives_a_range_and_its_cause_only_where_a_cast_could_matter(rate):
    green, yellow = (rate(with_plant(GROUND, {hue_deg: 1})) for hue_deg in (105, 64))
    assert (green.rating_low, green.rating_high, green.detail) == (1, 1, None)
    assert (yellow.rating_low, yellow.rating, yellow.rating_high) == (2, 3, 5)
    assert yellow.detail.startswith("Could be 2 to 5: white balance is unknown")
