"""How long each page and API route takes over HTTP, on the store that `hub_scale.py` leaves.

    python benchmarks/pages.py DIR [--photo FILE]

The first run adds a season's weather, ratings and frames to that store, so do not give it a real
one. Times are the processor's, which a busy machine inflates less, and include the client's.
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

from season_tables import ratings_csv, weather_csv

from plotcam.core.images import encode_jpeg
from plotcam.core.tables.read import Upload
from plotcam.hub import views
from plotcam.hub.analysis.ranking import refit_rankings
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db import frames
from plotcam.hub.db.days import days_with_readings
from plotcam.hub.db.ratings import add_rating
from plotcam.hub.db.shots import sample_shots
from plotcam.hub.db.store import Store
from plotcam.hub.imports.batch import Terms
from plotcam.hub.imports.weather import import_weather
from plotcam.hub.live import LiveState
from plotcam.hub.rating.given import ratings
from plotcam.hub.trial.layout import plots
from plotcam.hub.web import serving
from plotcam.wilt.synthetic import draw_canopy
from tests.support.idc_ratings import add_idc_rating
from tests.support.trial import SCHEDULE

TARGET_MS = 300
WILT_RATINGS = 1000
IDC_ROUNDS = 3
API = "/api/v1"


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
    def __init__(self, client):
        self.client = client
        self.misses = []

    def __call__(self, method, path, repeats=1, **request):
        """Print the first, median and worst time, and return the last answer."""
        times_ms = []
        for _ in range(repeats):
            started_s = time.process_time()
            answer = self.client.request(method, path, **request)
            times_ms.append(1000 * (time.process_time() - started_s))
            if answer.is_error:
                sys.exit(f"{method} {path}: {answer.status_code} {answer.text[:2000]}")
        figures = times_ms[0], statistics.median(times_ms), max(times_ms)
        print(f"{method:7}{path[:57]:58}" + "".join(f"{ms:8.0f}" for ms in figures), flush=True)
        if max(times_ms) > TARGET_MS:
            self.misses.append(f"{method} {path}")
        return answer

    def last_id(self, table):
        return max(row["id"] for row in self.client.get(f"{API}/tables/{table}").json())


def time_looking(timed, rated, camera, days, repeats):
    day, plot = days[len(days) // 2], rated.plot
    pages = [
        "/", f"/?day={day}&second=36000", f"/?day={day}&show=p90",
        f"/plot?id={plot}", f"/plot?id={plot}&day={day}", "/morning", "/cameras",
        f"/camera?name={camera}", f"/aim?camera={camera}", "/ranking",
        "/ranking?trait=hours_wilted", "/ranking?trait=vpd_slope", "/setup", "/api", "/rate",
        "/agreement", "/idc", "/idc/table", "/idc/batch", "/idc/ranking",
    ]  # fmt: skip
    routes = [
        "overview", "map", f"readings?plot={plot}&day={day}", f"days?plot={plot}", "morning",
        "alerts", "ranking", "idc/ranking", "agreement", "plots", "assignments", "events",
        f"shots/{rated.shot_id}/frame.jpg", f"shots/{rated.shot_id}/heat-map.jpg",
        f"tables/readings?plot={plot}", f"downloads/days?plot={plot}", "downloads/ranking",
    ]  # fmt: skip
    for path in [*pages, *(f"{API}/{route}" for route in routes)]:
        timed("GET", path, repeats)
    for rater in ("first", "second"):
        timed("POST", f"{API}/rating/turns", repeats, json={"rater": rater})
    for trait in ("midday_mean", "vpd_slope"):  # which must be fitted
        timed("GET", f"/ranking?since={days[1]}&trait={trait}")


def time_changing(timed, rated, camera, days, other_plot):
    """Each change is taken back."""
    day = str(days[len(days) // 2])
    rating = {"rater": "third", "shot_id": rated.shot_id, "rating": 2}
    assignment, event = {"camera": camera, "plot": other_plot}, {"kind": "exclude", "start": day}
    for route, body in {"ratings": rating, "assignments": assignment, "events": event}.items():
        id = timed("POST", f"{API}/{route}", json=body).json()["id"]
        timed("DELETE", f"{API}/{route}/{id}")
    timed("POST", "/setup/cameras", data=assignment)
    timed("POST", f"/setup/cameras/{timed.last_id('assignments')}/remove")
    timed("POST", "/setup/diary", data=event)
    timed("POST", f"/setup/diary/{timed.last_id('events')}/remove")
    timed("POST", f"{API}/cameras/{camera}/checked")
    timed("POST", "/morning/unchecked", data={"camera": camera})
    for cancel in (False, True):
        timed("POST", "/aim", data={"camera": camera, "cancel": cancel})


def time_uploading(timed, plot_ids, days):
    """As dry runs. `hub_commands.py` times the imports themselves."""
    layout = timed.client.get(f"{API}/downloads/plots").text
    for route, table, fields in (
        ("layout", layout, {}),
        ("ratings", ratings_csv(plot_ids, days, "wilt"), {"kind": "wilt"}),
        ("ratings", ratings_csv(plot_ids, days, "IDC"), {"kind": "idc"}),
        ("weather", weather_csv(days), {"zone": SCHEDULE.timezone}),
    ):
        form = {"data": {**fields, "dry_run": True}, "files": {"file": ("table.csv", table)}}
        timed("POST", f"/setup/{route}", **form)


def time_photos(timed, plot, photo):
    upload = {"params": {"name": photo.name, "plot": plot}, "content": photo.read_bytes()}
    timed("POST", f"{API}/idc/photos", **upload)
    id = timed.last_id("idc")
    timed("GET", f"{API}/idc/ratings/{id}/overlay.jpg")
    timed("GET", f"/idc?shown={id}")
    timed("PATCH", f"{API}/idc/ratings/{id}", json={"is_healthy": True})
    timed("DELETE", f"{API}/idc/ratings/{id}")
    timed("POST", f"{API}/idc/batch", **upload)
    timed("GET", "/idc/batch")
    timed("POST", "/idc/batch/discard")


def prepare(store, days):
    if not ratings(store):
        add_ratings(store)
        weather = Upload("weather.csv", weather_csv(days).encode())
        import_weather(store, weather, terms=Terms(timezone=SCHEDULE.timezone))
    refresh_days(store)
    store.write("DELETE FROM rankings")  # so that no earlier run has fitted a narrowed one
    refit_rankings(store)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--photo", type=Path, help="of a soybean plot, for the IDC routes")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    store = Store(options.data_dir)
    overview, days = views.overview(store), days_with_readings(store, simulated=False)
    if not days:
        parser.error(f"{options.data_dir} holds no readings")
    store.now = lambda: overview.latest_at
    prepare(store, days)
    rated, plot_ids = ratings(store)[0], [plot.id for plot in plots(store)]
    other_plot = next(plot for plot in plot_ids if plot != rated.plot)
    size = f"{overview.cameras:,} cameras, {overview.readings:,} readings; ms"
    print(f"{size:65}{'first':>8}{'median':>8}{'worst':>8}")
    with (
        serving(store, 0, None, LiveState()) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=None) as client,
    ):
        timed = Timer(client)
        time_looking(timed, rated, rated.camera, days, options.repeats)
        time_changing(timed, rated, rated.camera, days, other_plot)
        time_uploading(timed, plot_ids, days)
        if options.photo:
            time_photos(timed, rated.plot, options.photo)
    print(f"over the target of {TARGET_MS} ms:", *timed.misses or ["none"], sep="\n  ")


if __name__ == "__main__":
    main()
