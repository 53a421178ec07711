import shutil

import pytest

from plotcam.core.errors import PlotcamError
from plotcam.core.images import read_frame
from plotcam.wilt import WiltModel


@pytest.fixture
def bundle(train, data, few_rows, write_table, tmp_path):
    """Run the command on six frames, which lie in `tmp_path`, and one photo of ground."""
    for row in few_rows[1:7]:
        shutil.copy(row["file"], tmp_path)
    for part in ("img", "mask"):
        (tmp_path / ".ground" / part).mkdir(parents=True)
        shutil.copy(min((data / "soil" / part).iterdir()), tmp_path / ".ground" / part)
    pictures = [write_table(few_rows[1:7]), "--unrated", tmp_path, "--ground", tmp_path / ".ground"]
    effort = ["--steps", 2, "--scenes", 6, "--run-dir", tmp_path / ".run"]
    return lambda *more: train("bundle", *pictures, *effort, "--out", tmp_path / "wilt.onnx", *more)


def test_the_bundled_model_is_built_by_one_command(bundle, few_rows, tmp_path):
    bundle("--leave-out", "4-228")
    turgid, wilted = (read_frame(few_rows[index]["file"]) for index in (4, 6))
    model = WiltModel.load(tmp_path / "wilt.onnx")
    assert model.card["trunk"]["saw_without_ratings"] == {"frames": 3, "plots": ["3-106"]}
    assert model.card["data"]["plots"] == ["3-106", "4-228"]
    assert model.score(wilted).wilt > model.score(turgid).wilt

    shutil.copy(few_rows[0]["file"], tmp_path)
    with pytest.raises(PlotcamError, match="other settings or data"):
        bundle("--leave-out", "4-228")


def test_a_mistyped_plot_is_not_called_left_out(bundle):
    with pytest.raises(PlotcamError, match="--leave-out 4-282 is neither"):
        bundle("--leave-out", "4-282")


def test_a_photo_is_not_given_another_photos_mask(bundle, tmp_path):
    [mask] = (tmp_path / ".ground/mask").iterdir()
    mask.rename(mask.with_stem("another"))
    with pytest.raises(PlotcamError, match="has no mask of the same name"):
        bundle()
