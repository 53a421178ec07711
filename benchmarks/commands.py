"""Each command from a cold start, on a small job and on one ten times its size.

    python benchmarks/commands.py DATA [--only TEXT...] [--skip TEXT...]

DATA is the folder of real frames and photos. Time and memory should grow no faster than the job.
`hub_commands.py` has the commands that work on a whole season. Linux only; needs mosquitto
and the dev extra.
"""

import argparse
import csv
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

from cold_start import HEADING, PLOTCAM, cost_of

FRAMES = 100
PHOTOS = 10
PLOTS = 1000
CAMERAS = 20
CANOPIES = 72
SWEPT_FRAMES = 20
BUNDLE_STEPS = 20
GROWTH = 10
LOCAL_FETCH = (Path(__file__).resolve().with_name("local_fetch.py"),)
BROKER_SCRIPT = Path(__file__).resolve().parents[1] / "deploy/broker.sh"
PLACE = {"latitude": 35.18, "longitude": -79.68, "timezone": "America/New_York"}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--skip", nargs="+", default=[], metavar="TEXT", help="jobs so named, such as train"
    )
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="jobs so named")
    options = parser.parse_args()
    for scale in (1, GROWTH):
        print(f"{f'At {scale} times the size in brackets':46}{HEADING}")
        with tempfile.TemporaryDirectory() as folder:
            for name, words in jobs(options.data.resolve(), Path(folder), scale):
                is_wanted = any(text in name for text in options.only)
                if is_wanted and not any(text in name for text in options.skip):
                    program = LOCAL_FETCH if "fetch" in words else PLOTCAM
                    print(f"{name:46}{cost_of(words, folder, program=program)}", flush=True)
    print("target for --help: under 0.2 s")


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
    write(
        folder / "cameras.csv",
        ["camera", "plot"],
        ([f"cam-{n}", n] for n in range(CAMERAS * scale)),
    )
    place = [f"--{key}={value}" for key, value in PLACE.items()]
    camera, hub = ["--config", "camera.toml"], ["--data-dir", "hub"]
    zone = ["--timezone", PLACE["timezone"]]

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
    import_frames = ["hub", "import", "frames", *frames, *zone, *hub]
    yield f"hub import frames --dry-run ({FRAMES} frames)", [*import_frames, "--dry-run"]
    yield f"hub import frames ({FRAMES} frames)", import_frames
    yield f"hub import ratings ({FRAMES} ratings)", ["hub", "import", "ratings", "labels.csv", *hub]
    yield "hub import card", ["hub", "import", "card", "state", *hub]
    yield "hub export dataset (of those)", ["hub", "export", "dataset", *hub]
    yield "hub backup (of those)", ["hub", "backup", "backup", *hub]
    yield "hub key", ["hub", "key", *hub]
    yield "hub deploy bundled (of those)", ["hub", "deploy", "bundled", *hub]
    settings = (f"--set={key}={value}" for key, value in {"field": "f", **PLACE}.items())
    cards = ["provision", "cameras.csv", "--out", "cards", *settings, *hub]
    subprocess.run([BROKER_SCRIPT, "--root", folder, "setup", "localhost"], check=True)
    yield f"provision ({CAMERAS} cameras)", [*cards, "--broker-root", folder]
    yield from training_jobs(data, folder, scale, frames)


def training_jobs(data, folder, scale, frames):
    header, *labels = read(folder / "labels.csv")
    swept = labels[:: FRAMES // SWEPT_FRAMES]
    write(folder / "swept.csv", header, swept)
    write(folder / "second.csv", header, labels)
    header, *canopies = read(data / "idc/scanner-colour-shares.csv")
    write(folder / "shares.csv", header, canopies[:: GROWTH // scale][: CANOPIES * scale])
    for name in ("mirror", "unrated"):
        (folder / name).mkdir()
    shutil.copy(folder / "labels.csv", folder / "mirror/dataAnns_goodFiles.csv")
    with zipfile.ZipFile(folder / "mirror/full_data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for frame in frames:
            archive.write(frame, frame.name)
            (folder / "unrated" / frame.name).symlink_to(frame)

    size, wilt = f"({FRAMES} frames)", ["train", "wilt", "labels.csv"]
    yield f"train fetch {size}", ["train", "fetch"]
    yield f"train evaluate {size}", ["train", "evaluate", "labels.csv"]
    yield f"train agreement {size}", ["train", "agreement", "labels.csv", "second.csv"]
    yield f"train wilt --from {size}", [*wilt, "--from", "bundled", "--out", "adapted.onnx"]
    yield f"train wilt {size}", [*wilt, "--run-dir", "run"]
    yield "train export (of that)", ["train", "export", "run", "--out", "ours.onnx"]
    yield f"train wilt --epochs 1 {size}", [*wilt, "--epochs", 1]
    sweep = ["train", "sweep", "swept.csv", "--pooling", "max", "--patch", "80x120"]
    yield (
        f"train sweep, two grids ({SWEPT_FRAMES} frames)",
        [*sweep, "--overlap=0", "--overlap=0.4"],
    )
    yield f"train idc ({CANOPIES} canopies)", ["train", "idc", "shares.csv", "--share-scale", 3]
    bundle = ["train", "bundle", "swept.csv", "--unrated", "unrated", "--ground", data / "soil"]
    effort = ["--steps", BUNDLE_STEPS * scale, "--scenes", BUNDLE_STEPS * scale]
    yield (
        f"train bundle ({BUNDLE_STEPS} steps, {FRAMES} frames)",
        [*bundle, *effort, "--out", "new.onnx"],
    )


def read(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


if __name__ == "__main__":
    main()
