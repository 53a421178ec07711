import csv
import io
import re
from datetime import timedelta

import pytest
from python_calamine import CalamineWorkbook

from plotcam.core.images import read_rgb
from plotcam.core.protocol.messages import Health, Rollout
from plotcam.hub.db import frames
from plotcam.hub.db.assignments import assignments
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.events import events
from plotcam.hub.db.plots import layout
from plotcam.hub.db.shots import nearest_shot
from plotcam.hub.exports import DOWNLOADS, TABLES
from plotcam.wilt.maps import WILT_COLOURS
from tests.support.idc_ratings import add_idc_rating
from tests.support.pages import LAST_DAY, PAGES, jpeg, lay_out, record, text_of
from tests.support.trial import DAY, NOON, day_of_readings, reading, status


def map_of(client, **query):
    return re.findall(
        r'class="plot [^"]*" href="[^"]*" title="([^"]*)"', client.get("/", params=query).text
    )


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("/", "No readings yet"),
        ("/morning", "No camera has reported yet"),
        ("/cameras", "No camera has reported yet"),
        ("/ranking", "Nothing to rank yet"),
        ("/agreement", "No ratings to compare yet"),
        ("/idc", "Add the trial's layout"),
        ("/idc/table", "No photo has been rated yet"),
        ("/idc/ranking", "Nothing to rank yet"),
        ("/setup", "Only the plot's id is required"),
    ],
)
def test_an_empty_hub_says_what_to_do(client, path, advice):
    assert advice in text_of(client.get(path))


@pytest.mark.parametrize(
    "fields",
    [{"quality": "dark"}, {"simulated": True}, {"slot": None, "clock": "unsynced"}, {"plot": None}],
)
def test_every_page_opens_on_a_single_odd_reading(client, store, fields):
    record(store, [reading(**{"plot": "1", **fields})])
    for path in PAGES:
        allowed = (200, 404) if path.startswith("/plot") else (200,)
        assert client.get(path).status_code in allowed, path


def test_the_map_shows_the_chosen_moment_or_the_days_trait(client, store):
    record_status(store, status())
    lay_out(store, "plot,genotype\np1,Benning\np2,Woodruff\n")
    record(store, day_of_readings(lambda hours: 3.0 if abs(hours) <= 2.5 else 0.5))
    assert map_of(client) == ["p1, Benning: 3.0", "p2, Woodruff: no reading"]
    assert map_of(client, day=DAY, second=8 * 3600)[0] == "p1, Benning: 0.5"
    assert map_of(client, show="midday_mean")[0] == "p1, Benning: 3.0"
    assert re.fullmatch(r"p1, Benning: 5\.\d h", map_of(client, show="hours_wilted")[0])
    assert map_of(client, day=DAY - timedelta(1))[0] == "p1, Benning: no reading"


def test_the_map_of_a_day_under_way_opens_on_its_newest_reading(client, store):
    store.now = lambda: NOON + timedelta(hours=3)
    record_status(store, status())
    record(store, [reading(1, NOON, wilt=1.0), reading(2, store.now(), wilt=2.0)])
    assert map_of(client) == ["p1: 2.0"]


def test_the_map_says_when_it_mixes_models(client, store):
    record(store, [reading(), reading(camera="cam-2", plot="p2", model="m2")])
    assert "different models (m1, m2)" in text_of(client.get("/"))


def test_a_plots_curve_breaks_where_nothing_was_scored(client, store):
    record_status(store, status())
    readings = day_of_readings(2.0)
    readings[20] = reading(21, readings[20].slot, quality="fogged")
    record(store, readings[:40] + readings[45:])
    response = client.get("/plot?id=p1")
    assert re.search(r'class="curve" d="([^"]*)"', response.text)[1].count("M") == 3
    assert "midday mean 2.0" in text_of(response)
    assert "fogged" in text_of(response)


