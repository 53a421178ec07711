import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plotcam.wilt.assess import assess
from plotcam.wilt.region import Region
from plotcam.wilt.synthetic import draw_canopy

spans = st.integers(0, 80).flatmap(lambda at: st.tuples(st.just(at), st.integers(at + 20, 100)))


def test_a_refused_frame_has_no_score(model):
    assert assess(draw_canopy(2, 1, light=0.1), model) == ("dark", None, None, None)


def test_a_region_leaves_out_the_neighbouring_plot(model):
    ours, neighbours = draw_canopy(0, 1), draw_canopy(4, 2)
    both = np.hstack([ours[:, :320], neighbours[:, 320:]])
    region = Region(0, 0, 0.47, 1)
    score = assess(both, model, region).score
    assert score.wilt == assess(ours, model, region).score.wilt
    assert score.low <= score.wilt <= score.high
    assert score.rating < model.score(both).rating
    assert score.weights[:, 4:].sum() < 0.01


def test_the_whole_frame_as_a_region_changes_nothing(model):
    frame = draw_canopy(2, 1)
    wilt = assess(frame, model, Region(0, 0, 1, 1)).score.wilt
    assert wilt == pytest.approx(model.score(frame).wilt, abs=0.002)


@given(spans, spans)
def test_every_region_can_be_assessed(model, across, down):
    region = Region(across[0] / 100, down[0] / 100, across[1] / 100, down[1] / 100)
    assert assess(np.zeros((480, 640, 3), np.uint8), model, region).quality == "dark"


@pytest.mark.parametrize(
    "text", ["0,0,640,480", "0.6,0,0.4,1", "0,0,0.1,1", "0,0,1", "nan,0,1,1", ""]
)
def test_a_bad_region_says_what_one_is(text):
    with pytest.raises(ValueError, match="a region is"):
        Region.parse(text)


def test_a_region_is_a_list_in_a_config():
    assert msgspec.convert([0.1, 0, 0.9, 1], Region) == Region.parse("0.1, 0, 0.9, 1")


@pytest.mark.parametrize("seed", range(4))
def test_simulated_canopies_pass_the_gate_and_score_higher_as_they_wilt(model, seed):
    wilts = [assess(draw_canopy(wilt, seed), model).score.wilt for wilt in (0, 1.5, 2.5, 4)]
    assert wilts == sorted(wilts)
    assert wilts[-1] - wilts[0] > 2.5


def test_a_simulated_canopy_depends_on_its_arguments_alone():
    assert np.array_equal(draw_canopy(2, 7, moment=3), draw_canopy(2, 7, moment=3))
    assert not np.array_equal(draw_canopy(2, 7, moment=3), draw_canopy(2, 7, moment=4))
