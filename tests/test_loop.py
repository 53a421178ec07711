"""The whole loop, with real frames and a real Mosquitto: score, rate, adapt, deploy, roll back."""

import csv
from collections import defaultdict
from datetime import datetime, timedelta
from statistics import fmean

import httpx
import pytest

from plotcam.camera.config import parse_config
from plotcam.camera.simulation import SimulatedCamera, SimulatedField
from plotcam.core.images import read_frame
from plotcam.core.protocol.link import Broker
from plotcam.hub.analysis.ranking import ranking_of
from plotcam.hub.db.cameras import statuses
from plotcam.hub.db.shots import shot
from plotcam.hub.db.store import Store
from plotcam.hub.exports import export_table
from plotcam.hub.service import running_hub
from plotcam.wilt import WiltModel
from tests.support.mosquitto import wait_until

GENOTYPES = {"4-228": "Droopy", "3-106": "Droopy", "16-60": "Sturdy", "15-29": "Sturdy"}
START = datetime.fromisoformat("2019-08-13T11:15-04:00")
END = START + timedelta(hours=4, minutes=15)
FRAME_COUNT = len(GENOTYPES) * 17
RATING_COUNT = 50


def harsher(row):
    return min(int(row["rating"]) + 1, 4)


class Archive:
    """The real frames of these plots, and a breeder who is one point harsher than the experts."""

    def __init__(self, folder):
        self._folder = folder
        with (folder / "labels.csv").open() as labels:
            self._rows = [row for row in csv.DictReader(labels) if row["plot"] in GENOTYPES]

    def frame(self, plot, at):
        return self._folder / self._nearest(plot, at)["file"]

    def rating(self, plot, at):
        return harsher(self._nearest(plot, at))

    def error_on_other_days(self, model):
        """Against the breeder, on frames that no camera has shot and nobody has rated here."""
        day = str(START.date())
        others = [row for row in self._rows if row["rating"] and not row["time"].startswith(day)]
        return fmean(
            abs(model.score(read_frame(self._folder / row["file"])).wilt - harsher(row))
            for row in others[::3]
        )

    def _nearest(self, plot, at):
        rows = (row for row in self._rows if row["plot"] == plot)
        return min(rows, key=lambda row: abs(datetime.fromisoformat(row["time"]) - at))


def camera_over(plot, archive, broker, public_key, folder):
    place = {"latitude": 35.18, "longitude": -79.68, "timezone": "America/New_York"}
    config = {
        "station": {"field": "sandhills", "camera": f"cam-{plot}", "plot": plot, **place},
        "model": {"public_key": public_key},
        "mqtt": {"url": broker.url},
    }
    return SimulatedCamera(parse_config(config, folder / plot), lambda at: archive.frame(plot, at))


def scores_by_model(store):
    """{model: {(plot, time): wilt}}"""
    columns, rows = export_table(store, "readings")
    scores = defaultdict(dict)
    for row in (dict(zip(columns, row, strict=True)) for row in rows):
        if row["wilt"] is not None:
            scores[row["model"]][row["plot"], datetime.fromisoformat(row["slot"])] = row["wilt"]
    return scores


def ranked_on(store):
    """The model behind the default ranking, which must put the genotypes in the experts' order."""
    ranking = ranking_of(store)
    (treatment,) = ranking.treatments
    assert [one.genotype for one in treatment.genotypes] == ["Sturdy", "Droopy"]
    return ranking.model


@pytest.mark.timeout(900)
def test_a_breeders_ratings_improve_the_model_on_every_camera(data, broker, plotcam, tmp_path):
    archive, hub_dir = Archive(data / "wilt"), tmp_path / "hub"

    def hub(*arguments):
        return plotcam("hub", *arguments, "--data-dir", hub_dir).stdout

    def serve_until(condition):
        return wait_until(lambda: field.deliver(timeout_s=120) or condition(), timeout_s=120)

    def all_run(model):
        return [status.model for status in statuses(store)] == [model] * len(GENOTYPES)

    layout = tmp_path / "layout.csv"
    layout.write_text("plot,genotype\n" + "".join(f"{p},{g}\n" for p, g in GENOTYPES.items()))
    hub("import", "plots", layout)
    public_key = hub("key").strip()
    cameras = [camera_over(plot, archive, broker, public_key, tmp_path) for plot in GENOTYPES]
    bundled = WiltModel.load().id

    with (
        Store(hub_dir) as store,
        running_hub(store, Broker(broker.url)) as running,
        httpx.Client(base_url=f"{running.url}/api/v1", timeout=120, trust_env=False) as api,
        SimulatedField(cameras, START) as field,
    ):
        # An afternoon is shot, scored and ranked.
        list(field.run_until(END))
        serve_until(lambda: len(scores_by_model(store)[bundled]) == FRAME_COUNT)
        before = scores_by_model(store)[bundled]
        assert ranked_on(store) == bundled

        # The breeder rates the frames that the hub picks, and fetches from the cameras.
        def next_frame():
            return api.post("/rating/turns", json={"rater": "A"}).json()["shot_id"]

        for _ in range(RATING_COUNT):
            shown = shot(store, serve_until(next_frame))
            rating = archive.rating(shown.plot, shown.at)
            answer = {"rater": "A", "shot_id": shown.id, "rating": rating}
            api.post("/ratings", json=answer).raise_for_status()

        # The model is adapted and deployed, and the cameras score the afternoon again.
        hub("export", "dataset", "--out", tmp_path / "dataset")
        file = tmp_path / "adapted.onnx"
        plotcam(
            "train", "wilt", tmp_path / "dataset/labels.csv", "--from", "bundled", "--out", file
        )
        adapted = WiltModel.load(file).id
        hub("deploy", file)
        serve_until(
            lambda: all_run(adapted) and len(scores_by_model(store)[adapted]) == FRAME_COUNT
        )

        assert scores_by_model(store)[bundled] == before
        old, new = map(archive.error_on_other_days, (WiltModel.load(), WiltModel.load(file)))
        assert new < 0.95 * old
        assert ranked_on(store) == adapted

        # One command takes it back, and the next frames are the bundled model's.
        hub("rollback")
        serve_until(lambda: all_run(bundled))
        assert ranked_on(store) == bundled
        list(field.run_until(END + timedelta(minutes=15)))
        serve_until(lambda: len(scores_by_model(store)[bundled]) == FRAME_COUNT + len(GENOTYPES))
        assert len(scores_by_model(store)[adapted]) == FRAME_COUNT
        rows = csv.DictReader(hub("models", "--format", "csv").splitlines())
        assert {(row["running"], row["state"]) for row in rows} == {(bundled, "running")}