def test_a_frame_and_its_heat_map_come_only_once_fetched(client, store, trial):
    shot = nearest_shot(store, "1", NOON, 0)
    assert client.get(f"/api/v1/shots/{shot.id}/frame.jpg").status_code == 404
    assert frames.waiting_frames(store) == 0
    assert "Waiting for cam-1" in text_of(client.post("/plot/fetch", data={"shot": shot.id}))
    page = f"/plot?id=1&shot={shot.id}"
    frames.fail_frame(store, shot.camera, shot.capture, "it was thinned away")
    assert "No picture from cam-1: it was thinned away" in text_of(client.get(page))
    frames.store_frame(store, shot.camera, shot.capture, jpeg())
    assert client.get(f"/api/v1/shots/{shot.id}/frame.jpg").content == jpeg()


def test_a_camera_is_aimed_by_a_picture_taken_on_request(client, store, trial):
    assert "Waiting for cam-1" in text_of(client.post("/aim", data={"camera": "cam-1"}))
    frames.store_frame(store, "cam-1", frames.PREVIEW, jpeg())
    source = re.search(r'<img [^>]*src="([^"]*)"', client.get("/aim?camera=cam-1").text)[1]
    assert client.get(source).content == jpeg()


@pytest.mark.parametrize("patches", [[[0, 0, 0, 4, 4, 4]] * 7, [[0] * 6 + [4] * 6] * 9])
def test_a_heat_map_shows_the_cameras_own_patch_scores_on_any_grid(client, store, patches):
    record(store, [reading(patches=patches)])
    frames.store_frame(store, "cam-1", "c1", jpeg())
    picture = read_rgb(client.get("/api/v1/shots/1/heat-map.jpg").content).astype(float)
    contrast = (picture[:400, :200] - picture[:400, 360:560]).mean()
    assert contrast > 0.5 * (sum(WILT_COLOURS[0]) - sum(WILT_COLOURS[4])) / 3


def test_the_morning_list_follows_the_walk_and_lets_sleepers_lie(client, store, trial):
    for camera in ("cam-9", "cam-16", "cam-2"):
        record_status(store, status(camera=camera, health=Health(cpu_temp_c=85)))
    wake = store.now() + timedelta(hours=10)
    record_status(store, status(camera="cam-3", state="asleep", next_wake=wake))
    text = text_of(client.get("/morning"))
    assert re.findall(r"Plot (\d+)", text) == ["2", "16", "9"]
    assert "21 cameras (1 asleep)" in text


def test_each_cameras_model_is_shown(client, store):
    refusal = Rollout(state="refused", detail="its self-test failed")
    record_status(store, status(model="old", rollout=refusal))
    record_status(store, status(camera="cam-2", model="new"))
    text = text_of(client.get("/cameras"))
    assert re.search("cam-1 .* old refused another: its self-test failed .* cam-2 .* new", text)


def test_the_ranking_page_agrees_with_its_download_and_the_api(client, trial):
    [treatment] = client.get("/api/v1/ranking").json()["treatments"]
    ranked = [one["genotype"] for one in treatment["genotypes"]]
    rows = csv.DictReader(io.StringIO(client.get("/api/v1/downloads/ranking").text[1:]))
    text = text_of(client.get("/ranking"))
    assert re.findall(r"\bG\d\b", text) == ranked == [row["genotype"] for row in rows]
    assert trial.effects[ranked[0]] < 0 < trial.effects[ranked[-1]]
    assert f"heritability {treatment['heritability']:.2f}" in text
    assert "{low:.2f} to {high:.2f}".format(**treatment["genotypes"][0]) in text


def test_a_ranking_that_cannot_be_made_says_why(client, store):
    record_status(store, status())
    lay_out(store, "plot,genotype\np1,Benning\n")
    record(store, day_of_readings(2.0))
    assert "Not ranked." in text_of(client.get("/ranking?since=&until="))


def test_every_export_downloads(client, trial):
    for name, download in DOWNLOADS.items():
        response = client.get(f"/api/v1/downloads/{name}")
        assert download.file_name in response.headers["content-disposition"]
    workbook = CalamineWorkbook.from_filelike(
        io.BytesIO(client.get("/api/v1/downloads/workbook").content)
    )
    assert len(workbook.get_sheet_by_name("plots", load_merged_cells=False).to_python()) == 25
    for name in TABLES:
        assert isinstance(client.get(f"/api/v1/tables/{name}?plot=1").json(), list)
    assert len(client.get("/api/v1/tables/days", params={"since": LAST_DAY}).json()) == 24


