import struct
import zlib

import cv2
import numpy as np
import pytest

from plotcam.core.images import read_rgb
from plotcam.idc import rate_photo
from tests.support.scenes import black, file_bytes, lit, real_soil, soil, with_cut_out, with_plant


def with_reflection(picture):
    return cv2.circle(
        picture.copy(), np.array(picture.shape[1::-1]) // 2, len(picture) // 5, (255,) * 3, -1
    )


def grainy(picture):
    grain = np.random.default_rng(0).normal(0, 8, picture.shape)
    return (picture + grain).clip(0, 255).astype(np.uint8)


SPOILERS = {
    "defocused": ("blur", lambda p: cv2.GaussianBlur(p, None, len(p) / 45)),
    "defocused and grainy": ("blur", lambda p: grainy(cv2.GaussianBlur(p, None, len(p) / 45))),
    "shaken": ("blur", lambda p: cv2.blur(p, (len(p) // 8, 1))),
    "underexposed": ("dark", lambda p: lit(p, 0.15)),
    "overexposed": ("glare", lambda p: lit(p, 2.2)),
    "reflection": ("glare", with_reflection),
    "left half": ("cut_off", lambda p: p[:, : p.shape[1] // 2]),
    "lower half": ("cut_off", lambda p: p[len(p) // 2 :]),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_spoilt_field_photo_is_refused_with_the_reason(data, rate, spoiler):
    ground = real_soil(data, "367_RGB1_20170222_133314")
    quality, spoil = SPOILERS[spoiler]
    result = rate(spoil(with_cut_out(ground, data / "idc/photos/crop_rating2.png")), minutes=0)
    assert (result.quality, result.rating, result.shares) == (quality, None, None)
    assert result.detail


@pytest.mark.parametrize("spoiler", ["defocused", "underexposed", "overexposed", "reflection"])
def test_so_is_a_spoilt_cut_out(data, rate, spoiler):
    quality, spoil = SPOILERS[spoiler]
    assert rate(spoil(read_rgb(data / "idc/photos/crop_rating2.png"))).quality == quality


@pytest.mark.parametrize(
    ("picture", "quality"),
    [
        (soil(), "no_plant"),
        (black(), "dark"),
        (black() + 255, "glare"),
        (black() + 128, "no_plant"),
        (with_plant(soil(), {100: 1}, radius=0.04), "no_plant"),
        (with_plant(black(), {55: 1}, radius=0.03), "ok"),
        (with_plant(black(), {55: 1}, radius=0.01), "no_plant"),
        (with_plant(soil(), {100: 1}, radius=0.8), "cut_off"),
        (with_plant(soil(), {100: 1}, centre=(0.02, 0.5)), "cut_off"),
        (with_plant(soil(), {100: 1}, radius=0.52), "ok"),
        (with_plant(soil(), {100: 1}, centre=(0.22, 0.5)), "ok"),
        (lit(with_plant(soil(), {100: 1}), 0.4), "ok"),
        (with_plant(soil(), {38: 1}), "ok"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_where_the_gate_draws_its_lines(rate, picture, quality):
    assert rate(picture).quality == quality


@pytest.mark.parametrize("size", [(1, 1), (2, 3000), (3000, 3), (31, 31), (33, 4000)])
def test_odd_shapes_get_an_answer(rate, size):
    noise = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    assert rate(black(size)).rating is None
    assert rate(noise).quality != "unreadable"


def test_a_round_soft_cut_out_that_spans_the_frame_is_rated(rate):
    canopy = with_plant(black((256, 256)), {100: 0.9, 40: 0.1}, radius=0.51)
    assert rate(cv2.blur(canopy, (8, 8))).brown_pct == pytest.approx(10, abs=2)


def test_things_that_are_no_plant_are_not_rated(data, model):
    for name in (
        "formats/exif_orientation/Landscape_1.jpg",
        "not-soybean/dukehw_2015_01_15_120109.jpg",
    ):
        assert rate_photo(data / name, model).quality == "no_plant"


def test_an_absurd_pixel_count_is_refused_from_the_header(model):
    png = file_bytes(black((8, 8)))
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png[24:29]
    result = rate_photo(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:], model)
    assert result.quality == "unreadable"
    assert "pixels" in result.detail
    assert result.overlay() is None
