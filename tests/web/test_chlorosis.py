import re
import shutil
from datetime import timedelta
from io import BytesIO

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from plotcam.hub.analysis.refresh import refresh_photo_ratings
from plotcam.hub.db.idc_ratings import idc_ratings
from plotcam.hub.db.store import IDC_MODEL_NAME, Store
from plotcam.hub.idc.batch import batch_list, fingerprint
from plotcam.hub.service import collecting
from plotcam.hub.trial.location import set_timezone
from plotcam.hub.web import create_app
from plotcam.idc import IdcModel, rate_photos
from plotcam.idc.casts import warming
from tests.support.mosquitto import wait_until
from tests.support.pages import NOW, lay_out
from tests.support.released import IDC_MODEL, released_hub
from tests.support.scenes import chart, file_bytes, lit, pasted, soil, with_plant

GROUND = soil((300, 400))
WARM_LIGHT = (1.2, 1.0, 0.8)


@pytest.fixture
def send(client, store):
    lay_out(store, "plot_id,plot,row,column\nA_1,101,1,1\nA_2,102,1,2\nB_1,201,2,1\nB_2,202,2,2\n")

    def post(content, name="image.jpg", **query):
        response = client.post(
            "/api/v1/idc/photos", content=content, params={"name": name, **query}
        )
        return response.json()

    return post


@pytest.fixture
def hold(client, send):
    def post(content, name, walk_from=None):
        query = {"name": name, "walk_from": walk_from}
        assert client.post("/api/v1/idc/batch", content=content, params=query).is_success

    return post


def plant(hue_deg=100, minutes=None, light=(1, 1, 1)):
    return file_bytes(lit(with_plant(GROUND, {hue_deg: 1}), light), minutes)


def chart_shot(minutes=None):
    return file_bytes(lit(pasted(GROUND, chart(35)), WARM_LIGHT), minutes)


def plant_and_chart(minutes):
    picture = pasted(with_plant(soil(), {100: 1}, (0.7, 0.5), 0.25), chart(45), (150, 30))
    return file_bytes(picture, minutes)


def listed(store):
    return [line.plot for line in batch_list(store, "")]


def keep(client, store):
    return client.post("/idc/batch/keep", params={"seen": fingerprint(batch_list(store, ""))})


def pictures(store):
    return list(store.data_dir.glob("pictures/*/*"))


def test_each_walk_is_a_stretch_and_the_ranking_and_report_say_so(send, client, store):
    plots = [f"p{n}" for n in range(16)]
    lay_out(store, "plot,line\n" + "".join(f"{id},G{n % 4}\n" for n, id in enumerate(plots)))
    for n, plot in enumerate(plots):
        is_evening = n >= 8
        light = warming(-0.08 if is_evening else 0.08)
        send(plant(80 - 6 * (n % 4) + n % 3, n + 300 * is_evening, light), plot=plot)
    refresh_photo_ratings(store)
    assert [one.stretch for one in idc_ratings(store)] == [1] * 8 + [2] * 8
    for page in ("/idc/ranking", "/api/v1/downloads/report"):
        text = client.get(page).text
        assert "No chart vouches for the colours of 16 photos" in text
        assert "brought to one level" in text
    assert "shift in hue was estimated" in text


def test_the_real_photos_get_their_ratings_and_the_walk_turns_at_the_rows_end(send, store, data):
    photos = sorted((data / "idc/photos").glob("*.[jp][pn]g"))
    outcomes = [
        send(path.read_bytes(), plot=plot)
        for path, plot in zip(photos, ("A_1", "A_2"), strict=True)
    ]
    assert sorted(outcome["rating"] for outcome in outcomes) == [2, 5]
    assert [outcome["next_plot"] for outcome in outcomes] == ["A_2", "B_2"]
    assert all(rating.photo.is_file() for rating in idc_ratings(store))