def test_the_api_answers_as_its_description_says(client, trial):
    description = client.get("/openapi.json").json()
    paths = [path for path, methods in description["paths"].items() if "get" in methods]
    for path in (path for path in paths if "{" not in path):
        assert client.get(path, params={"plot": "1", "day": DAY}).status_code == 200, path
        assert description["paths"][path]["get"]["responses"]["200"]["content"]
        assert path in text_of(client.get("/api"))
    assert client.get("/docs").status_code == 404


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/plot?id=nope", 404, "no plot 'nope'"),
        ("/plot?id=1&shot=99999999999999999999", 422, "shot"),
        ("/plot?id=1&day=0001-01-01", 422, "day"),
        ("/?day=13/08", 422, "day"),
        ("/ranking?model=nope", 400, "the model 'nope'"),
        ("/api/v1/downloads/nope", 404, "Choose from"),
        ("/api/v1/tables/nope", 400, "choose from"),
        ("/api/v1/map?at=0001-01-01T00:00:00%2B12:00", 422, "at"),
        ("/aim?camera=a/b", 400, "cannot name a camera"),
    ],
)
def test_a_bad_request_is_told_its_cause(client, trial, path, status, cause):
    assert cause in text_of(client.get(path, headers={"accept": "text/html"}), status)
    assert cause in client.get(path).json()["detail"]


def upload(client, content, **form):
    return client.post("/setup/layout", files={"file": ("my trial.csv", content)}, data=form)


def test_a_layout_is_uploaded_as_people_keep_it(client, store, data):
    content = (data / "trials/fieldbook/training_sample.csv").read_bytes()
    assert "Saved." in text_of(upload(client, content, plot="", sheet=""))
    assert (layout(store)[0].id, layout(store)[0].genotype) == ("23TRN010_0101", "Barrie")
    assert "Plot 23TRN010_0101" in text_of(client.get("/plot?id=0101 "))


def test_a_dated_assignment_moves_readings_and_can_be_taken_back(client, store, trial):
    def days_of(plot):
        return len(client.get("/api/v1/days", params={"plot": plot}).json())

    form = {"camera": "cam-1", "plot": "new", "since": f"{LAST_DAY}T00:00", "is_new": "on"}
    assert "on plot new" in text_of(client.post("/setup/cameras", data=form))
    [assignment] = assignments(store)
    assert assignment.since.isoformat() == f"{LAST_DAY}T04:00:00+00:00"
    assert (days_of("1"), days_of("new")) == (2, 1)
    client.post(f"/setup/cameras/{assignment.id}/remove")
    assert (days_of("1"), days_of("new")) == (3, 0)


def test_an_exclusion_empties_its_days_and_shows_on_the_curves(client, store, trial):
    form = {"kind": "exclude", "start": LAST_DAY, "end": "", "plot": "1"}
    client.post("/setup/diary", data=form)
    assert client.get("/api/v1/days?plot=1").json()[-1]["midday_mean"] is None
    assert client.get("/plot?id=1").text.count('<rect class="exclude"') == 2
    assert 'class="exclude"' not in client.get("/plot?id=2").text
    assert client.delete(f"/api/v1/events/{events(store)[0].id}").status_code == 204
    assert client.get("/api/v1/days?plot=1").json()[-1]["midday_mean"] > 0


def test_a_time_is_never_read_in_a_guessed_zone(client, store):
    form = {"kind": "rain", "start": "2026-08-11", "start_time": "10:00"}
    assert "time zone" in text_of(client.post("/setup/diary", data=form), 400)
    client.post("/setup/zone", data={"zone": "Asia/Tokyo"})
    client.post("/setup/diary", data=form)
    assert events(store)[0].start.isoformat() == "2026-08-11T01:00:00+00:00"


def test_imported_chlorosis_ratings_on_another_scale_are_shown(client, store):
    add_idc_rating(store, "p1", 7.5)
    assert "7.5 Plot p1 From an imported table." in text_of(client.get("/idc?plot=p1"))
    assert "7.5" in text_of(client.get("/idc/table"))
