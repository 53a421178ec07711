from datetime import timedelta

import pytest

from plotcam.hub.db.idc_ratings import idc_ratings
from plotcam.hub.db.store import IDC_MODEL_NAME
from tests.support.pages import NOW, lay_out
from tests.support.scenes import chart, file_bytes, lit, pasted, soil, with_plant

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


def plant(hue_deg=100, minutes=None, light=(1, 1, 1)):
    return file_bytes(lit(with_plant(soil(), {hue_deg: 1}), light), minutes)


def chart_shot(minutes=None):
    return file_bytes(lit(pasted(soil(), chart(70)), WARM_LIGHT), minutes)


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
def test_a_field_book_name_wins_over_the_chosen_plot(send, name):
    assert send(plant(), name, plot="A_1")["plot"] == "B_1"


def test_with_no_layout_the_chosen_plot_wins(client):
    for chosen, kept in (("007", "007"), ("", "P5")):
        query = {"name": "P5_idc_2026-06-20 10_15_03.jpg", "plot": chosen}
        assert (
            client.post("/api/v1/idc/photos", content=plant(), params=query).json()["plot"] == kept
        )


def test_a_chart_corrects_later_photos_from_the_same_device_only(send, store):
    assert send(chart_shot(minutes=0), device="phone")["quality"] == "chart"
    photo = plant(90, minutes=5, light=WARM_LIGHT)
    assert send(photo, plot="A_1", device="phone")["calibrated"]
    assert not send(photo, plot="A_2", device="tablet")["calibrated"]
    assert not send(plant(minutes=-5), plot="B_1", device="phone")["calibrated"]
    corrected, uncorrected, _ = (abs(rating.hue_deg - 90) for rating in idc_ratings(store))
    assert corrected < 3 < 10 < uncorrected


def test_a_fresh_photo_with_no_exif_is_timed_by_the_hub(send, store):
    send(chart_shot(), fresh=True)
    store.now = lambda: NOW + timedelta(minutes=25)
    assert "25 minutes old" in send(plant(), plot="A_1", fresh=True)["detail"]
    assert not send(plant(), plot="A_2")["calibrated"]


def test_a_photo_sent_twice_counts_once_but_a_second_photo_is_kept(send, store):
    for minutes in (0, 0, 1):
        send(plant(minutes=minutes), plot="A_1")
    for hue_deg in (100, 100, 90):
        send(plant(hue_deg), plot="A_2")
    assert [rating.plot for rating in idc_ratings(store)] == ["A_1", "A_1", "A_2", "A_2"]


def test_what_cannot_be_kept_says_why(send, store):
    assert send(file_bytes(soil()), plot="A_1")["quality"] == "no_plant"
    assert send(b"not a photo", plot="A_1")["quality"] == "unreadable"
    assert "Not kept" in send(plant())["detail"]
    assert send(plant(), plot="A_9") == {"detail": "The layout has no plot 'A_9'."}
    assert idc_ratings(store) == []


def test_a_broken_model_in_the_hubs_folder_is_not_passed_over(send, store):
    (store.data_dir / IDC_MODEL_NAME).write_text("{}")
    assert IDC_MODEL_NAME in send(plant(), plot="A_1")["detail"]


def test_photos_rank_the_genotypes(client, store):
    hues_deg = {"Green": (100, 102, 104), "Pale": (64, 75, 64), "Dead": (45, 58, 44)}
    plots = [(f"{name}{rep}", name, rep) for name in hues_deg for rep in range(3)]
    lay_out(store, "plot,genotype,rep\n" + "".join("{},{},{}\n".format(*plot) for plot in plots))
    for plot, name, rep in plots:
        photo = plant(hues_deg[name][rep])
        client.post("/api/v1/idc/photos", content=photo, params={"name": f"{plot}.png"})
    page = client.get("/idc/ranking").text
    assert "Not ranked" not in page
    assert page.index(">Green<") < page.index(">Pale<") < page.index(">Dead<")
    assert client.get("/api/v1/downloads/idc").text.count("\n") == 10
