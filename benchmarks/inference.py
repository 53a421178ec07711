"""Time each stage of scoring one frame on one thread, and the peak memory.

It needs only the base install, so it runs on a Pi:

    python benchmarks/inference.py [PICTURE_OR_FOLDER...] [--model FILE] [--frames 300]

With no pictures it uses simulated canopies.
"""

import argparse
import platform
import resource
import time
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from plotcam.core.images import encode_jpeg, find_pictures, fit_frame, read_rgb
from plotcam.wilt import WiltModel
from plotcam.wilt.assess import assess
from plotcam.wilt.synthetic import draw_canopy
from plotcam.wilt.view import follow_view

TARGET_MS = 10
WARM_UP_FRAMES = 5
ARRAY_TO_SCORE = ("fit to 480x640", "gate and model")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pictures", nargs="*", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--frames", type=int, default=300)
    options = parser.parse_args()
    cv2.setNumThreads(1)

    started = time.perf_counter()
    model = WiltModel.load(options.model, threads=1)
    load_ms = 1000 * (time.perf_counter() - started)
    sources = list(islice(find_pictures(options.pictures), options.frames))
    sources = sources or [encode_jpeg(draw_canopy(seed % 5, seed)) for seed in range(10)]
    times_ms = time_stages(model, islice(cycle(sources), WARM_UP_FRAMES + options.frames))
    times_ms["array to score"] = sum(times_ms[stage] for stage in ARRAY_TO_SCORE)

    print(f"{platform.machine()}, model {model.id}, {options.frames} frames, one thread")
    print(f"{'stage':<16}{'median ms':>10}{'p95 ms':>10}")
    for stage, values in times_ms.items():
        print(f"{stage:<16}{np.median(values):>10.2f}{np.percentile(values, 95):>10.2f}")
    print(f"target for array to score on a workstation: under {TARGET_MS} ms")
    print(f"importing the runtime, loading and self-testing the model: {load_ms:.0f} ms")
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(f"peak resident memory: {peak_mb:.0f} MB")


def time_stages(model, sources) -> dict[str, np.ndarray]:
    times_ms = defaultdict(list)

    def timed(stage, function, *arguments):
        started = time.perf_counter()
        result = function(*arguments)
        times_ms[stage].append(1000 * (time.perf_counter() - started))
        return result

    view = None
    for source in sources:
        frame = timed("fit to 480x640", fit_frame, timed("read and decode", read_rgb, source))
        timed("gate and model", assess, frame, model)
        timed("model alone", model.score, frame)
        view, _ = timed("moved view", follow_view, view, frame)
        timed("encode JPEG", encode_jpeg, frame)
    return {stage: np.array(values[WARM_UP_FRAMES:]) for stage, values in times_ms.items()}


if __name__ == "__main__":
    main()
