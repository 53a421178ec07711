"""Cards, folders of frames and notebooks of ratings; and the data set that ratings make."""

import csv
import json
import shutil
from datetime import datetime, timedelta

import numpy as np
import pytest

from plotcam.core.camera_folder import LOG_NAME
from plotcam.core.errors import PlotcamError
from plotcam.core.images import encode_jpeg
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.frames import frame_state, lapse_requests, store_frame, waiting_captures
from plotcam.hub.db.ratings import add_rating, remove_rating
from plotcam.hub.db.recording import record_readings
from plotcam.hub.imports.frames import import_frames
from plotcam.hub.imports.plots import import_layout
from plotcam.hub.imports.ratings import import_ratings
from plotcam.hub.rating.given import ratings
from plotcam.wilt import Score, WiltModel
from tests.support.rig import Rig, canopy
from tests.support.trial import NOON, day_of_readings, exported, held, problems, reading, status

ZONE = "--timezone", "America/New_York"
LONG = (
    "plot_id,trait,value,timestamp,person,location,number\n"
    '"p1","height","81","2026-08-10 13:16:45.379-04:00","Ana","",1\n'
    '"p1","Wilting","3","2026-08-10 13:19:02.001-04:00","Ana","",1\n'
    '"p1","Wilting","NA","2026-08-10 14:00:00.000-04:00"," ","",2\n'
    '"p1","WILTING","2","2026-08-10 14:11:00.000-04:00"," ","",3\n'
    '"p1","Wilting","1","2026-08-10 23:00:00.000-04:00","Ana","",4\n'
    '"p9","Wilting","1","2026-08-10 13:00:00.000-04:00","Ana","",1\n'
)


@pytest.fixture
def card(tmp_path):
    """A card's root, pulled from a camera that had shot three frames."""
    rig = Rig(tmp_path).start().shoot(3)
    shutil.copytree(rig.data_dir, tmp_path / "card/var/lib/plotcam")  # as a power cut leaves it
    rig.stop()
    return tmp_path / "card", rig


def test_a_card_is_imported_once_with_its_frames(store, command, card):
    root, rig = card
    assert "3 frames, 3 readings" in command("import", "card", root).stderr
    assert "3 readings, of which 3 were known" in command("import", "card", root).stderr
    assert [row["wilt"] for row in exported(store, "readings")] == [r.wilt for r in rig.rows]
    first = frame_state(store, "cam-07", rig.rows[0].capture)
    assert first.path.read_bytes() == rig.frames[0].read_bytes()
    assert problems(store) == {}  # with no radio, it is not silent


def test_a_damaged_log_is_named_and_the_rest_imported(store, command, card):
    root, _ = card
    (root / "var/lib/plotcam/damaged-1").mkdir()
    (root / "var/lib/plotcam/damaged-1" / LOG_NAME).write_bytes(b"garbage" * 1000)
    assert "damaged-1" in command("import", "card", root, "--no-frames", status=1).stderr
    assert held(store) == 3


