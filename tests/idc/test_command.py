import csv
import json
import subprocess
import sys

from plotcam.core.images import read_rgb
from tests.support.scenes import black, chart, file_bytes, lit, pasted, soil, with_plant

PLOT = with_plant(soil(), {95: 0.3, 66: 0.7})
WARM = (1.12, 0.95, 0.8)


def test_a_field_book_folder_with_a_chart_a_bad_photo_and_a_broken_file(tmp_path, plotcam):
    files = {
        "day/007_idc_2026-06-20 10_15_03.120-05_00.png": file_bytes(lit(PLOT, WARM)),
        "day/=1+1_idc_2026-06-20 10_16_00.000-05_00.png": file_bytes(black()),
        "day/cut.JPG": file_bytes(PLOT, 0)[:5000],
        "day/z/chart_idc_2026-06-20 09_40_00.000-05_00.png": file_bytes(
            lit(pasted(soil(), chart(70)), WARM)
        ),
    }
    (tmp_path / "day/z").mkdir(parents=True)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    options = "--format", "csv", "--overlays", "day/seen", "--graph", "out/graph.svg"
    done = plotcam("idc", "day", *options, cwd=tmp_path, status=1)

    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [row["file"] for row in rows] == list(files)
    assert [(row["plot"], row["quality"], row["rating"]) for row in rows] == [
        ("007", "ok", "2"),
        ("'=1+1", "dark", ""),
        ("", "unreadable", ""),
        ("chart", "chart", ""),
    ]
    assert round(float(rows[0]["yellow_pct"])) == 70
    assert "36 minutes old" in rows[0]["detail"]
    assert "cut.JPG" in done.stderr
    assert "1 rated with a stale chart" in done.stderr
    assert "no colour chart" not in done.stderr
    overlays = list((tmp_path / "day/seen").rglob("*.overlay.jpg"))
    assert [read_rgb(overlay).shape for overlay in overlays] == [PLOT.shape] * 3
    assert "<title>007_idc" in (tmp_path / "out/graph.svg").read_text()

    (tmp_path / "day/cut.JPG").unlink()
    again = plotcam("idc", "day", "--format", "csv", cwd=tmp_path)
    assert len(again.stdout.splitlines()) == 4  # overlays are not taken for photos


def test_a_walk_says_what_it_is_anchored_on_and_how_sure_each_rating_is(tmp_path, plotcam):
    for minute, hue_deg in enumerate([88, 74, 64, 59, 48]):
        picture = lit(with_plant(soil((300, 400)), {hue_deg: 1}), (1.06 + minute / 100, 1, 0.92))
        name = f"P{minute}_idc_2026-06-20 10_0{minute}_00.jpg"
        (tmp_path / name).write_bytes(file_bytes(picture, minute))

    def run(*options):
        done = plotcam("idc", ".", "--format", "json", *options, cwd=tmp_path)
        return json.loads(done.stdout), done.stderr

    rows, said = run()
    assert {(row["anchor"], row["stretch"]) for row in rows} == {("walk", 1)}
    assert "5 on the walk's middle" in said
    assert [row["score"] for row in rows] == sorted({row["score"] for row in rows})
    assert (rows[2]["rating_low"], rows[2]["rating"], rows[2]["rating_high"]) == (3, 4, 5)
    assert "Could be 3 to 5: the whole walk may share a cast" in rows[2]["detail"]

    rows, said = run("--healthy", "P0")
    assert "5 on a healthy plot" in said
    assert [row["rating"] for row in rows[:2]] == [1, 2]
    assert {row["anchor"] for row in run("--true-colour")[0]} == {"camera"}
    assert "--healthy anchored no photo" in run("--healthy", "P4")[1]
    assert (
        "no photo is of that plot" in plotcam("idc", tmp_path, "--healthy", "P9", status=1).stderr
    )


def test_an_empty_folder_is_an_error(tmp_path, plotcam):
    assert "no photos" in plotcam("idc", tmp_path, status=1).stderr


def test_the_graph_never_overwrites_a_photo(tmp_path, plotcam):
    photos = [tmp_path / "a.png", tmp_path / "b.png"]
    for photo in photos:
        photo.write_bytes(file_bytes(PLOT))
    assert ".svg" in plotcam("idc", "--graph", *photos, status=1).stderr
    assert photos[0].read_bytes() == file_bytes(PLOT)


def test_colour_shares_load_without_the_rest_of_the_package():
    code = "import sys, plotcam.idc.shares; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    parts = {name.removeprefix("plotcam.idc.") for name in loaded if "plotcam.idc." in name}
    assert parts == {"shares", "segment", "soil", "hues"}


def test_rating_needs_no_training_library():
    code = "import sys, plotcam.idc.batch; print({'sklearn', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_training_is_a_command_that_needs_no_torch(tmp_path, plotcam):
    (tmp_path / "torch.py").write_text("raise AssertionError('torch was imported')")
    rows = [f"{index % 2 + 1},{index % 2 * 50 + index},0" for index in range(8)]
    (tmp_path / "t.csv").write_text("\n".join(["rating,yellow,brown", *rows]))
    plotcam("train", "idc", "t.csv", "--repeats", 1, cwd=tmp_path)

    (tmp_path / "plot.png").write_bytes(file_bytes(with_plant(soil(), {60: 1})))
    done = plotcam("idc", "plot.png", "--model", "idc-model.json", "--format", "json", cwd=tmp_path)
    assert json.loads(done.stdout)[0]["rating"] == 2  # the bundled model says 4
    assert "1 rated with no colour chart" in done.stderr


def test_the_table_gives_a_doubtful_ratings_range_beside_it(tmp_path, plotcam):
    (tmp_path / "a.png").write_bytes(file_bytes(with_plant(soil(), {64: 1})))
    header, row = plotcam("idc", "a.png", cwd=tmp_path).stdout.splitlines()
    assert header.split()[:4] == ["file", "rating", "rating_low", "rating_high"]
    assert row.split()[:4] == ["a.png", "3", "2", "5"]


def test_a_pattern_reads_plots_and_times_from_other_names(tmp_path, plotcam):
    for name in ("bed7 20-06-2026 1015.png", "stray.png"):
        (tmp_path / name).write_bytes(file_bytes(PLOT))
    pattern = r"bed(?P<plot>\d+) (?P<date>\S+) (?P<time>\d+)"
    done = plotcam("idc", tmp_path, "--from-name", pattern, "--format", "json")
    found = [(row["plot"], row["taken_at"]) for row in json.loads(done.stdout)]
    assert found == [("7", "2026-06-20T10:15:00"), (None, None)]
    assert "cannot read 1 name: 'stray.png'" in done.stderr
