from collections import Counter

import cv2
import numpy as np
import pytest

from plotcam.core.images import find_pictures, read_frame
from plotcam.wilt.assess import assess
from plotcam.wilt.model import bundled_model
from plotcam.wilt.region import Region
from plotcam.wilt.synthetic import draw_canopy
from tests.support import spoilings
from tests.support.not_wilt import distance, unseen_grounds
from tests.support.spoilings import SPOILINGS, VARIATIONS, X, Y, apply


def judged(rgb, region=None):
    return assess(rgb, bundled_model(), region)


@pytest.fixture(scope="module")
def frames(data, labels):
    """The first frame after noon of each rating."""
    midday = [row for row in labels if row["time"][11:13] == "12"]
    rows = [next(row for row in midday if row["rating"] == rating) for rating in "01234"]
    return [read_frame(data / "wilt" / row["file"]) for row in rows]


def test_at_most_two_percent_of_each_rating_is_refused(data, labels):
    qualities = {
        row["file"]: judged(read_frame(data / "wilt" / row["file"])).quality for row in labels
    }
    refused = [row for row in labels if qualities[row["file"]] != "ok"]
    totals = Counter(row["rating"] for row in labels)
    for rating, count in Counter(row["rating"] for row in refused).items():
        assert count <= 0.02 * totals[rating]
    assert {(qualities[row["file"]], row["time"][5:16]) for row in refused} == {
        ("dark", "08-13T20:16"),
        ("fogged", "08-13T09:31"),
        ("fogged", "08-13T11:16"),
    }


@pytest.mark.parametrize("kind", SPOILINGS)
def test_spoilt_frames_are_refused(frames, kind):
    spoil, strengths = SPOILINGS[kind]
    for seed, frame in enumerate(frames):
        strength = strengths[-1 - seed % 2]
        assert judged(apply(spoil, frame, strength, seed)).quality != "ok", (seed, strength)


@pytest.mark.parametrize("kind", VARIATIONS)
def test_other_cameras_frames_pass(frames, kind):
    vary, strengths = VARIATIONS[kind]
    for seed, frame in enumerate(frames):
        assert judged(apply(vary, frame, strengths[seed % 2], seed)).quality == "ok", seed


@pytest.mark.parametrize(
    ("spoil", "strength", "reason"),
    [
        (spoilings.gain, 0.15, "dark"),
        (spoilings.gain, 3, "overexposed"),
        (spoilings.fog, 0.6, "fogged"),
        (spoilings.defocus, 4, "blurred"),
        (spoilings.shake, 21, "blurred"),
        (spoilings.mud, 0.35, "covered"),
        (spoilings.leaf_on_lens, 1, "covered"),
        (spoilings.magenta_band, 0.1, "banded"),
        (spoilings.tear, 3, "garbled"),
        (spoilings.noise, 60, "noisy"),
        (spoilings.gain, (1.6, 0.9, 1.8), "off_colour"),
    ],
)
def test_the_reason_names_the_fault(spoil, strength, reason):
    assert judged(apply(spoil, draw_canopy(1, seed=3), strength)) == (reason, None, None, None)


def test_a_blot_over_a_quarter_of_the_lens_is_refused(frames):
    blotted = [cv2.circle(frame.copy(), (320, 240), 150, (60, 45, 30), -1) for frame in frames]
    assert "ok" not in [judged(frame).quality for frame in blotted]


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (128, 128, 128), (60, 160, 50)])
@pytest.mark.parametrize("size", [(480, 640), (1, 1), (3, 5000)])
def test_plain_pictures_of_any_size_are_refused(colour, size):
    assert judged(np.full((*size, 3), colour, np.uint8)).quality != "ok"


def test_scenes_without_a_crop_are_refused(data):
    folders = [data / name for name in ("not-soybean", "idc/renderings", "idc/leaves")]
    passed = [path for path in find_pictures(folders) if judged(read_frame(path)).quality == "ok"]
    assert passed == []


def test_wheat_and_bare_soil_are_refused_and_cover_follows_the_masks(data):
    errors_pct = []
    for path in find_pictures([data / "soil/img"]):
        plant_pct = 100 * np.mean(read_frame(data / "soil/mask" / path.name) > 127)
        quality, _, cover_pct, _ = judged(read_frame(path))
        assert quality != "ok", path.name
        if plant_pct < 10:
            assert quality == "no_canopy", path.name
        if cover_pct is not None:
            errors_pct.append(cover_pct - plant_pct)
    assert len(errors_pct) >= 20
    assert np.abs(errors_pct).mean() < 10


@pytest.mark.parametrize(
    ("quarters", "reason"), [(1, "sideways"), (2, "upside_down"), (3, "sideways")]
)
def test_a_frame_that_is_not_upright_is_refused(rated, quarters, reason):
    frames = [frame for rating in range(5) for frame in rated(rating) if judged(frame).score]
    qualities = [judged(np.rot90(frame, quarters).copy()).quality for frame in frames]
    assert qualities.count(reason) >= 0.9 * len(frames)


def test_only_the_region_need_be_upright(rated):
    for frame in rated(2):
        frame[:, 320:] = frame[::-1, :319:-1]
        halves = Region(0, 0, 0.5, 1), Region(0.5, 0, 1, 1)
        assert [judged(frame, half).quality for half in halves] == ["ok", "upside_down"]


@pytest.mark.parametrize(("factor", "reason"), [(4, "too_far"), (0.37, "too_near")])
def test_leaves_of_quite_another_size_are_refused(rated, factor, reason):
    frames = rated(1) + rated(3)
    qualities = [judged(apply(distance, frame, factor)).quality for frame in frames]
    assert set(qualities) <= {reason, "blurred"}  # enlarging also blurs
    assert reason in qualities


@pytest.mark.parametrize("quarters", [0, 1])
def test_open_rows_along_an_edge_of_the_frame_are_no_bands_and_grit_is_no_noise(
    data, frames, quarters
):
    is_gap = ((X if quarters else Y) % 120 < 55)[..., None]
    random = np.random.default_rng(0)
    grounds = unseen_grounds(data)
    grit = grounds["soil"] + random.normal(0, 25, (480, 640, 1))
    for kind, ground in (grounds | {"grit": grit.clip(0, 255).astype(np.uint8)}).items():
        qualities = {judged(np.where(is_gap, ground, frame)).quality for frame in frames}
        assert qualities == {"ok"}, kind


def test_greenness_is_the_share_of_green(frames):
    frame = frames[0]
    assert judged(frame).gcc == pytest.approx(frame[..., 1].sum() / frame.sum(), abs=0.002)


def test_only_the_region_is_judged():
    frame = draw_canopy(1, seed=3)
    frame[:, 400:] = 255
    assert judged(frame).quality == "overexposed"
    assert judged(frame, Region(0, 0, 0.6, 1)).quality == "ok"