def test_a_folder_with_no_log_is_refused(command, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(PlotcamError, match="no camera's log"):
        command("import", "card", tmp_path / "empty")


def test_frames_are_timed_by_name_or_exif_and_bad_ones_named(store, command, table, tmp_path):
    import_layout(store, table("plot\n007\n"))
    exif = datetime.fromisoformat("2026-08-10T09:00:00+02:00")
    files = {
        "5-27_12_08_2019_06_30_40.jpg": encode_jpeg(canopy(0)),
        "site_2015_07_15_120110.jpg": encode_jpeg(canopy(1)),
        "site_IR_2015_07_15_120110.jpg": encode_jpeg(canopy(1)),
        "007/24_07_2020_14_15_38.jpg": encode_jpeg(canopy(2)),
        "007/IMG_1.JPG": encode_jpeg(canopy(3), exif),
        "007/untimed.jpg": encode_jpeg(canopy(3)),
        "007/24_07_2020_14_30_38.jpg": encode_jpeg(canopy(0))[:9000],
        "nowhere/24_07_2020_14_15_38.jpg": encode_jpeg(canopy(3)),
    }
    for name, content in files.items():
        (tmp_path / "old" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "old" / name).write_bytes(content)
    with pytest.raises(PlotcamError, match="--timezone"):
        command("import", "frames", tmp_path / "old")
    said = command("import", "frames", tmp_path / "old", *ZONE, status=1).stderr
    assert all(word in said for word in ("untimed.jpg", "14_30_38.jpg", "--plot", "1 infrared"))
    assert sorted((row["plot"], row["taken_at"]) for row in exported(store, "readings")) == [
        ("007", "2020-07-24T14:15:38-04:00"),
        ("007", "2026-08-10T03:00:00-04:00"),
        ("5-27", "2019-08-12T06:30:40-04:00"),
        ("site", "2015-07-15T13:01:10-04:00"),
    ]
    assert "4 known" in command("import", "frames", tmp_path / "old", status=1).stderr


def test_importing_a_frame_under_another_plot_corrects_it(store, command, tmp_path):
    (frame := tmp_path / "24_07_2020_14_15_38.jpg").write_bytes(encode_jpeg(canopy(0)))
    command("import", "frames", frame, "--plot", "wrong", *ZONE)
    command("import", "frames", frame, "--plot", "right")
    assert [day["plot"] for day in exported(store, "days")] == ["right"]


def test_frames_are_imported_on_a_readings_grid_whatever_the_models(store, tmp_path, monkeypatch):
    model = WiltModel.load()
    left_to_right = np.tile(np.linspace(0, 4, 12, dtype="f4"), (14, 1))
    monkeypatch.setattr(model, "score_of", lambda *_: Score(2.0, 2, left_to_right, 1.0, 3.0))
    frame = tmp_path / "IMG_1.JPG"
    frame.write_bytes(encode_jpeg(canopy(0), NOON))
    import_frames(store, [frame], model, plot="p1")
    [row] = exported(store, "readings")
    assert json.loads(bytes(row["patches"])) == [[0.18, 0.91, 1.64, 2.36, 3.09, 3.82]] * 7


def test_real_frames_make_a_day(store, command, data):
    frames = sorted((data / "wilt/frames").glob("10-87_18_09_2019_1[1-5]*.jpg"))
    command("import", "frames", *frames, *ZONE, "--no-frames")
    [day] = exported(store, "days")
    assert (day["plot"], str(day["day"])) == ("10-87", "2019-09-18")
    assert day["usable"] >= len(frames) - 1
    assert day["midday_mean"] > 2  # its raters gave these frames 3 and 4


@pytest.fixture
def shot_day(store):
    record_status(store, status())
    record_readings(store, day_of_readings(1.5))


def given(store):
    return [(r.at - NOON, r.rater, r.rating) for r in ratings(store)]


@pytest.mark.usefixtures("shot_day")
def test_a_field_book_export_is_matched_to_the_nearest_frames(store, table):
    for _ in range(2):
        matches = import_ratings(store, table(LONG))
    assert given(store) == [(timedelta(), "Ana", 3), (timedelta(hours=1), "unnamed", 2)]
    assert [line.split(": ")[0][-6:] for line in matches.problems] == ["line 6", "line 7"]
    assert sorted(waiting_captures(store)["cam-1"]) == [r.capture for r in ratings(store)]

    store.now = lambda: NOON + timedelta(days=33)
    lapse_requests(store)
    assert waiting_captures(store) == {}


@pytest.mark.usefixtures("shot_day")
def test_importing_again_corrects_a_wrong_time_and_spares_other_columns(store, table):
    path = table("plot,wilt am,wilt pm\np1,3,3\n")
    import_ratings(store, path, trait="wilt am", at="2026-08-10 09:15")
    import_ratings(store, path, trait="wilt pm", at="2026-08-10 12:15")
    import_ratings(store, path, trait="wilt pm", at="2026-08-10 13:15", rater="Bo")
    assert import_ratings(store, path, trait="wilt pm", at="2025-08-10 13:15").has_failed
    assert given(store) == [(timedelta(hours=-4), "unnamed", 3), (timedelta(), "Bo", 3)]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("plot_id,trait,value\np1,lodging,1\np1,IDC 1-5,3\np2,IDC 1-5,NA\n", ()),
        ("plot_id,trait,value\np1,lodging,1\np1,yellow,3\n", ("--trait", "yellow")),
        ("plot_id,lodging,Iron chlorosis\np1,1,3\n", ()),
    ],
)
def test_idc_is_picked_out_of_a_field_book_export(store, table, command, text, options):
    command("import", "idc", table(text), *options)
    assert [(row["plot"], row["rating"]) for row in exported(store, "idc")] == [("p1", 3)]


