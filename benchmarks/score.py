"""Time `plotcam score`: one file from a cold start, a folder of frames, and a very large folder.

python benchmarks/score.py FRAMES_FOLDER [--files 2500] [--many 100000]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

# Each runs in a process of its own: a child starts out with its parent's peak memory.
DECODE = """
import sys, time, pathlib, cv2, numpy, PIL.Image
cv2.setNumThreads(1)
paths = list(pathlib.Path(sys.argv[1]).iterdir())
for decode in (lambda p: cv2.imread(str(p)), lambda p: numpy.asarray(PIL.Image.open(p))):
    started = time.perf_counter()
    for path in paths:
        decode(path)
    print(time.perf_counter() - started)
"""


class Run(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("frames", type=Path, help="a folder of camera JPEGs")
    parser.add_argument("--files", type=int, default=2500)
    parser.add_argument("--many", type=int, default=100_000, help="0 leaves this part out")
    options = parser.parse_args()
    frames = sorted(options.frames.resolve().glob("*.jpg"))

    cold_s = statistics.median(score(frames[0], 1).wall_s for _ in range(7))
    print(f"one file, cold: {cold_s:.2f} s (target: under 0.6 s)")

    with tempfile.TemporaryDirectory() as scratch:
        folder = filled(Path(scratch, "files"), frames, options.files, shutil.copyfile)
        decoding = subprocess.check_output([sys.executable, "-c", DECODE, folder])
        run = min(score(folder, options.files) for _ in range(3))
        print(f"{options.files:,} files: {run.wall_s:.2f} s, {run.cpu_s:.2f} s of CPU")
        for name, decode_s in zip(("OpenCV", "Pillow"), map(float, decoding.split()), strict=True):
            print(
                f"  {run.wall_s / decode_s:.2f}x the {decode_s:.2f} s in which {name} decodes them "
                "on one core (target: 1.6x, on two cores)"
            )
        if options.many:
            many = score(
                filled(Path(scratch, "many"), frames, options.many, os.symlink), options.many
            )
            print(
                f"{options.many:,} files: {many.wall_s:.0f} s, peak {many.peak_mb:.0f} MB, against "
                f"{run.peak_mb:.0f} MB for {options.files:,} (target: constant)"
            )


def filled(folder: Path, frames: list[Path], count: int, place) -> Path:
    folder.mkdir()
    for index, frame in enumerate(islice(cycle(frames), count)):
        place(frame, folder / f"{index}-{frame.name}")
    return folder


def score(path: Path, expected_rows: int) -> Run:
    command = [sys.executable, "-m", "plotcam.cli", "score", path, "--format", "csv"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        rows = sum(1 for _ in process.stdout) - 1
        _, status, usage = os.wait4(process.pid, 0)
    if status or rows != expected_rows:
        sys.exit(f"plotcam score {path} gave {rows} rows, not {expected_rows} (status {status})")
    cpu_s = usage.ru_utime + usage.ru_stime
    return Run(time.perf_counter() - started, cpu_s, usage.ru_maxrss * 1024 / 1e6)


if __name__ == "__main__":
    main()
