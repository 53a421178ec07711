import csv
import io
import json
import os
from datetime import UTC, datetime
from itertools import count, islice

import cv2
import numpy as np
import pytest
from PIL import Image

from plotcam.core.images import encode_jpeg, encode_png, read_rgb
from plotcam.core.parallel import map_in_order
from plotcam.wilt.assess import assess
from plotcam.wilt.batch import score_files
from plotcam.wilt.region import Region
from plotcam.wilt.synthetic import draw_canopy

FRAME = draw_canopy(2, seed=1)
JPEG = encode_jpeg(FRAME)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def rows_of(result):
    return {row["file"]: row for row in csv.DictReader(io.StringIO(result.stdout))}


def test_the_command_and_the_model_agree_on_every_form_of_a_frame(plotcam, model, tmp_path):
    large = encode_jpeg(cv2.resize(FRAME, (2592, 1944), interpolation=cv2.INTER_CUBIC))
    sideways = Image.Exif()
    sideways[0x0112] = 6
    Image.fromarray(np.rot90(FRAME)).save(tmp_path / "turned.png", exif=sideways)
    Image.fromarray(FRAME).convert("RGBA").save(tmp_path / "alpha.png")
    cv2.imwrite(str(tmp_path / "deep.png"), FRAME[..., ::-1] * np.uint16(257))
    names = ["é à.PNG", os.fsdecode(b"caf\xe9.png")]
    write(tmp_path, {"large.jpg": large} | dict.fromkeys(names, encode_png(FRAME)))

    rows = rows_of(plotcam("score", ".", "--format", "csv", cwd=tmp_path))

    assert float(rows.pop("large.jpg")["wilt"]) == model.score(read_rgb(large)).wilt
    assert set(rows) == {"turned.png", "alpha.png", "deep.png", "é à.PNG", r"caf\xe9.png"}
    score = model.score(FRAME)
    assert {
        (row["wilt"], row["rating"], row["quality"], row["model"]) for row in rows.values()
    } == {(str(score.wilt), str(score.rating), "ok", model.id)}


def test_unreadable_files_are_named_and_the_rest_are_scored(plotcam, tmp_path):
    write(tmp_path, {"a.jpg": b"", "b.jpg": JPEG[:30_000], "c.jpg": JPEG, "=d.jpg": JPEG})
    result = plotcam("score", ".", "--format", "csv", cwd=tmp_path, status=1)
    assert [(name, row["quality"], bool(row["wilt"])) for name, row in rows_of(result).items()] == [
        ("'=d.jpg", "ok", True),
        ("a.jpg", "unreadable", False),
        ("b.jpg", "unreadable", False),
        ("c.jpg", "ok", True),
    ]
    assert "a.jpg: the file is empty" in result.stderr
    assert "b.jpg: the JPEG is cut short" in result.stderr


def test_json_with_a_region_patches_times_and_a_refusal(plotcam, model, tmp_path):
    night = encode_jpeg(FRAME // 8, datetime(2026, 8, 13, 1, 2, 3, tzinfo=UTC))
    write(tmp_path, {"007_13_08_2026_14_15_00.jpg": JPEG, "night.jpg": night})
    options = ["--format", "json", "--region", "0,0,0.5,1", "--patches", "--model", "fast"]
    day, night = json.loads(plotcam("score", tmp_path, *options).stdout)
    expected = assess(read_rgb(JPEG), model, Region(0, 0, 0.5, 1))
    assert (day["wilt"], day["cover_pct"], day["gcc"]) == (expected.score.wilt, *expected[2:])
    assert np.allclose(day["patches"], expected.score.patches, atol=0.006)
    assert (day["plot"], day["taken_at"]) == ("007", "2026-08-13T14:15:00")
    assert (night["quality"], night["wilt"], night["rating"]) == ("dark", None, None)
    assert night["taken_at"] == "2026-08-13T01:02:03Z"


def test_maps_mirror_the_folders_and_are_not_scored_in_turn(plotcam, model, tmp_path):
    write(tmp_path, {"a/x.jpg": JPEG, "b/x.jpg": JPEG, "b/dark.jpg": encode_jpeg(FRAME // 8)})
    maps = tmp_path / "maps"
    table = plotcam("score", tmp_path, "--heatmaps", maps, "--attention", maps).stdout
    assert table.split()[:4] == ["file", "wilt", "rating", "quality"]
    assert {str(path.relative_to(maps)) for path in maps.rglob("*.jpg")} == {
        f"{folder}/x.jpg.{kind}.jpg" for folder in "ab" for kind in ("heat", "attention")
    }
    assert read_rgb(maps / "a/x.jpg.heat.jpg").shape == (524, 640, 3)
    assert len(list(score_files([tmp_path], model))) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["empty"], "no pictures in empty"),
        (["x.jpg", "typo"], "typo: no such file or folder"),
        (["x.jpg", "--model", "x.jpg"], "not a plotcam wilt model"),
        (["x.jpg", "--region", "0,0,320,480"], "fractions of the frame"),
    ],
)
def test_a_wrong_call_names_its_cause_and_prints_no_rows(plotcam, tmp_path, arguments, cause):
    write(tmp_path, {"x.jpg": JPEG, "empty/notes.txt": b""})
    result = plotcam("score", *arguments, cwd=tmp_path, status=1)
    assert cause in result.stderr
    assert result.stdout == ""


def test_the_pool_keeps_order_and_reads_only_a_little_ahead():
    endless = count()
    assert list(islice(map_in_order(lambda n: -n, endless, 3), 100)) == [-n for n in range(100)]
    assert next(endless) < 150


def test_other_names_are_read_by_a_pattern_and_a_loop_is_named_once(tmp_path, plotcam):
    (tmp_path / "bed7 13-08-2026 1315.jpg").write_bytes(JPEG)
    (tmp_path / "again").symlink_to(tmp_path)
    pattern = r"bed(?P<plot>\d+) (?P<date>\S+) (?P<time>\d+)"
    done = plotcam("score", tmp_path, "--from-name", pattern, "--format", "json")
    [row] = json.loads(done.stdout)
    assert (row["plot"], row["taken_at"]) == ("7", "2026-08-13T13:15:00")
    assert done.stderr.count("Passed over") == 1