@pytest.mark.usefixtures("shot_day")
@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("plot_id,height,canopy wilt\np1,80,3\n", {"at": "2026-08-10 13:15"}),
        ("plot_id,height,CW\np1,80,3\n", {"at": "2026-08-10 13:15", "trait": "cw"}),
        ("plot_id,score,wilt 0-4\np1,1,3\n", {"at": "2026-08-10 13:15"}),
        ("Plot;Date;Wilt\np1;10.08.2026;3,0\n", {"at": "13:15"}),
        ("plot,date,time,rating\np1,2026-08-10,1:15 pm,3\n", {}),
        ("plot_id,plot,trait,value,timestamp\nU1,p1,cw,3,2026-08-10T17:15Z\n", {"trait": "CW"}),
    ],
)
def test_other_notebooks(store, table, text, options):
    import_ratings(store, table(text), rater="Bo", **options)
    assert given(store) == [(timedelta(), "Bo", 3)]


@pytest.mark.usefixtures("shot_day")
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("plot,wilt\np1,3\n", "--at '2026"),
        ("plot,date,wilt\np1,2026-08-10,3\n", "--at 14:30"),
        ("plot,wilt_am,wilt_pm\np1,1,3\n", "--trait one of plot, wilt_am, wilt_pm"),
        (LONG.replace('"2"', '"7"'), "line 5: the rating 7 is not on the scale 0-4"),
        (LONG.replace("Wilting", "CW").replace("WILTING", "CW"), "--trait one of height, CW"),
        ("plot,trait,value,timestamp\np1,lodging,3,2026-08-10T17:15Z\n", "--trait one of lodging"),
    ],
)
def test_an_unclear_notebook_names_the_cause_and_stores_nothing(store, table, text, cause):
    with pytest.raises(PlotcamError, match=cause):
        import_ratings(store, table(text))
    assert ratings(store) == []


@pytest.mark.parametrize("stream", ["s1", "s2"])
def test_a_rating_follows_its_frame_through_a_rescore(store, stream):
    record_readings(store, [reading(1, wilt=1.0)])
    id = add_rating(store, 1, "Ana", 2)
    record_readings(store, [reading(2, capture="c1", wilt=2.2, model="m2", stream=stream)])
    assert [(r.wilt, r.model) for r in ratings(store)] == [(2.2, "m2")]
    assert [r.wilt for r in ratings(store, model="m1")] == [1.0]
    remove_rating(store, id)
    assert ratings(store) == []


def test_the_data_set_has_each_rated_frame_once(store, command, tmp_path):
    record_status(store, status())
    record_readings(store, [reading(1), reading(2, NOON + timedelta(hours=1))])
    store_frame(store, "cam-1", "c1", jpeg := encode_jpeg(canopy(0)))
    for rater, rating in [("Ana", 0), ("Ana", 0), ("Ana", 0), ("Bo", 2), ("Cy", 3)]:
        add_rating(store, 1, rater, rating)
    add_rating(store, 2, "Ana", 4)
    said = command("export", "dataset", "--out", tmp_path / "set").stderr
    assert "1 rated frames are left out" in said
    [row] = csv.DictReader((tmp_path / "set/labels.csv").read_text().splitlines())
    assert (row["rating"], row["plot"], row["time"]) == ("2", "p1", "2026-08-10T13:15:00-04:00")
    assert (tmp_path / "set" / row["file"]).read_bytes() == jpeg

    (tmp_path / "labels.csv").write_text("file,rating\nmine.jpg,1\n")
    with pytest.raises(PlotcamError, match="would be lost"):
        command("export", "dataset", "--out", tmp_path)


def test_an_archive_is_no_camera(store, command, tmp_path):
    (frame := tmp_path / "cam_20260813131500.jpg").write_bytes(encode_jpeg(canopy(0)))
    command("import", "frames", frame, "--plot", "p1", *ZONE)
    assert (held(store), exported(store, "cameras")) == (1, [])


def test_a_pattern_reads_other_names_and_a_stray_is_named(store, command, tmp_path):
    for seed, name in enumerate(["bed7 13-08-2026 1315.jpg", "stray.jpg"]):
        (tmp_path / name).write_bytes(encode_jpeg(canopy(seed)))
    pattern = "--from-name", r"bed(?P<plot>\d+) (?P<date>\S+) (?P<time>\d+)"
    said = command("import", "frames", *tmp_path.glob("*.jpg"), *pattern, *ZONE, status=1).stderr
    [row] = exported(store, "readings")
    assert (row["plot"], row["taken_at"]) == ("7", "2026-08-13T13:15:00-04:00")
    assert "'stray.jpg' does not match" in said