@pytest.mark.parametrize(
    "name", ["B_1_idc_2026-06-20 10_15_03.120-05_00.jpg", "201_idc_2026-06-20 10_15_03.jpg"]
)
def test_the_chosen_plot_wins_over_a_field_book_name(send, client, name):
    assert send(plant(90), name)["plot"] == "B_1"
    outcome = send(plant(), name, plot="101")
    assert (outcome["plot"], outcome["named_plot"]) == ("A_1", "B_1")
    assert "The photo itself names plot B_1." in outcome["detail"]
    assert "named B_1" in client.get("/idc/table").text


def test_with_no_layout_the_chosen_plot_wins(client):
    for photo, chosen, kept in ((plant(), "007", "007"), (plant(90), "", "P5")):
        query = {"name": "P5_idc_2026-06-20 10_15_03.jpg", "plot": chosen}
        assert client.post("/api/v1/idc/photos", content=photo, params=query).json()["plot"] == kept


def test_a_chart_corrects_photos_from_the_same_device_only(send, store):
    assert not send(plant(90, -5, WARM_LIGHT), plot="B_1", device="phone")["calibrated"]
    assert send(chart_shot(minutes=0), device="phone")["quality"] == "chart"
    assert send(plant(90, 5, WARM_LIGHT), plot="A_1", device="phone")["calibrated"]
    assert not send(plant(90, 6, WARM_LIGHT), plot="A_2", device="tablet")["calibrated"]
    refresh_photo_ratings(store)
    *corrected, uncorrected = (abs(rating.hue_deg - 90) for rating in idc_ratings(store))
    assert max(corrected) < 3 < 10 < uncorrected


def test_a_fresh_photo_with_no_exif_is_timed_by_the_hub(send, store):
    send(chart_shot(), fresh=True)
    store.now = lambda: NOW + timedelta(minutes=25)
    assert "25 minutes old" in send(plant(), plot="A_1", fresh=True)["detail"]
    assert not send(plant(90), plot="A_2")["calibrated"]


def test_a_photo_sent_twice_counts_once_but_a_second_photo_is_kept(send, store):
    for minutes in (0, 0, 1):
        send(plant(minutes=minutes), plot="A_1")
    for hue_deg in (100, 100, 90):
        send(plant(hue_deg), plot="A_2")
    assert [rating.plot for rating in idc_ratings(store)] == ["A_1", "A_1", "A_2", "A_2"]


def test_a_photo_sent_again_for_another_plot_moves(send, store):
    first = send(plant(minutes=0), "101.jpg", plot="A_1")
    again = send(plant(minutes=0), "renamed.jpg", plot="A_2")
    assert "moves here from plot A_1" in again["detail"]
    assert send(plant(minutes=0), "101.jpg")["plot"] == "A_2"
    assert [(one.id, one.plot) for one in idc_ratings(store)] == [(first["id"], "A_2")]


def test_a_fresh_photo_sent_again_after_a_lost_reply_keeps_its_time(send, store):
    send(plant(), plot="A_1", fresh=True)
    store.now = lambda: NOW + timedelta(minutes=3)
    send(plant(), plot="A_1", fresh=True)
    refresh_photo_ratings(store)
    assert [one.taken_at for one in idc_ratings(store)] == [NOW]


def test_setting_the_zone_keeps_the_cameras_clock_and_one_rating(send, store, client):
    send(plant(minutes=0), plot="A_1")
    set_timezone(store, "America/Chicago")
    assert "2026-06-20T12:00:00-05:00" in client.get("/api/v1/downloads/idc").text
    send(plant(minutes=0), plot="A_1")
    assert len(idc_ratings(store)) == 1


def test_an_edited_copy_replaces_its_original(send, store):
    send(plant(100, minutes=0), "IMG_1.jpg", plot="A_1")
    send(plant(45, minutes=0), "IMG_1.jpeg", plot="A_1")
    assert [one.rating for one in idc_ratings(store)] == [5]
    assert len(pictures(store)) == 1


def test_a_released_hubs_chart_applies_and_its_photo_counts_once(tmp_path):
    with Store(released_hub(tmp_path / "hub")) as store:
        client = TestClient(create_app(store), "http://127.0.0.1")
        before, device = idc_ratings(store), store.value("SELECT device FROM idc_photos")
        query = {"name": "image.jpg", "plot": "U11", "device": device}
        outcome = client.post("/api/v1/idc/photos", content=plant(minutes=1), params=query).json()
        assert outcome["calibrated"]
        assert [one.id for one in idc_ratings(store)][:-1] == [one.id for one in before[:-1]]


