import csv
from collections import Counter

import cv2
import numpy as np
import pytest

from plotcam.core.images import find_pictures, read_frame
from plotcam.wilt.quality import inspect
from plotcam.wilt.region import Region
from plotcam.wilt.synthetic import draw_canopy
from tests.support import spoilings
from tests.support.spoilings import SPOILINGS, VARIATIONS, apply


@pytest.fixture(scope="module")
def labels(data):
    with (data / "wilt/labels.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def frames(data, labels):
    """The first frame after noon of each rating."""
    midday = [row for row in labels if row["time"][11:13] == "12"]
    rows = [next(row for row in midday if row["rating"] == rating) for rating in "01234"]
    return [read_frame(data / "wilt" / row["file"]) for row in rows]


def test_at_most_two_percent_of_each_rating_is_refused(data, labels):
    qualities = {
        row["file"]: inspect(read_frame(data / "wilt" / row["file"])).quality for row in labels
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
        assert inspect(apply(spoil, frame, strength, seed)).quality != "ok", (seed, strength)


@pytest.mark.parametrize("kind", VARIATIONS)
def test_other_cameras_frames_pass(frames, kind):
    vary, strengths = VARIATIONS[kind]
    for seed, frame in enumerate(frames):
        assert inspect(apply(vary, frame, strengths[seed % 2], seed)).quality == "ok", seed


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
    assert inspect(apply(spoil, draw_canopy(1, seed=3), strength)) == (reason, None, None)


def test_a_blot_over_a_quarter_of_the_lens_is_refused(frames):
    blotted = [cv2.circle(frame.copy(), (320, 240), 150, (60, 45, 30), -1) for frame in frames]
    assert "ok" not in [inspect(frame).quality for frame in blotted]


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (128, 128, 128), (60, 160, 50)])
@pytest.mark.parametrize("size", [(480, 640), (1, 1), (3, 5000)])
def test_plain_pictures_of_any_size_are_refused(colour, size):
    assert inspect(np.full((*size, 3), colour, np.uint8)).quality != "ok"


def test_scenes_without_a_crop_are_refused(data):
    folders = [data / name for name in ("not-soybean", "idc/renderings", "idc/leaves")]
    passed = [path for path in find_pictures(folders) if inspect(read_frame(path)).quality == "ok"]
    assert len(passed) <= 1  # a spotted leaflet that fills the frame


def test_bare_soil_is_refused_and_cover_follows_the_masks(data):
    true_pct, measured_pct = [], []
    for path in find_pictures([data / "soil/img"]):
        plant_pct = 100 * np.mean(read_frame(data / "soil/mask" / path.name) > 127)
        quality, cover_pct, _ = inspect(read_frame(path))
        if plant_pct < 15:
            assert quality == "no_canopy", path.name
        if cover_pct is not None:
            true_pct.append(plant_pct)
            measured_pct.append(cover_pct)
    assert len(true_pct) >= 20
    assert np.corrcoef(true_pct, measured_pct)[0, 1] > 0.9


def test_cover_and_greenness_of_a_known_scene():
    random = np.random.default_rng(0)
    leafy = cv2.resize(random.uniform(size=(12, 16)), (640, 480)) > 0.45
    shading = cv2.resize(random.uniform(0.3, 1.5, (96, 128)), (640, 480))[..., None]
    scene = (np.where(leafy[..., None], (90, 140, 70), (140, 110, 95)) * shading).astype(np.uint8)
    quality, cover_pct, gcc = inspect(scene)
    assert quality == "ok"
    assert cover_pct == pytest.approx(100 * leafy.mean(), abs=5)
    assert gcc == pytest.approx(scene[..., 1].sum() / scene.sum(), abs=0.002)


def test_only_the_region_is_judged():
    frame = draw_canopy(1, seed=3)
    frame[:, 400:] = 255
    assert inspect(frame).quality == "overexposed"
    assert inspect(frame, Region(0, 0, 0.6, 1)).quality == "ok"
