"""What is not wilt must not move the score. benchmarks/wilt_accuracy.py measures this in full."""

import numpy as np
import pytest

from plotcam.core.images import read_frame
from plotcam.wilt.assess import assess
from plotcam.wilt.region import Region
from tests.support.not_wilt import changes, open_rows, smaller_leaves, unseen_grounds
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


@pytest.mark.parametrize("factor", [2, 3])
def test_small_leaves_are_not_wilt(model, rated, factor):
    frames = [frame for rating in range(5) for frame in rated(rating)]
    scores = [model.score(apply(smaller_leaves, frame, factor)) for frame in frames]
    changes = [s.wilt - model.score(frame).wilt for s, frame in zip(scores, frames, strict=True)]
    assert np.abs(changes).mean() < 0.2
    for score in scores:
        assert score.weights.sum() == pytest.approx(1)
        assert (score.weights * score.patches).sum() == pytest.approx(score.wilt, abs=0.001)


@pytest.mark.parametrize("turgid_side", [np.s_[:, :320], np.s_[240:]])
def test_small_leaves_keep_their_place_in_the_frame(model, rated, turgid_side):
    turgid, frame = (apply(smaller_leaves, rated(rating)[0], 3) for rating in (0, 4))
    frame[turgid_side] = turgid[turgid_side]

    patches = model.score(frame).patches

    assert patches[-1, 0] < 1.5 < 3 < patches[0, -1]


@pytest.mark.parametrize("region", [Region(0, 0, 0.4, 1), Region(0.3, 0.3, 0.7, 0.9)])
def test_small_leaves_count_only_inside_the_region(model, rated, region):
    turgid, frame = (apply(smaller_leaves, rated(rating)[0], 3) for rating in (0, 4))
    inside = region.slices(480, 640)
    frame[inside] = turgid[inside]

    assert model.score(frame, region).wilt == model.score(turgid, region).wilt < 1
