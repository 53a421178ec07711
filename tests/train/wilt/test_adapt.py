import numpy as np
import pytest

from plotcam.core.errors import PlotcamError
from plotcam.core.images import read_frame
from plotcam.wilt import WiltModel


def scores(model, rows):
    return np.array([model.score(read_frame(row["file"])).wilt for row in rows])


def test_a_stricter_rater_moves_their_plot_more_than_the_rest(train, rows, write_table, tmp_path):
    plot = [row for row in rows if row["plot"] == "16-60"]
    stricter = [row | {"rating": int(float(row["rating"])) + 1} for row in plot]
    result = train("wilt", write_table(stricter[::3]), "--from", "bundled", "--out", tmp_path / "m")
    assert "whole days" in result.stderr
    assert "The new model is better" in result.stderr

    old, new = WiltModel.load(), WiltModel.load(tmp_path / "m")
    unrated, elsewhere = plot[1::6], [row for row in rows if row["plot"] == "4-228"][::6]
    here, there = ((scores(new, part) - scores(old, part)).mean() for part in (unrated, elsewhere))
    assert here > 0.3
    assert abs(there) < here
    assert np.corrcoef(scores(new, elsewhere), scores(old, elsewhere))[0, 1] > 0.95
    assert new.card["adaptations"][0]["from"] == old.id
    assert new.manifest.margin >= old.manifest.margin


def test_ratings_that_teach_nothing_are_called_no_better(train, rows, write_table):
    model = WiltModel.load()
    day = [row for row in rows if row["plot"] == "4-228" and "08-12" in row["time"]][::4]
    echoed = [row | {"rating": model.score(read_frame(row["file"])).rating} for row in day]
    result = train("wilt", write_table(echoed), "--from", "bundled")
    assert "no better" in result.stderr
    assert "one day, which is optimistic" in result.stderr


def test_too_few_frames_are_refused_however_often_rated(train, rows, write_table):
    with pytest.raises(PlotcamError, match="10 rated frames or more, not 3"):
        train("wilt", write_table(rows[:3] * 4), "--from", "bundled")