def test_a_rating_is_moved_through_the_api(send, store, client):
    url = f"/api/v1/idc/ratings/{send(plant(), plot='A_1')['id']}"
    assert client.patch(url, json={"plot": "A_9"}).status_code == 400
    assert client.patch(url, json={"plot": "202"}).is_success
    assert [one.plot for one in idc_ratings(store)] == ["B_2"]
    assert client.delete(url).is_success
    assert pictures(store) == []
    assert send(plant(), plot="A_1")["id"]


def test_photos_sent_one_by_one_end_as_the_command_rates_them(send, store, client, tmp_path):
    walk = zip((89, 74, 64, 58, 50), (0.1, 0.02, 0.14, 0.06, 0.08), strict=True)
    paths = [tmp_path / f"{index}.jpg" for index in range(5)]
    for index, (hue_deg, warmth) in enumerate(walk):
        paths[index].write_bytes(plant(hue_deg, index, warming(warmth)))
        send(paths[index].read_bytes(), paths[index].name, plot="A_1")
    for healthy, anchor in (([], "walk"), (paths[:1], "healthy")):
        client.patch("/api/v1/idc/ratings/1", json={"is_healthy": bool(healthy)})
        rows = client.get("/api/v1/tables/idc").json()
        results = [result for _, result in rate_photos(paths, IdcModel.load(), healthy=healthy)]
        assert {row["anchor"] for row in rows} == {anchor}
        scores = [result.score for result in results]
        assert [row["score"] for row in rows] == pytest.approx(scores, abs=0.03)


def test_undated_photos_of_another_week_are_another_walk(send, store):
    for week, light in enumerate((1, warming(0.1))):
        store.now = lambda week=week: NOW + timedelta(weeks=week)
        for hue_deg in (89, 74, 64, 58):
            send(plant(hue_deg, light=light), plot="A_1")
    refresh_photo_ratings(store)
    first_week = [one.hue_deg for one in idc_ratings(store)[:4]]
    assert first_week == pytest.approx([89, 74, 64, 58], abs=0.6)


def test_only_a_photographed_plot_can_be_named_as_healthy(send, client):
    assert "has no photo" in client.post("/idc/healthy", data={"plot": "A_1"}).json()["detail"]


def test_a_running_hub_rates_its_photos_again_with_a_new_model(send, store, client):
    ids = [send(plant(hue_deg), plot="A_1")["id"] for hue_deg in (100, 64)]
    shutil.copy(IDC_MODEL, store.data_dir / IDC_MODEL_NAME)
    expected = [(id, IdcModel.load(IDC_MODEL).id) for id in ids]
    with collecting(store, None):
        wait_until(lambda: [(one.id, one.model) for one in idc_ratings(store)] == expected)
    overlay = client.get(f"/api/v1/idc/ratings/{ids[1]}/overlay.jpg").content
    assert Image.open(BytesIO(overlay)).size == (400, 300)


def test_a_rating_whose_photo_is_lost_stands_and_says_so(send, store):
    send(plant(64), plot="A_1")
    pictures(store)[0].unlink()
    shutil.copy(IDC_MODEL, store.data_dir / IDC_MODEL_NAME)
    assert refresh_photo_ratings(store) == 0
    [rating] = idc_ratings(store)
    assert (rating.rating, rating.model) == (3, IdcModel.load().id)
    assert "could not be made again" in rating.detail


def test_a_batch_follows_the_walk_past_charts_refusals_and_named_photos(hold, store, client):
    hold(plant(minutes=4), "IMG_4.jpg", "A_1")
    hold(plant_and_chart(0), "IMG_0.jpg", "A_1")
    hold(file_bytes(GROUND, 1), "IMG_1.jpg", "A_1")
    hold(chart_shot(2), "IMG_2.jpg", "A_1")
    hold(plant(minutes=3), "202-p.jpg", "A_1")
    hold(plant(90, minutes=4), "IMG_4.png", "A_1")
    hold(plant(minutes=5), "IMG_5.jpg", "A_1")
    assert listed(store) == [None, "A_1", None, "B_2", "B_1", "B_1", None]
    assert "the walk has no more plots" in client.get("/idc/batch").text
    assert idc_ratings(store) == []
    keep(client, store)
    assert [(one.plot, one.anchor) for one in idc_ratings(store)] == [
        ("B_2", "chart"),
        ("B_1", "chart"),
    ]
    assert len(pictures(store)) == 2


