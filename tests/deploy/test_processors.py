"""The installed package on the processors and library versions of the field, under qemu."""

import csv
import os
import subprocess
from pathlib import Path

import pytest

ARM_CPUINFO = """\
processor\t: {number}
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: {part}
CPU revision\t: 3

"""


@pytest.fixture(scope="module")
def roots():
    if not os.environ.get("PLOTCAM_ROOTS"):
        pytest.skip("PLOTCAM_ROOTS does not name a folder of roots from .ci/make-root")
    return Path(os.environ["PLOTCAM_ROOTS"])


@pytest.fixture(scope="module")
def frames(data):
    """A frame of each rating."""
    with (data / "wilt/labels.csv").open() as labels:
        by_rating = {row["rating"]: row["file"] for row in csv.DictReader(labels) if row["rating"]}
    return [data / "wilt" / file for file in by_rating.values()]


def scores(output):
    return [(row["quality"], row["wilt"]) for row in csv.DictReader(output.splitlines())]


@pytest.mark.parametrize(
    ("architecture", "emulator", "processor", "part"),
    [
        ("arm64", "qemu-aarch64-static", "cortex-a53", "0xd03"),  # Pi 3 and Zero 2
        ("arm64", "qemu-aarch64-static", "cortex-a72", "0xd08"),  # Pi 4
        ("amd64", "qemu-x86_64-static", "Haswell", None),  # AVX2 and no VNNI
    ],
)
def test_scores_agree(plotcam, roots, frames, tmp_path, architecture, emulator, processor, part):
    root = tmp_path / "root"
    root.mkdir()
    for entry in (roots / architecture).iterdir():
        (root / entry.name).symlink_to(entry)
    if part:  # qemu 7 shows the host's file, which onnxruntime crashes on
        blocks = (ARM_CPUINFO.format(number=n, part=part) for n in range(os.cpu_count()))
        (root / "proc").mkdir()
        (root / "proc/cpuinfo").write_text("".join(blocks))

    arguments = ["score", *frames, "--format", "csv"]
    python = [emulator, "-cpu", processor, "-L", root, root / "usr/bin/python3.11"]
    emulated = subprocess.run(
        [*python, "-S", "-P", "-m", "plotcam.cli", *arguments],
        env={"PATH": os.environ["PATH"], "PYTHONPATH": root / "site"},
        capture_output=True,
        text=True,
    )
    assert emulated.returncode == 0, emulated.stderr

    here, there = scores(plotcam(*arguments).stdout), scores(emulated.stdout)
    assert [quality for quality, _ in there] == [quality for quality, _ in here]
    pairs = [(float(a), float(b)) for (_, a), (_, b) in zip(here, there, strict=True) if a]
    assert len(pairs) >= 4
    print(f"largest difference: {max(abs(a - b) for a, b in pairs):.3f}")
    assert all(abs(a - b) <= 0.05 for a, b in pairs), pairs
