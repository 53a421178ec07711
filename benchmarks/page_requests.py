"""A request for each route of the hub, for `pages.py` to time. Each change is taken back."""

import re
from contextlib import contextmanager

import httpx
from season_tables import ratings_csv, weather_csv

from plotcam.hub.analysis.ranking import refit_rankings
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db import frames
from plotcam.hub.db.days import days_with_readings
from plotcam.hub.db.shots import sample_shots
from plotcam.hub.exports import DOWNLOADS, TABLES
from plotcam.hub.rating.fetching import budget
from plotcam.hub.rating.given import ratings
from plotcam.hub.rollout import Deployments
from plotcam.hub.trial.layout import plots
from tests.support import scenes
from tests.support.trial import SCHEDULE

API = "/api/v1"
PASSWORD = "only for a benchmark"


class Field:
    """What the requests need to know of the store."""

    def __init__(self, store, photo):
        self.store = store
        self.days = days_with_readings(store, simulated=False)
        self.day = self.days[len(self.days) // 2]
        self.plots = [plot.id for plot in plots(store)]
        rated = ratings(store)[0]
        self.plot, self.camera, self.shot_id = rated.plot, rated.camera, rated.shot_id
        self.other_plot = next(plot for plot in self.plots if plot != self.plot)
        self.frame = frames.frame_state(store, *rated.frame).path.read_bytes()
        plant = scenes.with_plant(scenes.soil(), {100: 0.75, 65: 0.25})
        self.photo = photo.read_bytes() if photo else scenes.file_bytes(plant, minutes=0)

    def settle(self):
        """What a running hub does in the background."""
        refresh_days(self.store)
        refit_rankings(self.store)

    @contextmanager
    def with_weather(self, timed):
        upload(timed, "weather", weather_csv(self.days), zone=SCHEDULE.timezone)
        id = last_id(timed, "imports")
        try:
            yield
        finally:
            timed("POST", f"/setup/imports/{id}/undo", note="of the weather")


@contextmanager
def sign_in(timed):
    timed("GET", "/sign-in", repeated=True)
    timed("POST", "/sign-in", data={"password": PASSWORD})
    yield
    timed("POST", "/sign-out")


def looking(timed, field):
    day, plot, camera, shot = field.day, field.plot, field.camera, field.shot_id
    frames.store_frame(field.store, camera, frames.PREVIEW, field.frame, fetched=False)
    pages = [
        "/", f"/?day={day}&second=36000", f"/?day={day}&show=p90",
        f"/plot?id={plot}", f"/plot?id={plot}&day={day}", "/morning", "/cameras",
        f"/camera?name={camera}", f"/aim?camera={camera}", "/ranking",
        "/ranking?trait=hours_wilted", "/ranking?trait=vpd_slope", "/setup", "/api", "/rate",
        "/agreement", "/idc", "/idc/table", "/idc/batch", "/idc/ranking",
        "/openapi.json", "/static/scales.css", "/static/forms.js",
    ]  # fmt: skip
    routes = [
        "overview", "map", f"readings?plot={plot}&day={day}", f"days?plot={plot}", "morning",
        "alerts", "ranking", "idc/ranking", "agreement", "plots", "assignments", "events",
        f"shots/{shot}/frame.jpg", f"shots/{shot}/heat-map.jpg", f"cameras/{camera}/preview.jpg",
        f"tables/readings?plot={plot}", f"downloads/days?plot={plot}", "downloads/ranking",
    ]  # fmt: skip
    for path in [*pages, *(f"{API}/{route}" for route in routes)]:
        timed("GET", path, repeated=True)
    for rater in ("first", "second"):
        timed("POST", f"{API}/rating/turns", repeated=True, json={"rater": rater})


def fitting(timed, field):
    """Rankings that nobody has asked for yet."""
    for since in field.days[1:3]:
        for trait in ("midday_mean", "vpd_slope"):
            timed("GET", f"/ranking?since={since}&trait={trait}")


def downloading(timed, _):
    for name in (*DOWNLOADS, "report"):
        timed.download(f"{API}/downloads/{name}")
    timed.download(f"{API}/downloads/readings", "identity")
    for name in TABLES:
        timed.download(f"{API}/tables/{name}", "identity")


def changing(timed, field):
    rating = {"rater": "third", "shot_id": field.shot_id, "rating": 2}
    assignment = {"camera": field.camera, "plot": field.other_plot}
    event = {"kind": "exclude", "start": str(field.day)}
    for route, body in {"ratings": rating, "assignments": assignment, "events": event}.items():
        id = timed("POST", f"{API}/{route}", json=body).json()["id"]
        timed("DELETE", f"{API}/{route}/{id}")
    timed("POST", "/setup/cameras", data=assignment)
    timed("POST", f"/setup/cameras/{last_id(timed, 'assignments')}/remove")
    timed("POST", "/setup/diary", data=event)
    timed("POST", f"/setup/diary/{last_id(timed, 'events')}/remove")
    timed("POST", "/rate/budget", data={"megabytes": budget(field.store).daily_bytes / 1e6})
    for zone in ("America/Chicago", SCHEDULE.timezone):
        timed("POST", "/setup/zone", data={"zone": zone})


def tending(timed, field):
    camera = {"camera": field.camera}
    Deployments(field.store.data_dir).public_key()  # which makes the key that signs settings
    timed("POST", f"{API}/cameras/{field.camera}/checked")
    timed("POST", "/morning/checked", data={**camera, "kind": "silent"})
    timed("POST", "/morning/unchecked", data=camera)
    unfetched = sample_shots(field.store, 1, seed=2)[0].id
    timed("POST", f"{API}/shots/{unfetched}/fetch")
    for cancel in (False, True):
        timed("POST", "/aim", data={**camera, "cancel": cancel})
        timed("POST", "/plot/fetch", data={"shot": unfetched, "cancel": cancel})
    for route, change in (("/camera/settings", {"interval_s": 600}), ("/camera/settings/undo", {})):
        serial = found_on(timed, f"/camera?name={field.camera}", r'name="serial" value="(\d+)"')
        timed("POST", route, data={**camera, "serial": serial, **change})


def uploading(timed, field):
    layout = timed.client.get(f"{API}/downloads/plots").text.replace(",G1,", ",renamed,")
    for answer in ("cancel", "accept"):  # it overwrites a genotype, so it waits for one
        waiting = httpx.URL(upload(timed, "layout", layout).headers["location"]).params["waiting"]
        timed("GET", f"/setup?waiting={waiting}")
        timed("POST", f"/setup/waiting/{waiting}/{answer}")
    timed("POST", f"/setup/imports/{last_id(timed, 'imports')}/undo", note="of the layout")
    for kind, trait in (("wilt", "wilt"), ("idc", "IDC")):
        upload(timed, "ratings", ratings_csv(field.plots, field.days, trait), kind=kind)
        timed("POST", f"/setup/imports/{last_id(timed, 'imports')}/undo", note=f"of {trait}")


def photographing(timed, field):
    photo = {"params": {"name": "a.jpg", "plot": field.plot}, "content": field.photo}
    first_bytes = {**photo, "content": field.photo[:200_000]}
    timed("POST", f"{API}/idc/capture-time", **first_bytes)
    id = timed("POST", f"{API}/idc/photos", **photo).json()["id"]
    timed("GET", f"{API}/idc/ratings/{id}/overlay.jpg")
    timed("GET", f"/idc?shown={id}")
    timed("POST", "/idc/healthy", data={"plot": field.plot})
    timed("POST", f"/idc/ratings/{id}/healthy?is_healthy=false")
    timed("POST", f"/idc/ratings/{id}/move", data={"plot": field.other_plot})
    timed("PATCH", f"{API}/idc/ratings/{id}", json={"is_healthy": True})
    timed("DELETE", f"{API}/idc/ratings/{id}")

    timed("POST", f"{API}/idc/batch", **photo)
    timed("POST", "/idc/batch/discard")
    timed("POST", f"{API}/idc/batch", **photo)
    timed("GET", "/idc/batch")
    waiting = found_on(timed, "/idc/batch", r"(/idc/batch/photos/\d+)")
    timed("GET", f"{waiting}.jpg")
    timed("POST", "/idc/batch/walk", data={"plot": field.plot})
    timed("POST", waiting, data={"plot": field.other_plot})
    kept = timed("POST", "/idc/batch/keep?" + found_on(timed, "/idc/batch", r"(seen=\w+)"))
    timed("POST", f"/idc/ratings/{httpx.URL(kept.headers['location']).params['shown']}/remove")


def upload(timed, route, table, **fields):
    form = {"data": fields, "files": {"file": ("table.csv", table)}}
    return timed("POST", f"/setup/{route}", note=fields.get("kind", ""), **form)


def last_id(timed, table):
    return max(row["id"] for row in timed.client.get(f"{API}/tables/{table}").json())


def found_on(timed, page, pattern):
    return re.search(pattern, timed.client.get(page).text)[1]


PARTS = {
    part.__name__: part
    for part in (looking, fitting, downloading, tending, photographing, uploading, changing)
}
