import subprocess
import sys

import numpy as np
import pytest

from plotcam.core.errors import PlotcamError
from plotcam.core.images import encode_png, read_frame
from plotcam.wilt import WiltModel
from tests.support import released


def scores(model, rows):
    return np.array([model.score(read_frame(row["file"])).wilt for row in rows])


@pytest.mark.parametrize(("name", "harsher"), [("accurate", 1), ("fast", -1)])
def test_a_raters_plain_offset_is_learned_from_40_ratings(
    train, rows, write_table, tmp_path, name, harsher
):
    chosen, unrated = rows[::25][:40], rows[12::50]
    theirs = [row | {"rating": np.clip(int(row["rating"]) + harsher, 0, 4)} for row in chosen]
    result = train("wilt", write_table(theirs), "--from", name, "--out", tmp_path / "m")
    assert "by whole plots" in result.stderr
    assert "The new model is better" in result.stderr

    old, new = WiltModel.load(name), WiltModel.load(tmp_path / "m")
    wanted = (scores(old, unrated) + harsher).clip(0, 4)
    assert abs((scores(new, unrated) - wanted).mean()) < 0.15
    assert new.card["adaptations"][0]["from"] == old.id
    assert new.manifest.margin >= old.manifest.margin
    assert not new.is_no_better


def wilts_after(train, table, rows, out):
    """The old model's scores of `rows` and the adapted one's, and what adapting said."""
    said = train("wilt", table, "--from", "bundled", "--out", out).stderr
    return scores(WiltModel.load(), rows), scores(WiltModel.load(out), rows), said


@pytest.mark.parametrize("plots", [["10-87"], ["3-106", "5-27"], ["16-60", "3-106", "5-27"]])
def test_one_plots_own_bias_does_not_reorder_the_others(train, rows, write_table, tmp_path, plots):
    rated = [
        row | {"rating": min(int(row["rating"]) + (row["plot"] == plots[0]), 4)}
        for row in rows
        if row["plot"] in plots
    ]
    table = write_table(rated[:: len(rated) // 30])
    old, new, said = wilts_after(train, table, rows[::40], tmp_path / "m")
    assert "Frames keep their order" in said
    assert (np.diff(new[old.argsort()]) >= 0).all()


def test_a_small_offset_on_one_plot_is_not_blamed_on_the_rater(train, rows, write_table):
    plot = [row for row in rows if row["plot"] == "3-106"][::4]
    wilts = scores(WiltModel.load(), plot)
    theirs = [row | {"rating": round(wilt + 0.4)} for row, wilt in zip(plot, wilts, strict=True)]
    assert "no better" in train("wilt", write_table(theirs), "--from", "bundled").stderr


def test_a_bias_that_many_plots_share_refits_the_layer(train, rows, write_table, tmp_path):
    shy_of_the_ends = [row | {"rating": np.clip(int(row["rating"]), 1, 3)} for row in rows]
    rated, unrated = shy_of_the_ends[::16], shy_of_the_ends[8::32]
    old, new, said = wilts_after(train, write_table(rated), unrated, tmp_path / "m")
    assert "The last layer is refitted" in said
    offset = WiltModel.load(tmp_path / "m").card["adaptations"][0]["offset"]
    wanted = [row["rating"] for row in unrated]
    assert abs(new - wanted).mean() < 0.9 * abs((old + offset).clip(0, 4) - wanted).mean()


def test_frames_that_the_gate_refuses_teach_nothing(train, rows, write_table, tmp_path):
    sound, dark = rows[5::80], []
    for number, row in enumerate(rows[::100]):
        (file := tmp_path / f"{number}.png").write_bytes(encode_png(read_frame(row["file"]) // 8))
        dark.append(row | {"file": file, "rating": 4})
    table = write_table(sound + dark)
    old, new, said = wilts_after(train, table, sound, tmp_path / "m")
    assert "refuses 11 of 24 frames (11 dark). They are left out" in said
    assert (new == old).all()
    assert "(11 dark). They count here" in train("evaluate", table).stderr


def test_adapting_takes_a_raters_scale_and_needs_only_the_hubs_libraries(rows, write_table):
    table = write_table([row | {"rating": 2 * int(row["rating"]) + 1} for row in rows[::80]])
    absent = dict.fromkeys(["torch", "timm", "onnxscript", "matplotlib", "sklearn"])
    program = f"import sys; sys.modules |= {absent}; from plotcam.cli.main import main; main()"
    words = ["train", "wilt", table, "--from", "bundled", "--scale", "1-9"]
    said = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)
    assert "offset to your ratings is +0.00" in said.stderr
    assert said.returncode == 0


def test_ratings_of_a_dead_plot_do_not_raise_every_other_plot(train, rows, write_table, tmp_path):
    dead = [row for row in rows if row["rating"] == "4"][::2][:40]
    train("wilt", write_table(dead), "--from", "bundled", "--out", tmp_path / "m")
    turgid = [row for row in rows if row["rating"] == "0"][::20]
    old, new = (scores(WiltModel.load(model), turgid) for model in ("bundled", tmp_path / "m"))
    assert (new - old).mean() < 0.2


def test_evaluating_on_the_frames_that_were_adapted_to_is_called_optimistic(
    train, rows, write_table, tmp_path
):
    ours = [row | {"plot": "ours"} for row in rows[::50]]
    train("wilt", write_table(ours[:12]), "--from", "fast", "--out", tmp_path / "m")

    def warnings(rows, model):
        return train("evaluate", write_table(rows), "--model", model).stderr

    assert "adapted to 4 of these very frames" in warnings(ours[8:], tmp_path / "m")
    assert "adapted to plots of these names: ours" in warnings(ours[12:], tmp_path / "m")
    assert "OPTIMISTIC" not in warnings(ours, "fast")


def test_a_model_of_format_1_can_still_be_adapted(train, rows, write_table, tmp_path):
    plot = [row for row in rows if row["plot"] == "16-60"]
    stricter = [row | {"rating": int(row["rating"]) + 1} for row in plot[::3]]
    train("wilt", write_table(stricter), "--from", released.WILT_MODEL, "--out", tmp_path / "m")
    old, new = WiltModel.load(released.WILT_MODEL), WiltModel.load(tmp_path / "m")
    assert (scores(new, plot[1::6]) - scores(old, plot[1::6])).mean() > 0.3
    assert new.manifest.format == 1


def test_ratings_that_teach_nothing_are_called_no_better(train, rows, write_table, tmp_path):
    model = WiltModel.load("fast")
    day = [row for row in rows if row["plot"] == "4-228" and "08-12" in row["time"]][::4]
    echoed = [row | {"rating": model.score(read_frame(row["file"])).rating} for row in day]
    result = train("wilt", write_table(echoed), "--from", "fast", "--out", tmp_path / "m")
    assert "no better" in result.stderr
    assert WiltModel.load(tmp_path / "m").is_no_better
    assert "one day, which is optimistic" in result.stderr


def test_too_few_frames_are_refused_however_often_rated(train, rows, write_table):
    with pytest.raises(PlotcamError, match="10 rated frames or more, not 3"):
        train("wilt", write_table(rows[:3] * 4), "--from", "bundled")
