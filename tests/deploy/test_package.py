"""What `pip install` gives a user, away from the checkout."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]


def run(*command, status=0, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == status, result.stderr
    return result


@pytest.mark.timeout(900)
def test_the_base_install_scores_a_frame_without_torch(data, tmp_path):
    frame = min((data / "wilt").rglob("*4-228*.jpg"))
    python, plotcam = tmp_path / "venv/bin/python", tmp_path / "venv/bin/plotcam"
    pip = sys.executable, "-m", "pip", "--python", python
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, PROJECT)

    for source in (next(tmp_path.glob("*.whl")), f"git+{PROJECT.as_uri()}"):
        run(*pip, "install", "--no-compile", source)
        installed = {path.name for path in tmp_path.glob("venv/lib/*/site-packages/*")}
        assert "onnxruntime" in installed
        assert not installed & {"torch", "pandas", "fastapi"}

        scored = run(plotcam, "score", frame, "--format", "csv", cwd=tmp_path)
        (row,) = csv.DictReader(scored.stdout.splitlines())
        assert row["quality"] == "ok"
        assert 0 <= float(row["wilt"]) <= 4

        for extra, command in {
            "hub": ["hub", "run", "--data-dir", "hub", "--mqtt", "mqtt://127.0.0.1:1"],
            "train": ["train", "wilt", data / "wilt/labels.csv", "--out", "model.onnx"],
        }.items():
            refusal = run(plotcam, *command, status=1, cwd=tmp_path, timeout=120).stderr
            assert f"needs the '{extra}' extra" in refusal
            assert "Traceback" not in refusal
        run(*pip, "uninstall", "--yes", "plotcam")
