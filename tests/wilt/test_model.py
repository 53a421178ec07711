import hashlib
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import onnx
import pytest
from msgspec.structs import replace

from plotcam.core.errors import PlotcamError
from plotcam.core.images import read_frame
from plotcam.train.wilt.model_file import HEAD, arrays_of, store_arrays, with_manifest
from plotcam.wilt import WiltModel
from plotcam.wilt.bundled import BUNDLED
from plotcam.wilt.model import CHECKSUM_KEY, FORMAT, without_checksum
from plotcam.wilt.region import Region
from tests.support import released

FILE = BUNDLED.read_bytes()


def test_scores_rise_with_the_experts_ratings(model, rated):
    means = [np.mean([model.score(frame).wilt for frame in rated(rating)]) for rating in range(5)]
    assert means == sorted(means)
    assert means == pytest.approx(range(5), abs=0.6)


def test_a_score_is_the_canopy_weighted_mean_of_42_patches_within_the_scale(model, rated):
    for frame in [*rated(0), *rated(2), *rated(4), np.zeros((480, 640, 3), np.uint8)]:
        score = model.score(frame)
        assert score.patches.shape == (7, 6)
        assert 0 <= score.patches.min() <= score.patches.max() <= 4
        assert score.wilt == pytest.approx(
            np.average(score.patches, weights=score.weights), abs=1e-3
        )
        assert 0 <= score.low <= score.wilt <= score.high <= 4
        assert abs(score.rating - score.wilt) <= 0.5


@pytest.mark.parametrize("wilted_rating", [3, 4])
@pytest.mark.parametrize(
    ("pixels", "inside", "outside"),
    [
        (np.s_[:, 285:], np.s_[:, 4:], np.s_[:, :2]),
        (np.s_[:, :285], np.s_[:, :2], np.s_[:, 4:]),
        (np.s_[220:], np.s_[4:], np.s_[:3]),
        (np.s_[:220], np.s_[:3], np.s_[4:]),
    ],
)
def test_patches_tell_the_halves_of_a_spliced_frame(
    model, rated, wilted_rating, pixels, inside, outside
):
    gaps = []
    for spliced, wilted in zip(rated(0), rated(wilted_rating), strict=True):
        spliced[pixels] = wilted[pixels]
        patches = model.score(spliced).patches
        gaps.append(patches[inside].mean() - patches[outside].mean())
    assert min(gaps) > 0
    assert np.mean(gaps) > wilted_rating / 3


def test_leaves_score_alike_wherever_they_are_in_the_frame(model, rated):
    random = np.random.default_rng(0)
    frames = [np.roll(frame, random.integers(480, size=2), (0, 1)) for frame in rated(2) * 3]
    by_row = np.mean([model.score(frame).patches for frame in frames], axis=(0, 2))
    assert np.ptp(by_row) < 0.6


def test_other_sizes_and_layouts_score_alike(model, rated):
    frame = rated(2)[0]
    large = cv2.resize(frame, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    wide = np.pad(frame, ((0, 0), (100, 100), (0, 0)))
    for picture in (large, wide, np.asfortranarray(frame)):
        assert model.score(picture).wilt == model.score(frame).wilt


def test_threads_may_share_a_model(model, rated):
    frames = rated(1) * 4
    with ThreadPoolExecutor(4) as pool:
        together = [score.wilt for score in pool.map(model.score, frames)]
    assert together == [model.score(frame).wilt for frame in frames]


@pytest.mark.parametrize(
    "picture",
    [
        None,
        "a.jpg",
        np.zeros((480, 640, 3)),
        *(np.zeros(s, "u1") for s in [(9, 9), (9, 9, 4), (0, 9, 3)]),
    ],
)
def test_what_is_no_picture_is_refused(model, picture):
    with pytest.raises(PlotcamError, match="H x W x 3"):
        model.score(picture)


def test_the_bundled_file_is_small_and_tells_its_origin(model):
    assert len(FILE) < 2e6
    assert model.id == hashlib.sha256(FILE).hexdigest()[:12]
    assert "zenodo.8256382" in model.card["data"]["credit"]
    trunk = model.card["trunk"]
    assert set(model.card["data"]["plots"]) - set(trunk["saw_without_ratings"]["plots"]) == {
        "7-130",
        "14-198",
    }


@pytest.mark.parametrize("name", ["bundled", "accurate", "fast"])
def test_each_name_means_the_bundled_model(model, name):
    assert WiltModel.load(name).id == model.id


def test_a_file_may_have_the_name_of_a_bundled_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(released.WILT_MODEL, "fast")
    assert WiltModel.load("./fast").id == "6cca6e23bf9e" != WiltModel.load("fast").id


def test_a_model_of_format_1_scores_as_it_did_when_released(data):
    model = WiltModel.load(released.WILT_MODEL)
    frame = read_frame(data / "wilt/frames/4-228_13_08_2019_14_31_12.jpg")
    score = model.score(frame)
    assert score.wilt == pytest.approx(3.101, abs=0.02)
    assert score.wilt == pytest.approx(score.patches.mean(), abs=1e-3)
    mirrored = np.hstack([frame[:, :320], frame[:, 319::-1]])
    assert model.score(frame, Region(0, 0, 0.5, 1)).wilt == model.score(mirrored).wilt


def test_the_checksum_is_ordinary_onnx_metadata():
    metadata = {entry.key: entry.value for entry in onnx.load_from_string(FILE).metadata_props}
    assert metadata[CHECKSUM_KEY] == hashlib.sha256(without_checksum(FILE)).hexdigest()


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda file: file[:-1],
        lambda file: file[:9000] + bytes([file[9000] ^ 1]) + file[9001:],
    ],
)
def test_a_damaged_file_is_refused(damage):
    with pytest.raises(PlotcamError, match="corrupt"):
        WiltModel.from_bytes(damage(FILE))


def test_a_file_too_new_for_plotcam_or_for_the_runtime_is_refused(model):
    graph = onnx.load_from_string(FILE)
    with pytest.raises(PlotcamError, match="too new"):
        WiltModel.from_bytes(with_manifest(graph, replace(model.manifest, format=FORMAT + 1)))
    graph.opset_import[0].version = 999
    with pytest.raises(PlotcamError, match="cannot be run"):
        WiltModel.from_bytes(with_manifest(graph, model.manifest))


def test_a_model_that_computes_otherwise_fails_its_self_test(model):
    graph = onnx.load_from_string(FILE)
    change = 0.2 if np.mean(model.manifest.self_test.patches) < 2 else -0.2
    store_arrays(graph, HEAD, {"linear.bias": arrays_of(graph, HEAD)["linear.bias"] + change})
    with pytest.raises(PlotcamError, match="self-test"):
        WiltModel.from_bytes(with_manifest(graph, model.manifest))


def test_a_trunk_whose_sums_are_off_by_a_twentieth_fails_its_self_test(model):
    expected = model.manifest.self_test
    assert not replace(expected, norms=[0.95 * norm for norm in expected.norms]).agrees_with(
        expected
    )


def test_telemetry_is_off_before_onnxruntime_is_imported():
    script = """
import os, sys
from plotcam.wilt import WiltModel
sys.addaudithook(lambda event, args: event == "import" and args[0] == "onnxruntime"
    and print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True) is None and os._exit(0))
WiltModel.load()
"""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"1\n"
