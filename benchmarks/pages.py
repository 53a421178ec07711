"""How long each page and API route takes over HTTP, on the store that `hub_scale.py` leaves.

    python benchmarks/pages.py DIR [--photo FILE] [--only PART]

`page_requests.py` has the requests, and this fails if any route of the app is not among them. The
first run adds ratings and frames to that store, so do not give it a real one. Times are the
processor's, which a busy machine inflates less, and include the client's.
"""

import argparse
import random
import statistics
import sys
import time
from datetime import timedelta
from pathlib import Path

import httpx
from fastapi.routing import iter_route_contexts

sys.path.insert(0, str(Path(__file__).parents[1]))

from page_requests import PARTS, PASSWORD, Field, sign_in

from plotcam.core.images import encode_jpeg
from plotcam.hub import views
from plotcam.hub.db import frames
from plotcam.hub.db.ratings import add_rating
from plotcam.hub.db.shots import sample_shots
from plotcam.hub.db.store import Store
from plotcam.hub.rating.given import ratings
from plotcam.hub.trial.layout import plots
from plotcam.hub.web import Access, serving
from plotcam.hub.web.app import create_app
from plotcam.wilt.synthetic import draw_canopy
from tests.support.idc_ratings import add_idc_rating

TARGET_MS = 300
WILT_RATINGS = 1000
IDC_ROUNDS = 3
ACCESS = Access(password=PASSWORD)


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


class Timer:
    def __init__(self, client, routes, repeats):
        self.client = client
        self.misses = []
        self._routes, self._repeats = routes, repeats
        self._untimed = {(m, route.path) for route in routes for m in methods_of(route)}

    def __call__(self, method, path, *, repeated=False, note="", **request):
        """Print the first, median and worst time, and return the last answer."""
        times_ms = []
        for _ in range(self._repeats if repeated else 1):
            started_s = time.process_time()
            answer = self.client.request(method, path, **request)
            times_ms.append(1000 * (time.process_time() - started_s))
            self._note(answer)
        name = f"{method:7}{path} {note}".rstrip()
        figures = times_ms[0], statistics.median(times_ms), max(times_ms)
        print(f"{name[:64]:65}" + "".join(f"{ms:8.0f}" for ms in figures), flush=True)
        if max(times_ms) > TARGET_MS:
            self.misses.append(name)
        return answer

    def download(self, path, encoding="gzip"):
        """A file grows with the season, so it has no target. It is not unpacked, or kept."""
        started_s, started_wall_s = time.process_time(), time.perf_counter()
        with self.client.stream("GET", path, headers={"accept-encoding": encoding}) as answer:
            self._note(answer)
            size_mb = sum(map(len, answer.iter_raw())) / 1e6
        cpu_ms = 1000 * (time.process_time() - started_s)
        wall_ms = 1000 * (time.perf_counter() - started_wall_s)
        sent = f"{wall_ms:,.0f} by the clock; {size_mb:,.1f} MB, {encoding}"
        print(f"{'GET':7}{path[:57]:58}{cpu_ms:8.0f}  ({sent})", flush=True)

    def untimed(self):
        return sorted(" ".join(route) for route in self._untimed)

    def _note(self, answer):
        method, path = answer.request.method, answer.request.url.path
        if answer.is_error or answer.headers.get("location", "").startswith("/sign-in?then"):
            sys.exit(f"{method} {path}: {answer.status_code} {answer.read().decode()[:2000]}")
        served_by = next(
            route
            for route in self._routes
            if method in methods_of(route) and route.path_regex.match(path)
        )
        self._untimed.discard((method, served_by.path))


def methods_of(route):
    return (route.methods or {"GET"}) - {"HEAD"}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--photo", type=Path, help="of a soybean plot. Default: a small drawn one")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    store = Store(options.data_dir)
    overview = views.overview(store)
    if not overview.readings:
        parser.error(f"{options.data_dir} holds no readings")
    store.now = lambda: overview.latest_at
    if not ratings(store):
        add_ratings(store)
    store.write("DELETE FROM rankings")  # so that no earlier run has fitted a narrowed one
    field = Field(store, options.photo)
    routes = list(iter_route_contexts(create_app(store, ACCESS).routes))
    size = f"{overview.cameras:,} cameras, {overview.readings:,} readings; ms"
    print(f"{size:65}{'first':>8}{'median':>8}{'worst':>8}")
    with (
        serving(store, 0, ACCESS) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=None) as client,
    ):
        timed = Timer(client, routes, options.repeats)
        with sign_in(timed), field.with_weather(timed):
            for part in [PARTS[options.only]] if options.only else PARTS.values():
                field.settle()
                part(timed, field)
    field.settle()
    print(f"over the target of {TARGET_MS} ms:", *timed.misses or ["none"], sep="\n  ")
    if not options.only and timed.untimed():
        sys.exit(f"page_requests.py has no request for: {', '.join(timed.untimed())}")


if __name__ == "__main__":
    main()
