import hashlib
import logging

import pytest
import xlsxwriter

from plotcam.core.errors import PlotcamError
from plotcam.core.images import encode_png, read_frame
from plotcam.core.scales import RaterScale
from plotcam.train.wilt.dataset import as_binary, load_dataset
from plotcam.train.wilt.labels import load_labels
from plotcam.train.wilt.options import Binary, Source
from plotcam.wilt.synthetic import draw_canopy


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "labels.csv").write_text(text)
        return load_labels(Source(str(tmp_path / "labels.csv"), **options))

    return load


def test_the_real_table_has_1022_rated_frames(data):
    labels = load_labels(Source(str(data / "wilt/labels.csv")))
    ratings = [label.rating for label in labels]
    assert [ratings.count(rating) for rating in range(5)] == [451, 271, 111, 79, 110]


def test_the_zenodo_table_finds_its_frames_and_joins_5_to_4(load, picture, caplog):
    frame = picture("frames/full_data/3-106_12_08_2019_06_30_40.png")
    with caplog.at_level(logging.INFO, "plotcam"):
        [label] = load(f",treatment_camera,fullID,,Annotation\n0,3-106,{frame.name},,5\n")
    assert (label.path, label.plot, label.rating) == (frame, "3-106", 4)
    assert f"{label.time:%Y-%m-%d %H:%M}" == "2019-08-12 06:30"
    assert "rating 5 joins rating 4" in caplog.text


def test_a_workbook_reads_like_a_csv(tmp_path, picture):
    frame = picture("a.png")
    with xlsxwriter.Workbook(tmp_path / "labels.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(
            [["My ratings"], ["Plot", "Image", "Rating"], ["007", "a.png", 2]]
        ):
            sheet.write_row(index, 0, row)
    [label] = load_labels(Source(str(tmp_path / "labels.xlsx")))
    assert (label.path, label.plot, label.rating) == (frame, "007", 2)


def test_class_folders_take_plots_from_names(tmp_path, picture):
    picture("0/5-27_13_08_2019_06_30_00.png")
    picture("5/x.png")
    labels = load_labels(Source(str(tmp_path)))
    assert [(label.rating, label.plot) for label in labels] == [(0, "5-27"), (4, None)]


def test_a_class_folder_beyond_the_scale_is_refused(tmp_path, picture):
    picture("9/x.png")
    with pytest.raises(PlotcamError, match="9: ratings run from 0 to 5"):
        load_labels(Source(str(tmp_path)))


def test_every_bad_line_is_named_at_once(load, picture):
    picture("a.png"), picture("x/twin.png"), picture("y/twin.png")
    with pytest.raises(PlotcamError) as refusal:
        load("file,rating\na.png,1\ngone.png,1\na.png,7\na.png,-1\na.png,high\ntwin.png,0\n,2\n")
    lines = str(refusal.value).splitlines()[1:]
    causes = ["is not in", "7 is not", "-1 is not", "high", "could be", "no file"]
    assert len(lines) == len(causes)
    for number, (line, cause) in enumerate(zip(lines, causes, strict=True), start=3):
        assert f"line {number}:" in line
        assert cause in line


def test_a_broken_picture_is_named_by_line(load, picture):
    picture("a.png").write_bytes(picture("b.png").read_bytes()[:200])
    with pytest.raises(PlotcamError, match=r"line 3: .*a\.png"):
        load_dataset(load("file,rating\nb.png,0\na.png,1\n"))


def test_frames_come_back_from_disk_as_they_were_read(load, picture):
    names = [f"{n}.png" for n in range(6)]
    for n, name in enumerate(names):
        picture(name).write_bytes(encode_png(draw_canopy(n / 2, seed=n)))
    data = load_dataset(load("file,rating\n" + "".join(f"{name},1\n" for name in names)))
    for n in (5, 0, 3):
        frame = read_frame(data.labels[n].path)
        assert (data.frames[n] == frame).all()
        assert data.digests[n] == hashlib.sha256(frame.tobytes()).digest()
    assert len(list(data.frames)) == 6


def test_binary_bags_keep_only_the_named_ratings(load, picture):
    picture("a.png")
    labels = load("file,rating\n" + "".join(f"a.png,{rating}\n" for rating in range(5)))
    assert [label.rating for label in as_binary(labels, Binary((4, 3), (0,)))] == [0, 1, 1]
    with pytest.raises(PlotcamError, match="no frame is rated 4"):
        as_binary(labels[:4], Binary((4,), (0,)))


@pytest.mark.parametrize(
    ("header", "values", "scale", "grades"),
    [
        ("Wilting (1-5)", "1 2.5 5", None, [0, 2, 4]),
        ("rating", "1 5 9", RaterScale(1, 9), [0, 2, 4]),
        ("wilt %", "10 40 90", None, [0, 2, 4]),
        ("rating", "0.5 3 4.5", None, [1, 3, 4]),
    ],
)
def test_ratings_on_other_scales_become_grades(load, picture, header, values, scale, grades):
    picture("a.png")
    rows = "".join(f"a.png,{value}\n" for value in values.split())
    assert [label.rating for label in load(f"file,{header}\n{rows}", scale=scale)] == grades


def test_class_folders_take_a_scale_and_a_pattern(tmp_path, picture):
    picture("1/bed7.png"), picture("3.5/bed8.png")
    source = Source(str(tmp_path), scale=RaterScale(1, 5), name_pattern=r"bed(?P<plot>\d+)")
    assert [(one.rating, one.plot) for one in load_labels(source.absolute())] == [
        (0, "7"),
        (3, "8"),
    ]
    picture("1/stray.png")
    with pytest.raises(PlotcamError, match="does not match"):
        load_labels(source)


def test_pictures_in_no_ratings_folder_are_said_to_be_left_out(tmp_path, picture, caplog):
    picture("0/day/a.png"), picture("3 - wilted/b.png"), picture("c.png")
    with caplog.at_level(logging.INFO, "plotcam"):
        assert len(load_labels(Source(str(tmp_path)))) == 1
    assert "2 pictures in no rating's folder are left out" in caplog.text


def test_a_plot_that_is_marked_as_missing_is_no_plot_of_its_own(load, picture):
    name = picture("5-27_13_08_2019_06_30_00.png").name
    assert load(f"file,plot,rating\n{name},NA,1\n")[0].plot == "5-27"
