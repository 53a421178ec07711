"""What is not wilt must not move the score. benchmarks/wilt_accuracy.py measures this in full."""

import numpy as np
import pytest

from plotcam.core.images import read_frame
from plotcam.wilt.assess import assess
from tests.support.not_wilt import changes, open_rows, unseen_grounds
from tests.support.spoilings import apply


def test_ground_bars_distance_and_a_soft_lens_move_the_score_little(data, model, rated):
    frames = [frame for rating in range(4) for frame in rated(rating)[::3]]
    wilts = np.array([model.score(frame).wilt for frame in frames])
    moves = {}
    for kind, (change, strength) in changes(data).items():
        changed = (apply(change, frame, strength, seed) for seed, frame in enumerate(frames))
        moves[kind] = np.abs([model.score(frame).wilt for frame in changed] - wilts).mean()
    assert max(moves.values()) < 0.35, moves
    assert np.mean(list(moves.values())) < 0.2, moves


def test_a_turgid_plot_rates_0_with_half_of_the_frame_ground(data, model, rated):
    sound = [frame for frame in rated(0) if assess(frame, model).score]
    frames = sorted(sound, key=lambda frame: model.score(frame).wilt)[:3]
    for kind, ground in unseen_grounds(data).items():
        for seed, frame in enumerate(frames):
            opened = open_rows(ground, frame, 0.5, np.random.default_rng(seed))
            quality, score, cover_pct, _ = assess(opened, model)
            assert (quality, score and score.rating) == ("ok", 0), (kind, seed)
            assert cover_pct == pytest.approx(assess(frame, model).cover_pct / 2, abs=10)


@pytest.mark.parametrize("ground", ["straw", "soil"])
def test_healthy_open_rows_of_other_fields_are_rated_healthy(data, model, ground):
    quality, score, *_ = assess(read_frame(data / f"other-fields/rows-on-{ground}.jpg"), model)
    assert quality == "ok"
    assert score.wilt < 1


def test_dead_and_grey_leaves_are_canopy(model, rated):
    assert min(assess(frame, model).cover_pct for frame in rated(4)) > 50
