"""An 18-megapixel JPEG from file to IDC rating: time on one core, memory, and what shrinking costs.

Linux only. No real photo of that size can be shared, so each is a real cut-out canopy on real soil,
enlarged, with sensor noise. Give --plantcv an interpreter that has PlantCV to time that too.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from plotcam.idc import IdcModel, rate_photo
from plotcam.idc.photo import Photo
from tests.support import scenes

SOIL = "367_RGB1_20170222_133314"
PLANTCV_ROUNDS = 3
GRAIN = 3  # of the sensor's noise, in 8-bit levels
PEAK_MB = (
    "import sys; from plotcam.cli.main import main\n"
    "try: main()\n"
    "finally: sys.stderr.write(open('/proc/self/status').read())"
)


def make_photos(data, folder, megapixels):
    height = round((megapixels * 1e6 / 1.5) ** 0.5)
    ground = scenes.real_soil(data, SOIL, (1000, 1500))
    two, five = (
        scenes.with_cut_out(ground, data / f"idc/photos/crop_rating{rating}.png", side=0.7)
        for rating in (2, 5)
    )
    pictures = {
        "mild": two,
        "severe": five,
        "with chart": scenes.pasted(two, scenes.chart(50), (40, 30)),
    }
    grain = np.random.default_rng(0).normal(0, GRAIN, (height, height * 3 // 2, 3)).astype(np.int8)
    for name, picture in pictures.items():
        large = cv2.resize(picture, grain.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        path = folder / f"{name}.jpg"
        path.write_bytes(scenes.file_bytes(cv2.add(large, grain, dtype=cv2.CV_8U), minutes=0))
        yield path


def median_cpu_s(function, runs):
    times_s = []
    for _ in range(runs):
        start_s = time.process_time()
        function()
        times_s.append(time.process_time() - start_s)
    return statistics.median(times_s)


def command_cost(path):
    """Wall time and peak memory of `plotcam idc`, from a cold start."""
    start_s = time.perf_counter()
    command = [sys.executable, "-c", PEAK_MB, "idc", path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - start_s, int(
        done.stderr.split("VmHWM:")[1].split()[0]
    ) * 1024 / 1e6


def against_plantcv(python, path, model):
    """Its time, and how many times ours that is. They take turns, as a machine's speed drifts."""
    command, rounds = [python, Path(__file__).with_name("idc_plantcv.py"), path, "3"], []
    for _ in range(PLANTCV_ROUNDS):
        theirs_s = json.loads(subprocess.check_output(command))["cpu_s"]
        rounds.append((theirs_s, theirs_s / median_cpu_s(lambda: rate_photo(path, model), 5)))
    return np.median(rounds, axis=0)


def report(path, model, options):
    result = rate_photo(path, model)
    full = Photo.open(path, full_size=True).rate(model)
    drift = max(abs(result.yellow_pct - full.yellow_pct), abs(result.brown_pct - full.brown_pct))
    cpu_s = median_cpu_s(lambda: rate_photo(path, model), options.runs)
    cold_s, peak_mb = command_cost(path)
    print(f"{path.stem}: {path.stat().st_size / 1e6:.1f} MB, rated {result.rating}")
    print(f"  file to rating      {cpu_s:6.3f} s of CPU  target < 0.15")
    print(f"  command, cold       {cold_s:6.3f} s")
    print(f"  command, peak       {peak_mb:6.0f} MB        target < 300")
    print(f"  off full resolution {drift:6.1f} points    target <= 1 (rated {full.rating} there)")
    if options.plantcv and not result.chart:
        theirs_s, ratio = against_plantcv(options.plantcv, path, model)
        print(f"  PlantCV             {theirs_s:6.3f} s of CPU  {ratio:.1f}x, target >= 20")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds idc/ and soil/")
    parser.add_argument("--plantcv", metavar="PYTHON")
    parser.add_argument("--megapixels", type=float, default=18)
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    cv2.setNumThreads(1)
    model = IdcModel.load()
    with tempfile.TemporaryDirectory() as folder:
        for path in make_photos(options.data, Path(folder), options.megapixels):
            report(path, model, options)


if __name__ == "__main__":
    main()
