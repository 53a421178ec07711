"""Each command from a cold start, on a small job and on one ten times its size.

    python benchmarks/commands.py DATA

DATA is the folder of real frames and photos. Time and memory should grow no faster than the job.
Linux only; needs the dev extra.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FRAMES = 100
PHOTOS = 10
PLOTS = 1000
GROWTH = 10


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data.resolve()
    small, large = (run_all(data, scale) for scale in (1, GROWTH))
    print(f"{'':<42}{'s':>7}{'MB':>6}{f'{GROWTH}x: s':>10}{'MB':>6}")
    for name, (wall_s, peak_mb) in small.items():
        grown = "{:>10.2f}{:>6.0f}".format(*large[name]) if "(" in name else ""
        print(f"{name:<42}{wall_s:>7.2f}{peak_mb:>6.0f}{grown}")
    print("target for --help: under 0.2 s")


def run_all(data, scale):
    with tempfile.TemporaryDirectory() as folder:
        return {name: timed(words, folder) for name, words in jobs(data, Path(folder), scale)}


def jobs(data, folder, scale):
    """In order, since later ones read what earlier ones stored. A size in brackets grows."""
    with (data / "wilt/labels.csv").open() as file:
        rated = [row for row in csv.DictReader(file) if row["rating"]]
    rows = rated[:: len(rated) // (FRAMES * scale)][: FRAMES * scale]
    frames = [data / "wilt" / row["file"] for row in rows]
    photos = sorted((data / "idc/renderings").iterdir())[: PHOTOS * scale]
    write(
        folder / "labels.csv",
        ["file", "plot", "time", "rating"],
        (
            [path, *(row[key] for key in ("plot", "time", "rating"))]
            for path, row in zip(frames, rows, strict=True)
        ),
    )
    write(
        folder / "layout.csv",
        ["plot", "genotype", "rep", "row", "column"],
        ([n, f"g{n // 4}", n % 4, n // 50, n % 50] for n in range(PLOTS * scale)),
    )
    place = ["--latitude", 35.18, "--longitude", -79.68, "--timezone", "America/New_York"]
    camera, hub = ["--config", "camera.toml"], ["--data-dir", "hub"]
    zone = ["--timezone", "America/New_York"]

    yield "--help", ["--help"]
    yield (
        "init",
        ["init", *camera, "--field", "f", *place, "--source", f"replay:{frames[0].parent}"],
    )
    yield "check", ["check", *camera]
    yield "once", ["once", *camera]
    yield "readings", ["readings", *camera]
    yield "schedule (30 days)", ["schedule", *camera, "--date", "2026-06-01", "--days", 30 * scale]
    yield f"score ({FRAMES} frames)", ["score", *frames]
    yield f"score --heatmaps ({FRAMES} frames)", ["score", *frames, "--heatmaps", "maps"]
    yield f"idc ({PHOTOS} renderings)", ["idc", *photos]
    yield f"hub import plots ({PLOTS} plots)", ["hub", "import", "plots", "layout.csv", *hub]
    yield f"hub import frames ({FRAMES} frames)", ["hub", "import", "frames", *frames, *zone, *hub]
    yield f"hub import ratings ({FRAMES} ratings)", ["hub", "import", "ratings", "labels.csv", *hub]
    yield "hub import card", ["hub", "import", "card", "state", *hub]
    for what in ("readings", "plots", "days", "ranking", "brapi", "workbook", "dataset"):
        yield f"hub export {what} (of those)", ["hub", "export", what, "--out", what, *hub]
    yield "hub backup (of those)", ["hub", "backup", "backup", *hub]
    yield f"train evaluate ({FRAMES} frames)", ["train", "evaluate", "labels.csv"]
    adapt = ["train", "wilt", "labels.csv", "--from", "bundled", "--out", "adapted.onnx"]
    yield f"train wilt --from ({FRAMES} frames)", adapt
    yield f"train wilt --epochs 1 ({FRAMES} frames)", ["train", "wilt", "labels.csv", "--epochs", 1]


def write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def timed(words, folder):
    """Seconds of wall time, and peak megabytes."""
    command = [sys.executable, "-m", "plotcam.cli", *map(str, words)]
    started = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"plotcam {' '.join(command[3:6])} failed:\n{said}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


if __name__ == "__main__":
    main()
