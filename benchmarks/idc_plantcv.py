"""The paper's steps in PlantCV, for idc_speed.py, which runs this in PlantCV's own environment.

It reads, thresholds, keeps the largest component and measures hue. Start-up is not timed, and there
is no search for a chart and no quality gate, though plotcam's time includes both.
"""

import json
import statistics
import sys
import time

import cv2
import numpy as np
from plantcv import plantcv as pcv


def shares(path):
    bgr, _, _ = pcv.readimage(path)
    mask, _ = pcv.threshold.custom_range(bgr, [11, 38, 0], [92, 255, 255], channel="HSV")
    # roi.filter can keep the largest object too, but takes minutes over a leaf's holes.
    labels, _ = pcv.create_labels(mask)
    canopy = labels == np.bincount(labels.ravel())[1:].argmax() + 1
    hue = pcv.rgb2gray_hsv(bgr, "h")[canopy]  # in steps of 2 degrees; analyze.color is far slower
    return 100 * ((hue > 25) & (hue <= 40)).mean(), 100 * (hue <= 25).mean()


def main():
    cv2.setNumThreads(1)
    times_s = []
    for _ in range(int(sys.argv[2])):
        start_s = time.process_time()
        measured = shares(sys.argv[1])
        times_s.append(time.process_time() - start_s)
    print(json.dumps({"cpu_s": statistics.median(times_s), "shares": measured}))


if __name__ == "__main__":
    main()
