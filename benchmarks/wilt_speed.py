"""Frame array to score on one thread: the bundled model beside the networks it is to beat.

    python benchmarks/wilt_speed.py [PICTURE_OR_FOLDER...] [--rounds 100]

Needs the train extra. The others run under onnxruntime with the same settings, and with random
weights, which take as long as trained ones. With no pictures it uses simulated canopies.
`without_vnni.c` shows how to time a processor that has no 8-bit dot product.
"""

import argparse
import platform
import time
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import timm
from torch import nn

from plotcam.core.images import find_pictures, read_frame
from plotcam.train.wilt.export import blank_frame, exported, float_graph, quantized
from plotcam.train.wilt.networks import build_network
from plotcam.train.wilt.options import Network, Settings
from plotcam.wilt.bundled import BUNDLED
from plotcam.wilt.model import WiltModel, open_session
from plotcam.wilt.synthetic import draw_canopy

OURS = "plotcam, int8"
TARGETS = {"paper's network, float": 20, "MobileNetV2 224x224, float": 2}
FIELD_CAMERA_SIZE = (224, 224)
FRAMES_PER_TURN = 4  # the first of each turn refills the caches, and is not counted


class FieldCamera(nn.Module):
    """What the existing field camera runs. Only layers under `trunk` are quantized."""

    def __init__(self):
        super().__init__()
        self.trunk = nn.Sequential()
        self.trunk.add_module("layers", timm.create_model("mobilenetv2_100", num_classes=6))

    def forward(self, picture):
        return self.trunk(picture[None].permute(0, 3, 1, 2) / 127.5 - 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pictures", nargs="*", type=Path)
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    frames = [read_frame(path) for path in islice(find_pictures(options.pictures), 8)]
    frames = frames or [draw_canopy(seed % 5, seed) for seed in range(8)]

    paper = float_graph(build_network(Settings(Network.PAPER)))
    mobilenet = exported(FieldCamera(), {"frame": blank_frame(FIELD_CAMERA_SIZE)}, ["classes"])
    contenders = {
        OURS: (WiltModel.load(threads=1).score, BUNDLED.stat().st_size),
        **builds("paper's network", paper, frames, lambda frame: frame),
        **builds("MobileNetV2 224x224", mobilenet, frames, shrunk),
    }
    medians_ms = time_in_turns(contenders, frames, options.rounds)

    print(f"{platform.machine()}, one thread, median of {options.rounds} rounds taken in turns")
    print(f"{'':<28}{'ms':>8}{'file MB':>9}{'ours is':>9}")
    for name, (_, size_bytes) in contenders.items():
        ratio = medians_ms[name] / medians_ms[OURS]
        target = f"  target {TARGETS[name]}x" if name in TARGETS else ""
        print(f"{name:<28}{medians_ms[name]:>8.2f}{size_bytes / 1e6:>9.2f}{ratio:>8.1f}x{target}")
    print("target for our file: under 2 MB")


def shrunk(frame):
    return cv2.resize(frame, FIELD_CAMERA_SIZE)


def builds(name, graph, frames, prepare):
    def runner(graph):
        file = graph.SerializeToString()
        session = open_session(file, threads=1)
        return lambda frame: session.run(None, {"frame": prepare(frame)}), len(file)

    int8 = quantized(graph, map(prepare, frames))
    return {f"{name}, float": runner(graph), f"{name}, int8": runner(int8)}


def time_in_turns(contenders, frames, rounds):
    times_ms, supply = {name: [] for name in contenders}, cycle(frames)
    for _ in range(rounds):
        for name, (score, _) in contenders.items():
            for turn, frame in enumerate(islice(supply, FRAMES_PER_TURN)):
                started = time.thread_time()
                score(frame)
                if turn:
                    times_ms[name].append(1000 * (time.thread_time() - started))
    return {name: np.median(values) for name, values in times_ms.items()}


if __name__ == "__main__":
    main()
