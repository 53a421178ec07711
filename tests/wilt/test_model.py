import csv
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
from plotcam.train.wilt.model_file import HEAD, arrays_of, store_arrays, with_card, with_manifest
from plotcam.wilt import WiltModel
from plotcam.wilt.model import BUNDLED, CHECKSUM_KEY, FORMAT, rating_of, without_checksum

FILE = BUNDLED.read_bytes()


@pytest.fixture(scope="module")
def model():
    return WiltModel.load()


@pytest.fixture(scope="module")
def rated(data):
    """Eight real frames of a rating, spread over the plots that have it."""
    with (data / "wilt/labels.csv").open() as file:
        rows = list(csv.DictReader(file))

    def frames(rating):
        files = [row["file"] for row in rows if row["rating"] and float(row["rating"]) == rating]
        return [read_frame(data / "wilt" / name) for name in files[:: len(files) // 8][:8]]

    return frames


def test_scores_rise_with_the_experts_ratings(model, rated):
    means = [np.mean([model.score(frame).wilt for frame in rated(rating)]) for rating in range(5)]
    assert means == sorted(means)
    assert means == pytest.approx(range(5), abs=0.6)


def test_a_score_is_the_mean_of_42_patches_within_the_scale(model, rated):
    for frame in [*rated(0), *rated(2), *rated(4), np.zeros((480, 640, 3), np.uint8)]:
        score = model.score(frame)
        assert score.patches.shape == (7, 6)
        assert 0 <= score.patches.min() <= score.patches.max() <= 4
        assert score.wilt == pytest.approx(score.patches.mean(), abs=1e-3)
        assert 0 <= score.low <= score.wilt <= score.high <= 4
        assert score.rating == rating_of(score.wilt)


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
    assert len(FILE) < 2_000_000
    assert model.id == hashlib.sha256(FILE).hexdigest()[:12]
    assert "zenodo.8256382" in model.card["data"]["credit"]
    assert (
        abs(model.card["metrics"]["mae"] - model.card["metrics"]["mae_before_quantizing"]) <= 0.02
    )
    assert WiltModel.from_bytes(with_card(FILE, name="other")).id != model.id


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
    store_arrays(graph, HEAD, {"linear.bias": arrays_of(graph, HEAD)["linear.bias"] + 0.2})
    with pytest.raises(PlotcamError, match="self-test"):
        WiltModel.from_bytes(with_manifest(graph, model.manifest))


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


def test_avx2_without_vnni_gives_the_same_scores(model, rated, tmp_path):
    if not (qemu := shutil.which("qemu-x86_64-static")) or os.uname().machine != "x86_64":
        pytest.skip("needs qemu-user-static on x86-64")
    frames = [rated(rating)[3] for rating in (1, 3)]
    np.save(tmp_path / "frames.npy", frames)
    script = """
import numpy
from plotcam.wilt import WiltModel
print(*(score.wilt for score in map(WiltModel.load().score, numpy.load("frames.npy"))))
"""
    command = [qemu, "-cpu", "Haswell", sys.executable, "-c", script]
    emulated = list(map(float, subprocess.check_output(command, cwd=tmp_path).split()))
    assert emulated == pytest.approx([model.score(frame).wilt for frame in frames], abs=0.02)