def test_where_most_photos_hold_a_chart_they_take_plots(hold, store):
    for minutes in range(3):
        hold(plant_and_chart(minutes), f"IMG_{minutes}.jpg", "A_1")
    assert listed(store) == ["A_1", "A_2", "B_2"]


def test_a_batch_sent_again_from_the_right_plot_moves_its_photos(hold, store, client):
    for first_plot in ("A_1", "A_2"):
        for minutes in (0, 1, 1):
            hold(plant(minutes=minutes), f"IMG_{minutes}.jpg", first_plot)
        keep(client, store)
    assert [one.plot for one in idc_ratings(store)] == ["A_2", "B_2"]


def test_only_the_list_that_was_seen_is_kept(hold, store, client):
    hold(plant(minutes=1), "b.jpg", "A_1")
    seen = fingerprint(batch_list(store, ""))
    hold(plant(90, minutes=0), "a.jpg", "A_1")
    assert "list has changed" in client.post(f"/idc/batch/keep?seen={seen}").json()["detail"]
    client.post("/idc/batch/discard")
    assert (idc_ratings(store), listed(store), pictures(store)) == ([], [], [])


def test_what_cannot_be_kept_says_why(send, store):
    assert send(file_bytes(soil()), plot="A_1")["quality"] == "no_plant"
    assert send(b"not a photo", plot="A_1")["quality"] == "unreadable"
    assert "Not kept" in send(plant())["detail"]
    assert send(plant(), plot="A_9") == {"detail": "The layout has no plot 'A_9'."}
    assert idc_ratings(store) == []


def test_a_broken_model_in_the_hubs_folder_is_not_passed_over(send, store):
    (store.data_dir / IDC_MODEL_NAME).write_text("{}")
    assert IDC_MODEL_NAME in send(plant(), plot="A_1")["detail"]


@pytest.fixture
def drop(client, store):
    """Sends one replicate of a trial whose lines all rate 2."""
    hues_deg = {"Green": (78, 78.5, 77.5), "Pale": (74, 74.5, 75), "Paler": (71, 71.5, 70.5)}
    rows = "".join(f"{name}{rep},{name},{rep}\n" for name in hues_deg for rep in range(3))
    lay_out(store, f"plot,genotype,rep\n{rows}")

    def post(rep):
        for name, hues in hues_deg.items():
            query = {"name": f"{name}{rep}.png"}
            client.post("/api/v1/idc/photos", content=plant(hues[rep]), params=query)

    return post


def test_the_ranking_rests_on_the_scores_of_every_photo_so_far(drop, client, store):
    for rep in range(3):
        client.get("/idc/ranking")
        drop(rep)
    refresh_photo_ratings(store)
    page = client.get("/idc/ranking").text
    assert {one.rating for one in idc_ratings(store)} == {2}
    assert "Not ranked" not in page
    assert len(re.findall(r"\b3 plots", page)) >= 3
    assert page.index(">Green<") < page.index(">Pale<") < page.index(">Paler<")
    assert client.get("/api/v1/downloads/idc").text.count("\n") == 10


def test_no_ranking_is_shown_while_photos_are_out_of_date(drop, client, store, monkeypatch):
    drop(0)
    shutil.copy(IDC_MODEL, store.data_dir / IDC_MODEL_NAME)
    monkeypatch.setattr("plotcam.hub.web.pages.ranking.PAGE_PATIENCE_S", 0)
    page = client.get("/idc/ranking").text
    assert "Rating 3 photos again" in page
    assert "Green" not in page
    assert client.get("/api/v1/idc/ranking").json()["model"] == IdcModel.load(IDC_MODEL).id
