import shutil

from plotcam.core.images import read_frame
from plotcam.wilt import WiltModel


def test_the_bundled_model_is_built_by_one_command(train, data, few_rows, write_table, tmp_path):
    rows = few_rows[1:7]
    for row in rows:
        shutil.copy(row["file"], tmp_path)
    for part in ("img", "mask"):
        (tmp_path / ".ground" / part).mkdir(parents=True)
        shutil.copy(min((data / "soil" / part).iterdir()), tmp_path / ".ground" / part)
    pictures = ["--unrated", tmp_path, "--ground", tmp_path / ".ground", "--leave-out", "4-228"]
    effort = ["--steps", 2, "--scenes", 6, "--run-dir", tmp_path / ".run"]
    train("bundle", write_table(rows), *pictures, *effort, "--out", tmp_path / "wilt.onnx")

    turgid, wilted = (read_frame(rows[index]["file"]) for index in (3, 5))
    model = WiltModel.load(tmp_path / "wilt.onnx")
    assert model.card["trunk"]["saw_without_ratings"] == {"frames": 3, "plots": ["3-106"]}
    assert model.card["data"]["plots"] == ["3-106", "4-228"]
    assert model.score(wilted).wilt > model.score(turgid).wilt
