"""How long each page takes over HTTP, on the store that `hub_scale.py --store DIR` leaves.

The first run adds a season's ratings and frames to that store, so do not give it a real one.
"""

import argparse
import random
import statistics
import sys
import time
from datetime import timedelta
from pathlib import Path

import httpx

sys.path.insert(0, str(Path(__file__).parents[1]))

from plotcam.core.images import encode_jpeg
from plotcam.hub import views
from plotcam.hub.db import frames
from plotcam.hub.db.ratings import add_rating
from plotcam.hub.db.shots import sample_shots
from plotcam.hub.db.store import Store
from plotcam.hub.rating.given import ratings
from plotcam.hub.service import running_hub
from plotcam.hub.trial.layout import plots
from plotcam.wilt.synthetic import draw_canopy
from tests.support.idc_ratings import add_idc_rating

TARGET_MS = 300
WILT_RATINGS = 1000
IDC_ROUNDS = 3


def add_ratings(store):
    draw = random.Random(1)
    jpeg = encode_jpeg(draw_canopy(2.0, seed=1))
    with store.writing():
        for shot in sample_shots(store, WILT_RATINGS, seed=1):
            frames.store_frame(store, shot.camera, shot.capture, jpeg, fetched=False)
            add_rating(store, shot.id, "first", min(round(shot.wilt + draw.random()), 4))
        for plot in plots(store):
            sickness = draw.random()
            shares = {"yellow_pct": 50 * sickness, "brown_pct": 0.0, "hue_deg": 100 - 50 * sickness}
            for week in range(IDC_ROUNDS):
                at = store.now() - timedelta(weeks=week)
                rating = 1 + round(4 * sickness)
                add_idc_rating(store, plot.id, rating, taken_at=at, model="benchmark", **shares)


def requests(store):
    """Each is a method, a path and a JSON body."""
    overview, rated = views.overview(store), ratings(store)[0]
    midseason = overview.first_day + (overview.last_day - overview.first_day) / 2
    paths = [
        "/", f"/?day={midseason}&second=36000", f"/?day={midseason}&show=p90",
        f"/plot?id={rated.plot}", f"/plot?id={rated.plot}&day={midseason}",
        f"/api/v1/shots/{rated.shot_id}/heat-map.jpg",
        "/morning", "/cameras", "/ranking", "/ranking?trait=hours_wilted", "/setup", "/api",
        "/rate", "/agreement", "/idc", "/idc/table", "/idc/ranking",
    ]  # fmt: skip
    turns = [("POST", "/api/v1/rating/turns", {"rater": rater}) for rater in ("first", "second")]
    return [("GET", path, None) for path in paths] + turns


def time_ms(client, method, path, body):
    """By the wall clock, and in CPU time, which a busy machine does not inflate."""
    started_s, started_cpu_s = time.perf_counter(), time.process_time()
    client.request(method, path, json=body).raise_for_status()
    return 1000 * (time.perf_counter() - started_s), 1000 * (time.process_time() - started_cpu_s)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    store = Store(options.data_dir)
    overview = views.overview(store)
    if overview.last_day is None:
        parser.error(f"{options.data_dir} holds no readings")
    store.now = lambda: overview.latest_at
    if not ratings(store):
        add_ratings(store)
    store.write("DELETE FROM rankings")  # so that no earlier run has fitted one
    print(f"{overview.cameras:,} cameras, {overview.readings:,} readings")
    with running_hub(store, None) as hub, httpx.Client(base_url=hub.url, trust_env=False) as client:
        hub.settle()
        print(f"{'ms':52}{'first':>8}{'median':>8}{'worst':>8}{'CPU max':>8}")
        worst_ms = 0
        for method, path, body in requests(store):
            runs = [time_ms(client, method, path, body) for _ in range(options.repeats)]
            took_ms, cpu_ms = zip(*runs, strict=True)
            figures = took_ms[0], statistics.median(took_ms), max(took_ms), max(cpu_ms)
            print(f"{path + ' ' + str(body or ''):52}" + "".join(f"{ms:8.0f}" for ms in figures))
            worst_ms = max(worst_ms, *took_ms)
        fitted_ms, _ = time_ms(client, "GET", f"/ranking?since={overview.first_day}", None)
    print(f"a ranking over a new range of days, fitted on request: {fitted_ms:.0f} ms")
    print(f"slowest other answer: {worst_ms:.0f} ms (target: under {TARGET_MS})")


if __name__ == "__main__":
    main()
